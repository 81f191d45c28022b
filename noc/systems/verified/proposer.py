"""A language model over a picture's shortlist, with tied embeddings. Each system has its own kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding

from noc.backbones.int8.graph import Graph
from noc.decoding.search import BANNED
from noc.perception.checkpointed import CheckpointedModule
from noc.perception.vocabulary import UNKNOWN
from noc.systems.novel.model import OUTPUT_SCALE, scale_input
from noc.systems.verified.shortlist import NAME_KINDS, NAMES, Shortlist

State = tuple[Tensor, ...]
"""What a model carries from word to word. Each tensor has a first dimension of R, or 1 if all rows share it."""

ANY_SOURCE = 0
"""The source token for a caption in no particular style. The named sources follow from 1."""
CHANNELS = 4
"""Of visual evidence: a word's log-odds over its prior and its probability, and the same two for a name."""
INITIAL_CHANNEL_WEIGHTS = (0.6, 0, 0.5, 0)
NAME_EPSILON = 1e-3
DROPOUT = 0.15


@dataclass(frozen=True)
class Columns:
    """B shortlists, as one model reads them. B is R, or 1 where all the rows are about one picture."""

    shortlist: Shortlist
    own_vectors: Tensor
    """(B, S - common, E) The embeddings of all but the common words."""
    biases: Tensor
    """(B, S)"""
    evidence: Tensor
    """(B, CHANNELS, S)"""
    point: Tensor | None
    """(B, E) Its product with a word's embedding is added to the concept detector's logit."""


class Proposer(CheckpointedModule, ABC):
    """A language model whose input and output layers are one embedding, with visual evidence added to its logits.

    A name that no caption held is embedded from the text tower's vector for it, as every word is before training.
    """

    says_phrases: bool
    """Whether a detected phrase is a token of its own."""
    state_names: tuple[str, ...]
    """Of the tensors of its `State`, which open with the LSTM's `output` and `cell`, and its input's `context`."""
    starting_layers: tuple[str, ...]
    """The large layers that `begin` uses."""
    lstm: nn.LSTM
    mix: nn.Linear
    project: nn.Linear
    prior: Tensor
    """(V,) The concept detector's."""
    content: Tensor
    """(V,)"""

    def __init__(
        self,
        words: int,
        features: int,
        dimensions: int,
        hidden: int,
        common: int,
        first_phrase: int,
        sources: list[str],
        styles: list[str],
    ) -> None:
        """`sources` are the sets of captions that it was trained on, and `styles` those that it writes like."""
        sizes = {"words": words, "features": features, "dimensions": dimensions, "hidden": hidden, "common": common}
        super().__init__(**sizes, first_phrase=first_phrase, sources=sources, styles=styles)
        self.common = common
        self.embedding = nn.Parameter(torch.zeros(words, dimensions))
        self.bias = nn.Parameter(torch.zeros(words))
        self.name_layer = nn.Linear(dimensions, dimensions, bias=False)
        nn.init.eye_(self.name_layer.weight)
        self.name_kinds = nn.Parameter(torch.zeros(NAME_KINDS, dimensions + 1))
        self.channel_weights = nn.Linear(hidden, CHANNELS)
        nn.init.zeros_(self.channel_weights.weight)
        self.channel_weights.bias.data = torch.tensor(INITIAL_CHANNEL_WEIGHTS)
        self.register_buffer("prior", torch.zeros(words))
        self.register_buffer("content", torch.zeros(words, dtype=torch.bool))
        self.build(features, dimensions, hidden, len(sources) + 1)

    @abstractmethod
    def build(self, features: int, dimensions: int, hidden: int, sources: int) -> None:
        """Make the layers of this kind of model."""

    @abstractmethod
    def begin(self, columns: Columns, sources: Tensor, pseudo: Tensor) -> State:
        """The first state of R rows, from their `sources` (R,) and whether their features are `pseudo` (R,)."""

    @abstractmethod
    def read(self, columns: Columns, tokens: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        """After each of `tokens` (R, T): the LSTM's output (R, T, H) and a point (R, T, E); and the last state."""

    @abstractmethod
    def mixed_in_graph(self, op: Graph, output: str, said: str) -> tuple[str, ...]:
        """One step of `read` for serving, from the LSTM's `output` (R, H) to what `project` reads beside it.

        The graph's inputs are `tokens` (R,) and the state, by name. A model that keeps what was `said` gives that too.
        """

    def visual_point(self, shortlist: Shortlist) -> Tensor | None:
        """(B, E) See `Columns.point`. A model that never sees the picture has none."""
        return None

    def word_evidence(self, words: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The first two channels of evidence, from the `logits` that a caption of the picture holds the `words`."""
        content = self.content[words]
        return (logits - self.prior[words]) * content, logits.sigmoid() * content

    def columns(self, shortlist: Shortlist) -> Columns:
        entries, names = shortlist.entries.long(), shortlist.names
        words = embedding(entries[:, self.common :], self.embedding)
        kinds = embedding(shortlist.name_kinds, self.name_kinds)
        named = self.name_layer(shortlist.name_vectors.float()).repeat(1, 2, 1) + kinds[..., 1:]
        own = torch.cat([words[:, : -2 * NAMES], (words[:, -2 * NAMES :] + named) / 2], dim=1)
        word_biases = self.bias[entries[:, self.common : names.start]]
        biases = torch.cat([self.bias[: self.common].expand(len(own), -1), word_biases, kinds[..., 0]], dim=1)
        closed = ~shortlist.available
        if not self.says_phrases:
            closed = closed | (entries >= self.config["first_phrase"])
        point, logits = self.visual_point(shortlist), shortlist.logits.float()
        if point is not None:
            logits = logits + torch.cat([point @ self.embedding[: self.common].T, (own @ point[..., None])[..., 0]], 1)
        of_names = torch.zeros_like(logits)
        of_names[:, names] = shortlist.name_probabilities.repeat(1, 2)
        name_logits = torch.zeros_like(logits)
        name_logits[:, names] = of_names[:, names].logit(NAME_EPSILON)
        evidence = torch.stack([*self.word_evidence(entries, logits), name_logits, of_names], dim=1)
        return Columns(shortlist, own, biases.masked_fill(closed, BANNED), evidence, point)

    def weighted_sum(self, columns: Columns, weights: Tensor) -> Tensor:
        """(B, K, E) Sums of the columns' embeddings, by `weights` (B, K, S)."""
        return (
            weights[..., : self.common] @ self.embedding[: self.common]
            + weights[..., self.common :] @ columns.own_vectors
        )

    def inputs(self, columns: Columns, tokens: Tensor) -> Tensor:
        """(R, T, E) The embeddings of `tokens` (R, T), at the scale of a network's input."""
        words = len(self.embedding)
        is_name = tokens[..., None] == words + torch.arange(2 * NAMES, device=tokens.device)
        vectors = embedding(tokens.clamp(max=words - 1), self.embedding) * (tokens < words)[..., None]
        return scale_input(vectors + is_name.float() @ columns.own_vectors[:, -2 * NAMES :])

    def forward(self, columns: Columns, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """The logits (R, T, S) of what follows each of `tokens` (R, T), and the last state."""
        outputs, points, state = self.read(columns, tokens, state)
        points = OUTPUT_SCALE * points
        own = columns.own_vectors.squeeze(0).mT
        language = torch.cat([points @ self.embedding[: self.common].T, points @ own], dim=2)
        visual = self.channel_weights(outputs) @ columns.evidence.squeeze(0)
        return language + visual + columns.biases[:, None], state

    def targets(self, columns: Columns, tokens: Tensor) -> Tensor:
        """(R, T) The column of each of `tokens` (R, T). The unknown word's stands for all outside the shortlist."""
        own = columns.shortlist.tokens(len(self.embedding))[:, None, self.common :]
        found, places = (tokens[..., None] == own).max(2)
        return torch.where(tokens < self.common, tokens, torch.where(found, self.common + places, UNKNOWN))


def run_lstm(lstm: nn.LSTM, inputs: Tensor, output: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The outputs (R, T, H) for `inputs` (R, T, any size), and the last `output` and `cell`, each (R, H)."""
    outputs, (output, cell) = lstm(inputs, (output[None].contiguous(), cell[None].contiguous()))
    return dropout(outputs, DROPOUT, lstm.training), output[0], cell[0]

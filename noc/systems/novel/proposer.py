"""NOC's network as it is shipped: over each picture's shortlist, with detected names as words of their own."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu, normalize

from noc.backbones.int8.graph import Graph
from noc.backbones.int8.layers import int8_linear
from noc.systems.novel.model import scale_input
from noc.systems.verified.proposer import DROPOUT, Columns, Proposer, State, run_lstm
from noc.systems.verified.shortlist import Shortlist

FEATURE_DROPOUT = 0.3
SUMMARY_SCALE = 3


class NocProposer(Proposer):
    """An LSTM language model with tied embeddings, whose logits are summed with a visual classifier's (equation 3).

    The classifier is the concept detector plus a term that is trained jointly, through the same embeddings.
    """

    says_phrases = False
    state_names = ("output", "cell", "context", "shift", "gain")
    starting_layers = ("picture_layer", "start_layer")
    centre: Tensor
    """(D,) The mean of the training pictures' features."""

    def build(self, features: int, dimensions: int, hidden: int, sources: int) -> None:
        self.register_buffer("centre", torch.zeros(features))
        self.classifier = nn.Linear(features, dimensions, bias=False)
        nn.init.zeros_(self.classifier.weight)
        self.picture_layer = nn.Linear(features + 2 * dimensions, 2 * hidden)
        self.source_tokens = nn.Parameter(torch.zeros(2, sources, 2 * hidden))
        self.sizes = (hidden, hidden, dimensions // 2, hidden, hidden)
        self.start_layer = nn.Linear(2 * hidden, sum(self.sizes))
        self.lstm = nn.LSTM(dimensions + dimensions // 2, hidden, batch_first=True)
        self.mix = nn.Linear(hidden, hidden)
        self.project = nn.Linear(2 * hidden, dimensions)

    def _picture(self, shortlist: Shortlist) -> Tensor:
        centred = scale_input(normalize(shortlist.features - self.centre, dim=-1))
        return dropout(centred, FEATURE_DROPOUT, self.training)

    def visual_point(self, shortlist: Shortlist) -> Tensor:
        """The jointly trained term of f_IM."""
        return self.classifier(self._picture(shortlist))

    def begin(self, columns: Columns, sources: Tensor, pseudo: Tensor) -> State:
        detected = SUMMARY_SCALE * self.weighted_sum(columns, columns.evidence[:, 1::2].detach()).flatten(1)
        picture = self.picture_layer(torch.cat([self._picture(columns.shortlist), detected], dim=1))
        tokens = self.source_tokens[0, sources] + self.source_tokens[1, pseudo.long()]
        plan = self.start_layer(dropout(gelu(picture + tokens), DROPOUT, self.training))
        output, *rest = plan.split(self.sizes, dim=1)
        return output.tanh(), *rest

    def read(self, columns: Columns, tokens: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        output, cell, context, shift, gain = state
        inputs = torch.cat([self.inputs(columns, tokens), context[:, None].expand(-1, tokens.shape[1], -1)], dim=2)
        outputs, output, cell = run_lstm(self.lstm, inputs, output, cell)
        mixed = gelu(self.mix(outputs) + shift[:, None]) * (1 + gain[:, None])
        points = self.project(torch.cat([outputs, dropout(mixed, DROPOUT, self.training)], dim=2))
        return outputs, points, (output, cell, context, shift, gain)

    def mixed_in_graph(self, op: Graph, output: str, said: str) -> tuple[str, ...]:
        mixed = op("Gelu", op("Add", int8_linear(op, output, *self.mix.parameters()), "shift"))
        return (op("Mul", mixed, op("Add", "gain", np.array(1, np.float32))),)

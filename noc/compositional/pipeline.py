"""Candidates from the maximum-entropy model, re-ranked with the DMSM (section 2.2)."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from noc.checkpoint import Stored
from noc.compositional.dmsm import Dmsm
from noc.compositional.melm import Detections, MaxEntModel
from noc.grammar import Grammar
from noc.search import Hypothesis, beam_search
from noc.vision.concepts import ConceptDetector
from noc.vision.naming import Name
from noc.vocabulary import END, Vocabulary

WIDTH = 24
LEAST_CANDIDATES = 30
FLOOR = 0.03
SIGNALS = (
    "log-likelihood",
    "length",
    "log-likelihood per word",
    "log rank",
    "words covered",
    "DMSM score",
    "probability covered",
    "doubt",
    "consensus",
)


class Reranker(Stored):
    """Linear in `SIGNALS`. The first six are the papers'; the last three are additions."""

    weights: Tensor

    def __init__(self, signals: list[str]) -> None:
        super().__init__(signals=signals)
        self.register_buffer("weights", torch.zeros(len(signals)))

    def forward(self, signals: Tensor) -> Tensor:
        return signals[..., [SIGNALS.index(signal) for signal in self.config["signals"]]] @ self.weights


@dataclass(frozen=True)
class Candidates:
    sentences: list[list[str]]
    signals: Tensor


@dataclass(frozen=True)
class Pipeline:
    vocabulary: Vocabulary
    grammar: Grammar
    detector: ConceptDetector
    melm: MaxEntModel
    dmsm: Dmsm
    reranker: Reranker

    def caption(self, features: Tensor, logits: Tensor, name: Name | None = None) -> list[str]:
        """The best candidate's words; none if no sentence can be finished."""
        candidates = self.candidates(features, logits, name)
        return candidates.sentences[int(self.reranker(candidates.signals).argmax())] if candidates.sentences else []

    def candidates(self, features: Tensor, logits: Tensor, name: Name | None = None) -> Candidates:
        """The sentences that cover the most detected words. Each holds `name`, which takes its stand-ins' n-grams."""
        logits = name.sighted(logits) if name else logits
        found = Detections.of(self.detector, logits[None])
        probabilities = self.detector.probabilities(logits)
        known = torch.arange(len(self.vocabulary))
        known = torch.cat([known, name.stand_ins[:, 0]]) if name else pad(known, (0, 2))

        def step(history: Tensor, parents: Tensor) -> Tensor:
            following = self.melm(known[history], torch.zeros_like(parents), found).log_softmax(1)
            if name:
                return torch.cat([following, following[:, name.stand_ins].logsumexp(2)], dim=1)
            return pad(following, (0, 2), value=-torch.inf)

        filters = self.grammar.filters(probabilities, FLOOR, name)
        hypotheses = beam_search(step, filters, WIDTH, self.grammar.names if name else ())
        if not hypotheses:
            return Candidates([], torch.zeros(0, len(SIGNALS)))
        tokens = known[pad_sequence([torch.tensor(h.tokens) for h in hypotheses], batch_first=True, padding_value=END)]
        signals = self._signals(hypotheses, tokens, features, probabilities, found)
        covered = signals[:, SIGNALS.index("words covered")]
        kept = covered >= covered.topk(min(LEAST_CANDIDATES, len(covered))).values[-1]
        sentences = [self.grammar.words(h.tokens, name) for h, keep in zip(hypotheses, kept, strict=True) if keep]
        return Candidates(sentences, signals[kept])

    def _signals(
        self, hypotheses: list[Hypothesis], tokens: Tensor, features: Tensor, probabilities: Tensor, found: Detections
    ) -> Tensor:
        likelihood = torch.tensor([hypothesis.log_likelihood for hypothesis in hypotheses])
        length = (tokens != END).sum(1).float()
        holds = torch.zeros(len(tokens), len(probabilities)).scatter(1, tokens, 1) * self.vocabulary.content
        sentences = [[self.vocabulary.words[token] for token in row if token != END] for row in tokens.tolist()]
        return torch.stack(
            [
                likelihood,
                length,
                likelihood / (length + 1),
                torch.arange(1.0, len(tokens) + 1).log(),
                holds[:, found.words[0]] @ (found.probabilities[0] > 0).float(),
                self.dmsm.text_vectors(sentences) @ self.dmsm.image_vectors(features),
                holds @ probabilities,
                holds @ -(probabilities + 1e-4).log(),
                _consensus(tokens, (likelihood / 2).softmax(0)),
            ],
            dim=1,
        )


def _consensus(tokens: Tensor, weights: Tensor) -> Tensor:
    """How many of its word pairs each candidate shares with the others, as a weighted mean cosine."""
    pairs = (tokens[:, :-1] * (tokens.max() + 1) + tokens[:, 1:]).unique(return_inverse=True)[1]
    bags = torch.zeros(len(tokens), int(pairs.max()) + 1).scatter_add(1, pairs, (tokens[:, :-1] != END).float())
    bags = torch.nn.functional.normalize(bags, dim=1)
    return bags @ (bags.T @ weights)

"""A small network that predicts, from the evidence, the grade that a caption gets and which of its words are wrong."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu, softplus

from noc.perception.checkpointed import CheckpointedModule
from noc.systems.verified.evidence import CAPTION_EVIDENCE, WORD_EVIDENCE, Evidence

DROPOUT = 0.15
MEANING_DROPOUT = 0.3
MEANING_SCALE = 3
MAX_SPREADS = 5
"""How far from its mean a piece of evidence can count, so that a strange caption is not extrapolated to."""


@dataclass(frozen=True)
class Grades:
    """The predictions for R captions, as logits."""

    wrong: Tensor
    """(R, T) That a word is wrong."""
    good: Tensor
    """(R,) That the caption is Good or Excellent."""
    excellent: Tensor
    embarrassing: Tensor
    summary: Tensor
    """(R, hidden) The layer that the grades are read from."""


class Grader(CheckpointedModule):
    """Judges each word among its neighbours, and then the caption from its words and from what it leaves out.

    It reads no word's id, only measurements and the text tower's vectors, so it serves any folder of one backbone.
    """

    word_moments: Tensor
    """(2, of_words) Means and standard deviations."""
    caption_moments: Tensor

    def __init__(
        self,
        features: int,
        meanings: int = 12,
        hidden: int = 48,
        of_words: int = WORD_EVIDENCE,
        of_captions: int = CAPTION_EVIDENCE,
    ) -> None:
        """The last two say how many pieces of evidence it reads."""
        super().__init__(
            features=features, meanings=meanings, hidden=hidden, of_words=of_words, of_captions=of_captions
        )
        self.register_buffer("word_moments", torch.ones(2, of_words))
        self.register_buffer("caption_moments", torch.ones(2, of_captions))
        self.meaning = nn.Linear(features, meanings, bias=False)
        self.word_layer = nn.Linear(of_words + meanings + of_captions, hidden)
        self.window = nn.Linear(4 * hidden, hidden)
        self.wrong = nn.Linear(hidden, 1)
        self.caption_layer = nn.Linear(2 * hidden + of_captions + 2, hidden)
        self.grades = nn.Linear(hidden + 1, 3)

    def forward(self, evidence: Evidence, vectors: Tensor) -> Grades:
        """`vectors` (V, D) are those of the folder's `WordTable`."""
        mask, steps = evidence.mask[..., None], evidence.tokens.shape[1]
        whole = _standardised(evidence.captions, self.caption_moments)
        distinct, places = evidence.tokens.unique(return_inverse=True)
        meanings = self.meaning(vectors[distinct].type_as(whole))[places]
        meanings = dropout(MEANING_SCALE * meanings, MEANING_DROPOUT, self.training)
        inputs = [_standardised(evidence.words, self.word_moments), meanings, whole[:, None].expand(-1, steps, -1)]
        words = gelu(self.word_layer(torch.cat(inputs, dim=2))) * mask  # (R, T, hidden)
        windows = nn.functional.pad(words, (0, 0, 1, 2)).unfold(1, 4, 1).flatten(2)
        words = words + gelu(self.window(dropout(windows, DROPOUT, self.training)))
        wrong = self.wrong(words)
        # Were the words wrong independently, this would be minus the log of the chance that all are right.
        doubt = (softplus(wrong) * mask).sum(1).clamp(min=1e-3).log()
        pooled = [(words * mask).sum(1) / mask.sum(1), words.masked_fill(~mask, -1).amax(1)]
        worst = wrong.masked_fill(~mask, -10).amax(1)
        pooled = [dropout(part, DROPOUT, self.training) for part in pooled]
        summary = gelu(self.caption_layer(torch.cat([*pooled, whole, doubt, worst], dim=1)))
        good, excellent, embarrassing = self.grades(torch.cat([summary, doubt], dim=1)).unbind(1)
        return Grades(wrong[..., 0], good, excellent, embarrassing, summary)


def _standardised(values: Tensor, moments: Tensor) -> Tensor:
    return ((values - moments[0]) / moments[1]).clamp(-MAX_SPREADS, MAX_SPREADS)

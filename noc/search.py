"""Beam search for either language model, over a shortlist of words. A required name is a second bank of beams."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from noc.vocabulary import END

USUAL_WORDS, MOST_WORDS = 8, 18
RULED_OUT = -1e9
HOPELESS = 1.5
"""A beam is dropped when it is this far behind a finished sentence."""

Tokens = tuple[int, ...]
Step = Callable[[Tensor, Tensor], Tensor]
"""From the beams' words so far, after an opening `END`, and the earlier beam that each grew from, to the next word's
log-probabilities."""


@dataclass(frozen=True)
class Choices:
    """What a sentence may be made of."""

    words: Tensor
    """The word id of each column of a step, in rising order from `END`."""
    bonuses: Tensor
    """What to add to each one's log-probability: a preference, or `RULED_OUT`."""
    penalties: Callable[[Sequence[Tokens]], Tensor]
    """The same, after each beam's words."""
    required: frozenset[int] = frozenset()
    """If there are any, a sentence has to hold one."""
    brevity: float = 0
    """What a sentence loses for each word that it is short of `USUAL_WORDS`. Likelihood alone favours "A man"."""

    def ending(self, tokens: Tokens) -> float:
        return -self.brevity * max(0, USUAL_WORDS - len(tokens))

    def bonus_of(self, tokens: Tokens) -> Tensor:
        return self.bonuses[torch.searchsorted(self.words, torch.tensor(tokens))].sum() + self.ending(tokens)


@dataclass(frozen=True)
class Hypothesis:
    tokens: Tokens
    score: float
    """The log-likelihood, with the words' bonuses."""


def beam_search(step: Step, choices: Choices, width: int) -> list[Hypothesis]:
    """Finished sentences, best first. There may be none.

    Beams that have yet to say a required word compete only with each other (Anderson et al. 2017).
    """
    words = choices.words.tolist()
    fulfils = torch.tensor([word in choices.required for word in words])
    beams, parents = [Hypothesis((), 0)], [0]
    finished: list[Hypothesis] = []
    while beams and len(beams[0].tokens) <= MOST_WORDS:
        totals = step(torch.tensor([(END, *beam.tokens) for beam in beams]), torch.tensor(parents)) + choices.bonuses
        totals += choices.penalties([beam.tokens for beam in beams]) + torch.tensor([[beam.score] for beam in beams])
        fulfilled = [not choices.required or not choices.required.isdisjoint(beam.tokens) for beam in beams]
        # Every beam may end here, without taking the place of one that goes on.
        endings = zip(beams, totals[:, END].tolist(), fulfilled, strict=True)
        finished += [
            Hypothesis(beam.tokens, score + choices.ending(beam.tokens))
            for beam, score, done in endings
            if done and score > RULED_OUT / 2
        ]
        totals[:, END] = RULED_OUT
        banks = [totals]
        if choices.required:
            holds = torch.tensor(fulfilled)[:, None] | fulfils
            banks = [totals.masked_fill(~holds, RULED_OUT), totals.masked_fill(holds, RULED_OUT)]
        picks = torch.cat([_best(bank.flatten(), width) for bank in banks])
        least = max((hypothesis.score for hypothesis in finished), default=RULED_OUT) - HOPELESS
        scored = zip(picks.tolist(), totals.flatten()[picks].tolist(), strict=True)
        grown = [(*divmod(pick, len(words)), score) for pick, score in scored if score > least]
        beams = [Hypothesis((*beams[parent].tokens, words[column]), score) for parent, column, score in grown]
        parents = [parent for parent, _, _ in grown]
    return sorted(finished, key=lambda hypothesis: -hypothesis.score)[: 3 * width]


def greedy(step: Step, banned: Tensor) -> Tokens:
    """The likeliest word of the whole vocabulary at each step, but for the `banned`: how the NOC paper decodes."""
    history = torch.full((1, 1), END)
    while history.shape[1] <= MOST_WORDS:
        word = step(history, torch.zeros(1, dtype=torch.long)).masked_fill(banned, -torch.inf).argmax(1)
        if word == END:
            break
        history = torch.cat([history, word[:, None]], dim=1)
    return tuple(history[0, 1:].tolist())


def consensus(sentences: Sequence[Tokens], scores: Tensor) -> Tensor:
    """How many of its word pairs each sentence shares with the others, as a mean cosine that favours good `scores`."""
    pairs = [set(pairwise((*tokens, END))) for tokens in sentences]
    shared = [[len(one & other) / (len(one) * len(other)) ** 0.5 for other in pairs] for one in pairs]
    return torch.tensor(shared) @ (scores / 2).softmax(0)


def _best(totals: Tensor, count: int) -> Tensor:
    best = totals.topk(min(count, len(totals)))
    return best.indices[best.values > RULED_OUT / 2]

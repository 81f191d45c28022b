"""Beam search for either language model. A constraint is a filter; a required name is a second bank of beams."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from noc.vocabulary import END

MOST_WORDS = 18

Step = Callable[[Tensor, Tensor], Tensor]
"""From the beams' words so far, and the earlier beam that each grew from, to the next word's log-probabilities."""
Filter = Callable[[Tensor, Tensor], object]
"""Given the beams' words so far, after an opening `END`, rules next words out of their scores, in place."""
RULED_OUT = -1e9


def rule_out(scores: Tensor, beams: Tensor, words: Tensor) -> Tensor:
    """Forbid the masked words to the masked beams. An outer product is many times quicker than a two-way mask."""
    return scores.addr_(beams.float(), words.float(), alpha=RULED_OUT) if beams.any() else scores


@dataclass(frozen=True)
class Hypothesis:
    tokens: tuple[int, ...]
    log_likelihood: float


def beam_search(step: Step, filters: Sequence[Filter], width: int, required: Sequence[int] = ()) -> list[Hypothesis]:
    """Finished sentences, likeliest first, each holding one of `required` if any are given. There may be none.

    Beams that have yet to say a required word compete only with each other (Anderson et al. 2017).
    """
    history = torch.full((1, 1), END)
    scores, parents = torch.zeros(1), torch.zeros(1, dtype=torch.long)
    finished: list[Hypothesis] = []
    for _ in range(MOST_WORDS + 1):
        totals = scores[:, None] + step(history, parents)
        for apply in filters:
            apply(history, totals)
        banks = [totals]
        if required:
            fulfils = torch.zeros(totals.shape[1], dtype=torch.bool).index_fill(0, torch.tensor(required), True)
            fulfilled = fulfils[history].any(1)
            waiting = rule_out(totals.clone(), fulfilled, torch.ones_like(fulfils))
            waiting[:, [END, *required]] = RULED_OUT
            banks = [rule_out(totals.clone(), ~fulfilled, ~fulfils), waiting]
        picks = torch.cat([_best(bank.flatten(), width) for bank in banks])
        parents, words, scores = picks // totals.shape[1], picks % totals.shape[1], totals.flatten()[picks]
        ended = words == END
        finished += [
            Hypothesis(tuple(tokens), score)
            for tokens, score in zip(history[parents[ended], 1:].tolist(), scores[ended].tolist(), strict=True)
        ]
        parents, words, scores = parents[~ended], words[~ended], scores[~ended]
        if not len(parents) or len(finished) >= 3 * width:
            break
        history = torch.cat([history[parents], words[:, None]], dim=1)
    return sorted(finished, key=lambda hypothesis: -hypothesis.log_likelihood)


def _best(totals: Tensor, count: int) -> Tensor:
    best = totals.topk(min(count, len(totals)))
    return best.indices[best.values > RULED_OUT / 2]

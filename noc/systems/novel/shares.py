"""Reads each word's share from the language model and from the picture out of the steps of NOC's search."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import torch
from torch import Tensor

from noc.decoding.search import BANNED, Tokens
from noc.explanations import Scored, WordChoice
from noc.perception.vocabulary import END
from noc.systems.verified.candidates import PROPOSAL, Items, Proposal, SearchStep
from noc.systems.verified.offer import Offer
from noc.text import with_article

RIVALS = 3
MIN_RIVAL_PROBABILITY = 0.02


def word_choices(proposal: Proposal, offer: Offer, candidate: Items) -> list[WordChoice]:
    """For each word of the hypothesis that `candidate` is, or is a plain form of."""
    group, columns = proposal.origin(candidate)
    biases, remaining, choices = proposal.biases[group], list(candidate), []
    chance = -math.log(int((proposal.columns.biases > BANNED / 2).sum()))
    for place, (step, beam) in enumerate(_path(proposal.steps, group, columns)):
        column, before = columns[place], [END, *columns[:place]]
        following = torch.from_numpy(step.log_probabilities[beam])
        visual = torch.from_numpy(step.channel_weights[beam]) @ proposal.columns.evidence[0]
        of_both, of_language = float(following[column]), float((following - visual).log_softmax(0)[column])
        if kept := remaining[:1] == [offer.texts[column]]:
            remaining.pop(0)
        banned = torch.tensor(offer.suppressed)
        banned[[*offer.bans.directly(before[-1]), *chain(*map(offer.bans.ever, before[1:]))]] = True
        share = round(picture_share(chance, of_language, of_both), 3)
        choices.append(
            WordChoice(
                word=_as_written(offer, *columns[place : place + 2]),
                probability=round(math.exp(of_both), 6),
                language_probability=round(math.exp(of_language), 6),
                picture_share=share,
                language_share=round(1 - share, 3),
                name_bonus=float(biases[column]) or 0,
                kept=kept,
                rivals=_rivals(offer, following.exp().masked_fill(banned, 0), column),
            )
        )
    return choices


def picture_share(chance: float, of_language: float, of_both: float) -> float:
    """The picture's part of a word's rise in log-probability: from `chance` to the language term's to the sum's.

    The logits themselves cannot be compared, since a softmax ignores what is added to all of them. A term that lowers
    the word has no share.
    """
    language, picture = max(0.0, of_language - chance), max(0.0, of_both - of_language)
    return picture / (language + picture) if picture else 0.0


def _path(steps: Sequence[SearchStep], group: int, columns: Tokens) -> Iterator[tuple[SearchStep, int]]:
    """For each of a hypothesis's `columns`, the step that chose it and the beam that it grew from."""
    beam = group * PROPOSAL.search.width
    for step, after, column in zip(steps, steps[1:], columns, strict=False):
        yield step, beam
        beam = int(((after.parents == beam) & (after.last == column)).argmax())


def _rivals(offer: Offer, probabilities: Tensor, chosen: int) -> list[Scored]:
    values, columns = probabilities.index_fill(0, torch.tensor(chosen), 0).topk(RIVALS)
    return [
        Scored(text=_as_written(offer, column), probability=round(value, 6))
        for value, column in zip(values.tolist(), columns.tolist(), strict=True)
        if value >= MIN_RIVAL_PROBABILITY
    ]


def _as_written(offer: Offer, column: int, following: int | None = None) -> str:
    text = "." if column == END else offer.texts[column]
    if text == "a" and following is not None:
        return with_article(offer.texts[following]).split()[0]
    return "'s" if text == "s" else offer.vocabulary.spellings.get(text, text)

"""A proposer's candidate captions for one picture."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from noc.decoding.diverse import DiverseSearch
from noc.decoding.search import BANNED, Tokens
from noc.systems.verified.int8_proposer import Int8Proposer
from noc.systems.verified.offer import Offer
from noc.systems.verified.proposer import Columns
from noc.systems.verified.shortlist import NAMES
from noc.text import COLOURS, COMMA, SIZES, STOP_WORDS, word_set

Items = tuple[str, ...]
"""A caption's words. A name of several words is one item."""
Naming = Literal["free", "preferred", "forced"]
"""How far a caption is led to say the detected object's name."""

ATTRIBUTES = COLOURS | SIZES | word_set("wooden young old older smiling striped dark bright pale beige tan golden")


@dataclass(frozen=True)
class ProposalSettings:
    """How many candidates are made, and how."""

    search: DiverseSearch = field(default_factory=DiverseSearch)
    best: int = 3
    """How many of a group's best sentences are candidates."""
    lengths: int = 6
    """For how many lengths, those that score highest, the best sentence is one too."""
    min_name_probability: float = 0.15
    """From which one more group of beams is led to say the first name."""
    name_bonus: float = 5
    forced_name_bonus: float = 15
    plain_forms: int = 5
    """How many of each group's best sentences are also proposed without their attributes."""


PROPOSAL = ProposalSettings()


class SearchStep(NamedTuple):
    """What the search gave the model at one step, and got back. Each array has a row for each beam."""

    last: np.ndarray
    parents: np.ndarray
    log_probabilities: np.ndarray
    channel_weights: np.ndarray
    """Of the visual evidence in the logits."""


@dataclass(frozen=True)
class Proposal:
    """A picture's distinct candidates, and the search that found them. Nothing is worked out only to be kept here."""

    candidates: list[Items]
    references: list[int]
    """The places among the candidates of those in the model's last style."""
    columns: Columns
    biases: np.ndarray
    """(groups, S)"""
    steps: list[SearchStep]
    hypotheses: list[dict[Items, Tokens]]
    """Those of each group that became candidates."""

    def origin(self, candidate: Items) -> tuple[int, Tokens]:
        """The first group that wrote it, or else what it is a plain form of, and the columns that the group chose."""
        found = [(items, group, tokens) for group, own in enumerate(self.hypotheses) for items, tokens in own.items()]
        same = [entry for entry in found if entry[0] == candidate]
        return (same or [entry for entry in found if without_attributes(entry[0]) == candidate])[0][1:]


def propose(proposer: Int8Proposer, offer: Offer, naming: Naming = "preferred") -> Proposal:
    """A group of beams writes in each of the model's styles."""
    model, config = offer.given_to(proposer), proposer.model.config
    sources = [1 + config["sources"].index(style) for style in config["styles"]]
    bonuses = [PROPOSAL.forced_name_bonus * (naming == "forced")] * len(sources)
    if naming == "preferred" and offer.shortlist.name_probabilities[0, 0] >= PROPOSAL.min_name_probability:
        sources, bonuses = [*sources, sources[0]], [*bonuses, PROPOSAL.name_bonus]
    biases = np.tile(np.float32(BANNED) * offer.suppressed, (len(sources), 1))
    biases[:, offer.shortlist.names.start :: NAMES] += np.array(bonuses)[:, None]
    state, given = model.begin([source for source in sources for _ in range(PROPOSAL.search.width)])
    steps: list[SearchStep] = []

    def step(last: np.ndarray, parents: np.ndarray) -> np.ndarray:
        nonlocal state
        found = model.step(offer.tokens[last], state[parents], given)
        state = found.state
        steps.append(SearchStep(last, parents, found.log_probabilities, found.channel_weights))
        return found.log_probabilities

    groups: list[list[Items]] = []
    hypotheses: list[dict[Items, Tokens]] = []
    for group in PROPOSAL.search(step, biases, offer.bans):
        by_length = {len(hypothesis.tokens): hypothesis for hypothesis in reversed(group)}
        kept = [*group[: PROPOSAL.best], *sorted(by_length.values(), key=group.index)[: PROPOSAL.lengths]]
        distinct = [hypothesis.tokens for hypothesis in dict.fromkeys(kept)]
        found = [tuple(_items(tokens, offer)) for tokens in distinct]
        hypotheses.append(dict(zip(found, distinct, strict=True)))
        groups.append([*found, *map(without_attributes, found[: PROPOSAL.plain_forms])])
    candidates = list(dict.fromkeys(items for group in groups for items in group))
    references = sorted(set(map(candidates.index, groups[len(config["styles"]) - 1])))
    return Proposal(candidates, references, model.columns, biases, steps, hypotheses)


def _items(columns: tuple[int, ...], offer: Offer) -> Iterator[str]:
    for column in columns:
        text = offer.texts[column]
        yield from [text] if column >= offer.shortlist.names.start else text.split()


def without_attributes(items: Items) -> Items:
    """Less the colours, sizes and the like that stand before a noun. A black and white photo keeps its own."""
    kept: list[str] = []
    run: list[str] = []
    for item in items:
        if item in ATTRIBUTES or (run and item == "and"):
            run.append(item)
            continue
        is_described = item not in STOP_WORDS | {COMMA, "photo", "background"} and not item.endswith("ing")
        kept += [item] if is_described and run[-1:] != ["and"] else [*run, item]
        run = []
    return (*kept, *run)


def spelled(items: Items, spellings: Mapping[str, str]) -> list[str]:
    """With the capitals and hyphens that the training captions use."""
    words: list[str] = []
    for item in items:
        if words and (pair := spellings.get(f"{words[-1].lower()} {item}")):
            words[-1] = pair
        else:
            words.append(spellings.get(item, item))
    return words

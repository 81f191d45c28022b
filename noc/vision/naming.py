"""Gives an object's name a place in a language model that never read it, through the caption nouns most like it."""

from collections.abc import Collection
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from noc.vision.catalogue import Thing
from noc.vision.objects import TOO_BROAD, ObjectDetector
from noc.vocabulary import Vocabulary

LOOKALIKES = 8
STAND_INS = 3


@dataclass(frozen=True, eq=False)
class Name:
    thing: Thing
    forms: Tensor
    """Two rows of word ids: the lookalike nouns in the singular and in the plural, best first."""
    weights: Tensor
    """Of the first few lookalikes, which stand in for the name. They sum to one."""
    several: float = 0.5
    """The chance that the picture shows more than one."""

    @property
    def may_be_several(self) -> bool:
        return self.several > 0.3

    @property
    def stand_ins(self) -> Tensor:
        return self.forms[:, : len(self.weights)]

    def sighted(self, logits: Tensor, probability: float = 1.0) -> Tensor:
        """The detector's logits as they would be if the thing were its stand-ins, and none of its other lookalikes."""
        seen = logits.sigmoid()
        strength = probability * seen[self.forms.unique()].sum().clamp(0.7, 0.9)
        seen[self.forms] = seen[self.forms].clamp(max=0.01)
        shares = strength * torch.tensor([[1 - self.several], [self.several]]) * self.weights
        seen.index_put_((self.stand_ins,), shares, accumulate=True)
        return seen.logit(eps=1e-7)


class Namer:
    def __init__(self, objects: ObjectDetector, vocabulary: Vocabulary) -> None:
        self._objects, self._index = objects, vocabulary.index
        self._centre = objects.vectors.mean(0)
        nouns = (
            set(vocabulary.nouns)
            - set(vocabulary.withheld)
            - (TOO_BROAD - {"animal", "food", "person", "man", "woman"})
        )
        self._rows = [row for row, t in enumerate(objects.things) if t.everyday and t.name in nouns]
        things = [objects.things[row] for row in self._rows]
        index = vocabulary.index
        self._forms = torch.tensor([[index[t.name], index.get(t.plural, index[t.name])] for t in things]).T
        self._vectors = normalize(objects.vectors[self._rows] - self._centre, dim=1)
        self._lineages = [set(objects.lineage(row)) for row in self._rows]
        self._groups = [thing.group for thing in things]

    def name(self, row: int, logits: Tensor) -> Name:
        """Choose the nouns that are most like the thing at `row`, favouring those that the detector sees."""
        thing, lineage = self._objects.things[row], self._objects.lineage(row)
        kinship = [
            0.2 * (group == thing.group)
            + 0.25 * (noun in lineage)
            + 0.1 * bool(above.intersection(lineage[:3]))
            - ((group == "person") != (thing.group == "person"))
            for noun, above, group in zip(self._rows, self._lineages, self._groups, strict=True)
        ]
        likeness = self._vectors @ normalize(self._objects.vectors[row] - self._centre, dim=0) + torch.tensor(kinship)
        seen = logits.sigmoid()[self._forms].sum(0)
        best = (likeness + 0.06 * (seen + 1e-4).log()).topk(min(LOOKALIKES, len(likeness)))
        close = best.indices[best.values > best.values[0] - 0.35]
        forms, weights = self._forms[:, close], (12 * best.values[: min(STAND_INS, len(close))]).softmax(0)
        one, many = (logits.sigmoid()[forms] * (forms[0] != forms[1])).sum(1).tolist()
        return Name(thing, forms, weights, many / (one + many + 0.02))

    def generic(self, noun: str, lookalikes: Collection[str]) -> Name | None:
        """One `noun` that has to be said, in place of all its `lookalikes`; none if the vocabulary lacks it."""
        if noun not in self._index:
            return None
        tokens = [self._index[word] for word in (noun, *sorted(lookalikes)) if word in self._index]
        return Name(Thing("", noun, noun, "", "other", "a"), torch.tensor([tokens, tokens]), torch.ones(1), several=0)

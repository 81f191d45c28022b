"""Gives an object's name a place in a language model that never read it, through the caption nouns most like it."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from noc.vision.catalogue import Thing
from noc.vision.objects import ObjectDetector
from noc.vocabulary import Vocabulary

LOOKALIKES = 8
STAND_INS = 3


@dataclass(frozen=True)
class Name:
    thing: Thing
    forms: Tensor
    """Two rows of word ids: the lookalike nouns in the singular and in the plural, best first."""
    weights: Tensor
    """Of the first few lookalikes, which stand in for the name. They sum to one."""

    @property
    def stand_ins(self) -> Tensor:
        return self.forms[:, : len(self.weights)]

    def sighted(self, logits: Tensor, probability: float = 1.0) -> Tensor:
        """The detector's logits as they would be if the thing were its stand-ins, and none of its other lookalikes."""
        seen = logits.sigmoid()
        numbers = seen[self.forms].sum(1) + torch.tensor([0.02, 0.0])
        strength = probability * seen[self.forms.unique()].sum().clamp(0.7, 0.9)
        seen[self.forms] = seen[self.forms].clamp(max=0.01)
        shares = strength * (numbers / numbers.sum())[:, None] * self.weights
        seen.index_put_((self.stand_ins,), shares, accumulate=True)
        return seen.logit(eps=1e-7)


class Namer:
    def __init__(self, objects: ObjectDetector, vocabulary: Vocabulary) -> None:
        self._objects = objects
        self._centre = objects.vectors.mean(0)
        nouns = set(vocabulary.nouns) - set(vocabulary.withheld)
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
        return Name(thing, self._forms[:, close], (12 * best.values[: min(STAND_INS, len(close))]).softmax(0))

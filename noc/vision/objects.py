"""The broad object detector (the pipeline's second classifier, and NOC's rows for words without paired captions)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from noc.checkpoint import load_checkpoint
from noc.errors import NocError
from noc.text import word_set
from noc.vision.catalogue import Thing, read_catalogue

TOO_BROAD = word_set(
    "animal food person man woman boy girl child device structure equipment container system machine fabric material "
    "covering surface area support instrument tool utensil clothing furniture enclosure vehicle item product"
) | {"public transport", "bovine", "condiment", "herb"}
"""Names that would tell a reader less than the caption does without them."""


@dataclass(frozen=True)
class ObjectSettings:
    """Chosen on the validation splits; docs/model-card.md has the method."""

    sharpness: float = 150
    """Turns cosines into logits."""
    least_match: float = 0.124
    """The best match below which the picture shows none of the things."""
    least_share: float = 0.42
    """The probability that a thing needs, with its kinds, to be named; short of it, its parent is tried."""
    obscure_share: float = 0.75
    """The same for a name that hardly any text uses, and for a parent."""


@dataclass(frozen=True)
class Sighting:
    index: int
    """The thing's row in the object vocabulary or, for a taught one, the row most like it."""
    thing: Thing
    probability: float
    meaning: str
    taught: bool = False


@dataclass(frozen=True)
class ObjectScores:
    probabilities: Tensor
    """Of each thing, its kinds included."""
    best: Sighting | None


class ObjectDetector:
    def __init__(
        self, things: Sequence[Thing], vectors: Tensor, offsets: Tensor, settings: ObjectSettings | None = None
    ) -> None:
        """`offsets` are added to the cosines: up for familiar things, down for those that match any picture."""
        self.things, self.vectors, self.offsets = things, vectors, offsets
        self.settings = settings or ObjectSettings()
        index = {thing.id: row for row, thing in enumerate(things)}
        self._parents = [index.get(thing.parent) for thing in things]
        pairs = [(row, above) for row in range(len(things)) for above in self.lineage(row)]
        self._kinds, self._above = torch.tensor(pairs).T

    @classmethod
    def load(cls, folder: Path) -> "ObjectDetector":
        tensors, _ = load_checkpoint(folder / "objects.safetensors")
        things = read_catalogue(folder / "objects.csv")
        if len(things) != len(tensors["vectors"]):
            raise NocError(f"objects.csv and objects.safetensors in {folder} do not match; run `noc train objects`")
        return cls(things, tensors["vectors"], tensors["offsets"])

    def lineage(self, row: int) -> list[int]:
        """A thing, then its parents, nearest first."""
        parent = self._parents[row]
        return [row] if parent is None else [row, *self.lineage(parent)]

    def _needed(self, row: int, top: int) -> float:
        if self.things[row].name in TOO_BROAD:
            return math.inf
        return self.settings.least_share if self.things[row].familiar and row == top else self.settings.obscure_share

    def __call__(self, features: Tensor) -> ObjectScores:
        matches = self.vectors @ features + self.offsets
        own = (self.settings.sharpness * matches).softmax(0)
        shares = torch.zeros_like(own).index_add(0, self._above, own[self._kinds]).clamp(max=1)
        # Some thing always matches best, so the shares count only as far as that match is good.
        presence = torch.sigmoid(self.settings.sharpness * (matches.max() - self.settings.least_match) + 1)
        shares, top, best = shares * presence, int(own.argmax()), None
        if matches.max() >= self.settings.least_match:
            supported = (row for row in self.lineage(top) if shares[row] >= self._needed(row, top))
            if (row := next(supported, None)) is not None:
                best = Sighting(row, self.things[row], float(shares[row]), self.things[row].meaning)
        return ObjectScores(shares, best)

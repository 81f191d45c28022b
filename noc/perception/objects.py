"""The zero-shot object detector: the pipeline's second classifier, and NOC's source of novel objects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from noc.backbones.base import ZeroShotThresholds
from noc.errors import NocError
from noc.perception.categories import Category, read_categories
from noc.perception.checkpointed import load_checkpoint
from noc.text import word_set

TOO_BROAD = word_set(
    "animal food person man woman boy girl child device structure equipment container system machine fabric material "
    "covering surface area support instrument tool utensil clothing furniture enclosure vehicle item product"
) | {"public transport", "bovine", "condiment", "herb"}
"""Names that would tell a reader less than the caption does without them."""
PRESENCE_LOGIT = 1
"""The log-odds that a picture shows any category, when its best match is just at the backbone's threshold."""


@dataclass(frozen=True)
class ObjectDetection:
    """The object category that a picture shows."""

    index: int
    """Its row in the object vocabulary or, for one that the user taught, the row most like it."""
    category: Category
    probability: float
    meaning: str
    taught: bool = False
    stand_in: Category | None = None
    """If it was taught under a proper name, what a search says in its place, since no language model knows one."""


@dataclass(frozen=True)
class ObjectScores:
    """The object detector's output: each category's probability, and the one to name, if any."""

    probabilities: Tensor
    """(C,) Of each category, its hyponyms included."""
    matches: Tensor
    """(C,) See `ObjectDetector.matches`."""
    best: ObjectDetection | None


class ObjectDetector:
    """A zero-shot classifier over the object vocabulary, which names the most specific category that it is sure of."""

    def __init__(
        self, categories: Sequence[Category], vectors: Tensor, offsets: Tensor, thresholds: ZeroShotThresholds
    ) -> None:
        """`vectors` (C, D) are the text embeddings of the categories' prompts.

        `offsets` (C,) are added to the cosines: up for familiar categories, down for those that match any picture.
        """
        self.categories, self.vectors, self.offsets = categories, vectors, offsets
        self.thresholds = thresholds
        index = {category.id: row for row, category in enumerate(categories)}
        self._parents = [index.get(category.parent) for category in categories]
        lineages = [self.lineage(row) for row in range(len(categories))]
        self._hypernyms = torch.from_numpy(np.fromiter(chain.from_iterable(lineages), np.int64))
        self._hyponyms = torch.repeat_interleave(torch.tensor([len(lineage) for lineage in lineages]))

    @classmethod
    def load(cls, folder: Path, thresholds: ZeroShotThresholds) -> "ObjectDetector":
        tensors, _ = load_checkpoint(folder / "objects.safetensors")
        categories = read_categories(folder / "objects.csv")
        if len(categories) != len(tensors["vectors"]):
            raise NocError(f"objects.csv and objects.safetensors in {folder} do not match; run `noc train objects`")
        return cls(categories, tensors["vectors"], tensors["offsets"], thresholds)

    def lineage(self, row: int) -> list[int]:
        """The rows of a category and its hypernyms, nearest first."""
        parent = self._parents[row]
        return [row] if parent is None else [row, *self.lineage(parent)]

    def _min_probability(self, row: int, top: int) -> float:
        if self.categories[row].name in TOO_BROAD:
            return math.inf
        is_common = self.categories[row].familiar and row == top
        return self.thresholds.min_object_probability if is_common else self.thresholds.min_rare_object_probability

    def matches(self, features: Tensor) -> Tensor:
        """(..., C) Each category's cosine with `features` (..., D), plus its offset."""
        return features @ self.vectors.T + self.offsets

    def probabilities(self, matches: Tensor) -> Tensor:
        """(..., C) Of each category without its hyponyms."""
        # Some category always matches best, so the probabilities count only as far as that match is good.
        lead = matches.amax(-1, keepdim=True) - self.thresholds.min_object_cosine
        presence = torch.sigmoid(self.thresholds.logit_scale * lead + PRESENCE_LOGIT)
        return (self.thresholds.logit_scale * matches).softmax(-1) * presence

    def __call__(self, features: Tensor) -> ObjectScores:
        """From one picture's `features` (D,)."""
        matches = self.matches(features)
        own = self.probabilities(matches)
        totals = torch.zeros_like(own).index_add(0, self._hypernyms, own[self._hyponyms]).clamp(max=1)
        top, best = int(matches.argmax()), None
        if matches.max() >= self.thresholds.min_object_cosine:
            supported = (row for row in self.lineage(top) if totals[row] >= self._min_probability(row, top))
            if (row := next(supported, None)) is not None:
                best = ObjectDetection(row, self.categories[row], float(totals[row]), self.categories[row].meaning)
        return ObjectScores(totals, matches, best)

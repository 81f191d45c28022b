"""Zero-shot naming: a language model says a name that it never read, through the caption nouns nearest to it."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from noc.perception.categories import Category
from noc.perception.objects import TOO_BROAD, ObjectDetector
from noc.perception.vocabulary import Vocabulary

BROAD_NEIGHBOURS = {"animal", "food", "person", "man", "woman"}
"""Too broad to be a detection, and still of use as a neighbour."""


@dataclass(frozen=True)
class ZeroShotSettings:
    """How a name's nearest neighbours are chosen and weighted. Chosen on the validation splits."""

    neighbours: int = 8
    """The most caption nouns that a name replaces. They are banned beside it."""
    proxies: int = 3
    """How many of those lend it their embeddings and logits."""
    neighbour_margin: float = 0.35
    """How far a neighbour's similarity may trail the best one's."""
    proxy_logit_scale: float = 12
    same_group_bonus: float = 0.2
    """Added to the similarity of a noun of the same group, such as animals."""
    hypernym_bonus: float = 0.25
    sibling_bonus: float = 0.1
    """For a noun that shares one of the category's first `sibling_depth` ancestors, itself included."""
    sibling_depth: int = 3
    detection_weight: float = 0.06
    """Times the log of the concept detector's probability for the noun, which is at least `detection_floor`."""
    detection_floor: float = 1e-4
    singular_prior: float = 0.02
    """Added to the evidence for one object, against that for several."""
    min_plural_probability: float = 0.3
    proxy_probability: tuple[float, float] = (0.7, 0.9)
    """The bounds of the detector's probability that a name's proxies share."""
    max_neighbour_probability: float = 0.01


ZERO_SHOT = ZeroShotSettings()


@dataclass(frozen=True, eq=False)
class ZeroShotName:
    """An object category's name, with the caption nouns that stand in for it in a language model."""

    category: Category
    neighbours: Tensor
    """(2, K) The word ids of the nearest nouns, best first, in the singular and in the plural."""
    weights: Tensor
    """(P,) Of the first P neighbours, its proxies. They sum to one."""
    plural_probability: float = 0.5
    """The chance that the picture shows more than one."""

    @property
    def may_be_plural(self) -> bool:
        return self.plural_probability > ZERO_SHOT.min_plural_probability

    @property
    def proxies(self) -> Tensor:
        """(2, P)"""
        return self.neighbours[:, : len(self.weights)]

    def as_detected(self, logits: Tensor, probability: float = 1.0) -> Tensor:
        """The detector's `logits` (V,) as they would be if the object were its proxies, and no other neighbour."""
        seen = logits.sigmoid()
        strength = probability * seen[self.neighbours.unique()].sum().clamp(*ZERO_SHOT.proxy_probability)
        seen[self.neighbours] = seen[self.neighbours].clamp(max=ZERO_SHOT.max_neighbour_probability)
        shares = strength * torch.tensor([[1 - self.plural_probability], [self.plural_probability]]) * self.weights
        seen.index_put_((self.proxies,), shares, accumulate=True)
        return seen.logit(eps=1e-7)


class ZeroShotNamer:
    """Finds an object category's nearest neighbours among the caption nouns, by text embedding and by WordNet."""

    def __init__(self, objects: ObjectDetector, vocabulary: Vocabulary) -> None:
        self._objects, self._index = objects, vocabulary.index
        self._centre = objects.vectors.mean(0)
        nouns = set(vocabulary.nouns) - set(vocabulary.withheld) - (TOO_BROAD - BROAD_NEIGHBOURS)
        self._rows = [row for row, c in enumerate(objects.categories) if c.everyday and c.name in nouns]
        categories, index = [objects.categories[row] for row in self._rows], vocabulary.index
        self._forms = torch.tensor([[index[c.name], index.get(c.plural, index[c.name])] for c in categories]).T
        self._vectors = normalize(objects.vectors[self._rows] - self._centre, dim=1)  # (nouns, D)
        self._lineages = np.array([*zip_longest(*map(objects.lineage, self._rows), fillvalue=-1)]).T  # (nouns, depth)
        self._groups = np.array([category.group for category in categories])

    def name(self, row: int, logits: Tensor) -> ZeroShotName:
        """For the category at `row`, favouring the nouns that the concept detector's `logits` (V,) support."""
        settings = ZERO_SHOT
        similarity = self._vectors @ normalize(self._objects.vectors[row] - self._centre, dim=0) + self._kinship(row)
        seen = logits.sigmoid()[self._forms].sum(0)
        scores = similarity + settings.detection_weight * (seen + settings.detection_floor).log()
        best = scores.topk(min(settings.neighbours, len(scores)))
        close = best.indices[best.values > best.values[0] - settings.neighbour_margin]
        neighbours = self._forms[:, close]
        weights = (settings.proxy_logit_scale * best.values[: min(settings.proxies, len(close))]).softmax(0)
        one, many = (logits.sigmoid()[neighbours] * (neighbours[0] != neighbours[1])).sum(1).tolist()
        plural = many / (one + many + settings.singular_prior)
        return ZeroShotName(self._objects.categories[row], neighbours, weights, plural)

    def generic(self, noun: str, neighbours: Collection[str]) -> ZeroShotName | None:
        """One `noun` that has to be said, in place of all its `neighbours`; none if the vocabulary lacks it."""
        if noun not in self._index:
            return None
        tokens = [self._index[word] for word in (noun, *sorted(neighbours)) if word in self._index]
        category = Category("", noun, noun, "", "other", "a")
        return ZeroShotName(category, torch.tensor([tokens, tokens]), torch.ones(1), plural_probability=0)

    def _kinship(self, row: int) -> Tensor:
        """(nouns,) How close each noun is to the category in WordNet. Only a person stands in for a person."""
        settings, own_group, lineage = ZERO_SHOT, self._objects.categories[row].group, self._objects.lineage(row)
        kinship = (
            settings.same_group_bonus * (self._groups == own_group)
            + settings.hypernym_bonus * np.isin(self._lineages[:, 0], lineage)
            + settings.sibling_bonus * np.isin(self._lineages, lineage[: settings.sibling_depth]).any(1)
            - ((self._groups == "person") != (own_group == "person"))
        )
        return torch.from_numpy(kinship).float()

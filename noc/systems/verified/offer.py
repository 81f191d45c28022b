"""What one picture offers the proposers and the verifier: its shortlist, and the text of each column."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from noc.perception.categories import Category
from noc.perception.scene import Scene
from noc.perception.vocabulary import Vocabulary
from noc.systems.base import WeightsFolder
from noc.systems.verified.bans import ShortlistBans
from noc.systems.verified.int8_proposer import Conditioned, Int8Proposer
from noc.systems.verified.shortlist import NAMES, Shortlist, Shortlister, WordTable

WORDS_FILE = "words.safetensors"


def load_shortlister(weights: WeightsFolder) -> Shortlister:
    assert weights.perception.zero_shot
    table = WordTable.load(weights.path / WORDS_FILE)
    if not table.config["neighbours"]:
        table.find_neighbours(weights.vocabulary)
    return Shortlister(table, weights.vocabulary, weights.perception.zero_shot.objects)


@dataclass(frozen=True)
class Offer:
    """One picture's shortlist. The object that was detected, if any, is its first name."""

    vocabulary: Vocabulary
    shortlist: Shortlist
    names: Sequence[Category]
    mistaken: Sequence[bool]
    """For each name, whether it would call a person an animal or a plant."""
    common: int
    """How many of the columns are the common words."""
    _given: dict[Int8Proposer, Conditioned] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, scene: Scene, weights: WeightsFolder) -> "Offer":
        return scene.once(load_shortlister, lambda: cls._made(scene, weights))

    @classmethod
    def _made(cls, scene: Scene, weights: WeightsFolder) -> "Offer":
        shortlister, detectors = weights.shared(load_shortlister), weights.perception.zero_shot
        assert detectors
        probabilities, rows = shortlister.likeliest_names(scene.object_matches)
        found = [
            (p, row, shortlister.objects.categories[row])
            for p, row in zip(probabilities.tolist(), rows.tolist(), strict=True)
        ]
        if detection := scene.detection:
            others = (entry for entry in found if entry[1] != detection.index)
            found = [(detection.probability, detection.index, detection.stand_in or detection.category), *others][
                : len(found)
            ]
        chances, places, names = zip(*found, strict=True)
        shortlist = shortlister(
            scene.features[None], scene.concept_logits[None], torch.tensor([chances]), torch.tensor([places]), [names]
        )
        mistaken = [detectors.is_mistaken_person(name, scene.concept_logits) for name in names]
        mistaken[0] &= not detection
        return cls(shortlister.vocabulary, shortlist, names, mistaken, shortlister.common)

    def given_to(self, proposer: Int8Proposer) -> Conditioned:
        """For its search and for the verifier alike."""
        if proposer not in self._given:
            self._given[proposer] = Conditioned(proposer, self.shortlist)
        return self._given[proposer]

    @cached_property
    def tokens(self) -> np.ndarray:
        """(S,)"""
        return self.shortlist.tokens(len(self.vocabulary))[0].numpy()

    @cached_property
    def column_of(self) -> np.ndarray:
        """(V + 2 N,) For each token, or -1."""
        columns = np.full(len(self.vocabulary) + 2 * NAMES, -1)
        columns[self.tokens] = np.arange(len(self.tokens))
        return columns

    @cached_property
    def texts(self) -> list[str]:
        """Of each column."""
        words = self.vocabulary.decode(self.tokens[self.common : self.shortlist.names.start].tolist())
        names = [*(name.name for name in self.names), *(name.plural for name in self.names)]
        return [*self.vocabulary.words[: self.common], *words, *names]

    @property
    def phrases(self) -> list[int]:
        """Their tokens."""
        detected = self.tokens[self.common : self.shortlist.names.start].tolist()
        return [token for token in detected if " " in self.vocabulary.words[token]]

    @cached_property
    def suppressed(self) -> np.ndarray:
        """(S,) The words that are never generated, phrases that give a person's colour, and the mistaken names."""
        suppressed = self.vocabulary.suppressed.numpy()[self.shortlist.entries[0].numpy()]
        suppressed[self.bans.coloured_people] = True
        suppressed[self.shortlist.names] = np.tile(self.mistaken, 2)
        return suppressed

    @cached_property
    def bans(self) -> ShortlistBans:
        names = enumerate([*self.names, *self.names], self.shortlist.names.start)
        return ShortlistBans(self.texts, self.common, [column for column, name in names if name.group == "person"])

"""Finds the names of object categories in captions, and gives the object detector's evidence for them."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from noc.perception.scene import Scene
from noc.systems.base import WeightsFolder
from noc.systems.verified.shortlist import words_of

MAX_NAME_WORDS = 4
Name = tuple[str, ...]


class ObjectNames:
    """The object vocabulary's names, in the singular and the plural."""

    def __init__(self, weights: WeightsFolder) -> None:
        self.senses: dict[Name, list[int]] = {}
        """The rows of the categories that have each name."""
        for row, category in enumerate(weights.perception.categories):
            for form in {category.name, category.plural}:
                name = tuple(form.lower().replace("-", " ").replace("'", " ").split())
                self.senses.setdefault(name, []).append(row)
        self._longest = {name[0]: min(len(name), MAX_NAME_WORDS) for name in sorted(self.senses, key=len)}
        """How many words the longest name has that opens with each word."""

    def evidence(self, scene: Scene, captions: Sequence[Sequence[str]]) -> np.ndarray:
        """(R, T, 4) Where a word is in an object's name: one, and that object's probability, match, and words."""
        matches, probabilities = scene.object_matches.numpy(), scene.object_probabilities.numpy()
        known: dict[Name, list[float]] = {}
        if (detection := scene.detection) and detection.taught:
            forms = map(words_of, (detection.category.name, detection.category.plural))
            known = {name: [1, detection.probability, 0, len(name) > 1] for name in forms}
        taught, best = frozenset(known), float(matches.max())
        result = np.zeros((len(captions), 1 + max(map(len, captions)), 4))
        for row, words in zip(result, captions, strict=True):
            for start, name in self._names_in(tuple(words), taught):
                if name not in known:
                    senses = self.senses[name]
                    known[name] = [1, probabilities[senses].max(), float(matches[senses].max()) - best, len(name) > 1]
                row[start : start + len(name)] = known[name]
        return result

    def _names_in(self, words: Name, taught: Collection[Name]) -> Iterator[tuple[int, Name]]:
        """From left to right, the longest that fits, each with its place."""
        end = 0
        for start, word in enumerate(words):
            if start >= end and (longest := MAX_NAME_WORDS if taught else self._longest.get(word)):
                spans = (words[start : start + size] for size in range(longest, 0, -1))
                if name := next((span for span in spans if span in taught or span in self.senses), ()):
                    end = start + len(name)
                    yield start, name

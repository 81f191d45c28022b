"""What the evidence for a word is looked up in: its traits in the vocabulary, and its detections in one picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from noc.perception.scene import Scene
from noc.systems.base import WeightsFolder
from noc.systems.verified.offer import load_shortlister
from noc.text import ARTICLES, COLOURS, NUMBERS, PEOPLE, PREPOSITIONS, SIZES

MAX_WORDS = 60
"""How much of a caption is read."""
MIN_RIVAL_LOGIT = -20


@dataclass(frozen=True)
class Detections:
    """The concept detector's findings in one picture. Each array is (V,) unless it says otherwise."""

    centred: np.ndarray
    """(D,) The picture's features, as the detector reads them."""
    logits: np.ndarray
    evidence: np.ndarray
    probabilities: np.ndarray
    """Zero for stop words."""
    of_words: np.ndarray
    """The probabilities, with zero for phrases too."""
    of_nouns: np.ndarray
    likeliest_nouns: np.ndarray
    """More tokens than a caption can hold."""
    best_rivals: np.ndarray
    """(3,) The highest logit of a colour, of a count and of a person."""
    best_match: float
    """Of any object category."""


class WordTraits:
    """Arrays with a row for each entry of the vocabulary."""

    def __init__(self, weights: WeightsFolder) -> None:
        self.vocabulary = vocabulary = weights.vocabulary
        self._detector, shortlister = weights.perception.concepts, weights.shared(load_shortlister)
        self.first_phrase = shortlister.first_phrase
        self.vectors, self.neighbours = shortlister.table.vectors.numpy(), shortlister.table.neighbours.numpy()
        self.content, self.nouns = vocabulary.content.numpy(), vocabulary.mask(vocabulary.nouns).numpy()
        self.prior = self._detector.prior.double().numpy()
        self.rivals = np.column_stack([vocabulary.mask(words) for words in (COLOURS, NUMBERS, PEOPLE)])
        """(V, 3) Within each set, a word is true mostly where the others are not."""
        endings = [[word.endswith(end) for word in vocabulary.words] for end in ("ing", "s")]
        kinds = map(vocabulary.mask, (ARTICLES, PREPOSITIONS, SIZES, {"and"}, *zip(vocabulary.words[:2])))
        self.classes = np.column_stack([self.content, self.nouns, self.rivals, *endings, *kinds])
        phrases = enumerate(vocabulary.words[self.first_phrase :], self.first_phrase)
        self._phrases = {tuple(text.split()): token for token, text in phrases}

    def phrases(self, words: Sequence[str]) -> list[int]:
        """For each word and for the end, the phrase of two words, or else of three, that it opens; or 0."""
        find, triples = self._phrases.get, zip_longest(words, words[1:], words[2:])
        return [*(find(triple[:2]) or find(triple, 0) for triple in triples), 0]

    def detections(self, scene: Scene) -> Detections:
        return scene.once(self, lambda: self._detections(scene))

    def _detections(self, scene: Scene) -> Detections:
        logits = scene.concept_logits.double().numpy()
        probabilities = self._detector.probabilities(scene.concept_logits).double().numpy()
        of_words = probabilities * (np.arange(len(logits)) < self.first_phrase)
        of_nouns = of_words * self.nouns
        return Detections(
            centred=self._detector.centred(scene.features).double().numpy(),
            logits=logits,
            evidence=(logits - self.prior) * self.content,
            probabilities=probabilities,
            of_words=of_words,
            of_nouns=of_nouns,
            likeliest_nouns=highest(of_nouns, MAX_WORDS + 1),
            best_rivals=np.array([logits[own].max(initial=MIN_RIVAL_LOGIT) for own in self.rivals.T]),
            best_match=float(scene.object_matches.max()),
        )


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of at most `count` of the highest `values`, in no order."""
    return values.argpartition(-min(count, len(values)))[-count:]

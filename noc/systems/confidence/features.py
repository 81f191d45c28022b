"""The regression's inputs for any caption, whoever wrote it, and the support for each of its words."""

import re
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from noc.perception.scene import Scene
from noc.records import WordSupport
from noc.systems.base import WeightsFolder
from noc.systems.confidence.paper_features import PaperFeatures
from noc.systems.confidence.reading import Word, read_words
from noc.systems.verified.review import Review, Reviewer
from noc.systems.verified.word_traits import MAX_WORDS
from noc.text import STOP_WORDS, tokenize

QUALITY_FEATURES = (
    *("good", "excellent", "embarrassing", "most doubtful word", "wrong words"),
    *("length", "content words", "probability covered", "nouns covered"),
)
"""They follow the estimator's summary in a row of inputs, and are as many as the paper's `SCALAR_FEATURES`."""


class QualityFeatures:
    """Makes the regression's inputs for a scene's captions, with the quality estimator."""

    def __init__(self, weights: WeightsFolder) -> None:
        self._review, self._vocabulary = weights.shared(Reviewer), weights.vocabulary

    def inputs(self, scene: Scene, captions: Sequence[str]) -> Tensor:
        """(captions, I)"""
        rows = []
        for review in self._reviewed(scene, captions)[1]:
            wrong = review.wrong.sigmoid()
            scalars = [review.good, review.excellent, review.embarrassing, float(wrong.max()), float(wrong.sum())]
            rows.append(torch.cat([review.summary, torch.tensor(scalars), review.evidence[:4]]))
        return torch.stack(rows)

    def word_support(self, scene: Scene, caption: str) -> list[WordSupport]:
        """For each content word that is read. One with hyphens has the support of its weakest part."""
        (words,), (review,) = self._reviewed(scene, [caption])
        least: dict[int, float] = {}
        for word, wrong in zip(words[:MAX_WORDS], review.wrong.sigmoid().tolist(), strict=False):
            for place in word.places:
                least[place] = min(least.get(place, 1), 1 - wrong if word.recognition is None else word.recognition)
        parts = caption.split()
        return [
            WordSupport(word=re.sub(r"^\W+|\W+$", "", parts[place]), place=place, support=round(support, 3))
            for place, support in least.items()
            if not STOP_WORDS.issuperset(tokenize(parts[place]))
        ]

    def _reviewed(self, scene: Scene, captions: Sequence[str]) -> tuple[list[list[Word]], list[Review]]:
        read = [scene.once((self, text), partial(read_words, text, scene, self._vocabulary)) for text in captions]
        return read, self._review(scene, [[word.text for word in words] for words in read])


def load_features(weights: WeightsFolder) -> QualityFeatures | PaperFeatures:
    return QualityFeatures(weights) if weights.is_verified else PaperFeatures(weights)

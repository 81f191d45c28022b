"""The review of a caption by the quality estimator, which is slower than the verifier and can read anyone's words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from noc.perception.scene import Scene
from noc.systems.base import WeightsFolder
from noc.systems.verified.offer import load_shortlister
from noc.systems.verified.open_evidence import OpenEvidenceReader
from noc.systems.verified.quality import QUALITY_FILE, QualityEstimator


@dataclass(frozen=True)
class Review:
    """One caption's `Grades`, and the evidence for it as a whole."""

    wrong: Tensor
    """For each word that was read, and for the end."""
    good: float
    excellent: float
    embarrassing: float
    summary: Tensor
    evidence: Tensor


class Reviewer:
    """Reviews each caption of a scene once.

    It reckons in double precision, so that a finalist's confidence is what that caption would score alone.
    """

    def __init__(self, weights: WeightsFolder) -> None:
        self._read, self._vectors = weights.shared(OpenEvidenceReader), weights.shared(load_shortlister).table.vectors
        self._estimator = QualityEstimator.load(weights.path / QUALITY_FILE).double()

    def __call__(self, scene: Scene, captions: Sequence[Sequence[str]]) -> list[Review]:
        """Each caption is a list of words, as `caption_words` gives them."""
        done: dict[tuple[str, ...], Review] = scene.once(self, dict)
        if new := [words for words in dict.fromkeys(map(tuple, captions)) if words not in done]:
            evidence = self._read(scene, new)
            exact = replace(evidence, words=evidence.words.double(), captions=evidence.captions.double())
            grades = self._estimator(exact, self._vectors)
            levels = [level.float().tolist() for level in (grades.good, grades.excellent, grades.embarrassing)]
            wrong = [row[:length] for row, length in zip(grades.wrong.float(), evidence.lengths.tolist(), strict=True)]
            done.update(zip(new, map(Review, wrong, *levels, grades.summary.float(), evidence.captions), strict=True))
        return [done[tuple(words)] for words in captions]

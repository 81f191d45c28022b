"""A folder of trained weights, loaded."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from noc.compositional.dmsm import Dmsm
from noc.compositional.melm import MaxEntModel
from noc.compositional.pipeline import Pipeline, Reranker
from noc.confidence.features import CaptionReader
from noc.confidence.model import Examples
from noc.confidence.own import Judged
from noc.entities.landmarks import LandmarkRecogniser
from noc.grammar import Grammar
from noc.novel.captioner import NocCaptioner
from noc.novel.model import NocModel
from noc.scene import Perception
from noc.vision.concepts import ConceptDetector
from noc.vision.objects import ObjectDetector
from noc.vocabulary import Vocabulary


class Models:
    """Each part is read when it is first used, so a folder that is still being trained serves what it has."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.vocabulary = Vocabulary.load(folder / "vocabulary.json")
        self.grammar = Grammar(self.vocabulary)

    @cached_property
    def detector(self) -> ConceptDetector:
        return ConceptDetector.load(self.folder / "detector.safetensors")

    @cached_property
    def noc(self) -> NocCaptioner:
        return NocCaptioner(NocModel.load(self.folder / "noc.safetensors"), self.grammar)

    @cached_property
    def pipeline(self) -> Pipeline:
        melm, dmsm = MaxEntModel.load(self.folder / "melm.safetensors"), Dmsm.load(self.folder / "dmsm.safetensors")
        reranker = Reranker.load(self.folder / "reranker.safetensors")
        return Pipeline(self.vocabulary, self.grammar, self.detector, melm, dmsm, reranker)

    @cached_property
    def perception(self) -> Perception:
        objects, landmarks = ObjectDetector.load(self.folder), LandmarkRecogniser.load(self.folder)
        return Perception(self.vocabulary, self.detector, objects, landmarks)

    @cached_property
    def reader(self) -> CaptionReader:
        return CaptionReader(self.pipeline, self.perception.objects.things)

    def examples(self, judged: Sequence[Judged], features: dict[str, Tensor]) -> Examples:
        """The confidence model's training rows, in the order of `judged`."""
        rows_of: dict[str, list[int]] = {}
        for row, pair in enumerate(judged):
            rows_of.setdefault(pair.image, []).append(row)
        parts = [
            self.reader.inputs(self.perception(features[image]), [judged[row].caption for row in rows])
            for image, rows in rows_of.items()
        ]
        order = torch.tensor([row for rows in rows_of.values() for row in rows]).argsort()
        good, judgements = torch.tensor([[pair.good, pair.judgements] for pair in judged], dtype=torch.float).T
        return Examples(torch.cat(parts)[order], good, judgements)

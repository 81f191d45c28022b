"""A folder of trained weights, loaded."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from noc.baselines.serving import KINDS, Baseline
from noc.checkpoint import SHIPPED
from noc.compositional.pipeline import Pipeline
from noc.confidence.features import CaptionReader
from noc.confidence.model import Examples
from noc.confidence.own import Judged
from noc.entities.landmarks import LandmarkRecogniser
from noc.grammar import Grammar
from noc.grounding import Grounding
from noc.novel.captioner import NocCaptioner
from noc.novel.model import NocModel
from noc.scene import Perception, Scene
from noc.vision.catalogue import Thing
from noc.vision.concepts import ConceptDetector
from noc.vision.convnets import CONVNETS
from noc.vision.media import MediumDetector
from noc.vision.naming import Namer
from noc.vision.objects import ObjectDetector
from noc.vocabulary import Vocabulary


class Models:
    """Each part is read when it is first used, so a folder that is still being trained serves what it has."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.vocabulary = Vocabulary.load(folder / "vocabulary.json")
        self.grounding = Grounding(Grammar(self.vocabulary))
        self._baselines: dict[str, Baseline] = {}

    @cached_property
    def detector(self) -> ConceptDetector:
        return ConceptDetector.load(self.folder / "detector.safetensors")

    @cached_property
    def noc(self) -> NocCaptioner:
        return NocCaptioner(NocModel.load(self.folder / "noc.safetensors"), self.grounding)

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline.load(self.folder, self.grounding, self.detector)

    @cached_property
    def objects(self) -> ObjectDetector:
        return ObjectDetector.load(self.folder)

    @property
    def has_text_tower(self) -> bool:
        return self.vocabulary.backbone not in CONVNETS

    @property
    def things(self) -> Sequence[Thing]:
        return self.objects.things if self.has_text_tower else ()

    @cached_property
    def namer(self) -> Namer:
        return Namer(self.objects, self.vocabulary)

    @cached_property
    def perception(self) -> Callable[..., Scene]:
        """From features, and optionally gallery entries, to a scene."""
        if not self.has_text_tower:
            return lambda features, _=(): Scene(features, self.detector(features), torch.zeros(0))
        landmarks, media = LandmarkRecogniser.load(self.folder), MediumDetector.load(self._holding("media.safetensors"))
        return Perception(self.vocabulary, self.detector, self.objects, self.namer, landmarks, media)

    @cached_property
    def reader(self) -> CaptionReader:
        return CaptionReader(self.pipeline, self.things)

    def baseline(self, name: str) -> Baseline:
        if name not in self._baselines:
            self._baselines[name] = KINDS[name](self._holding(name) / name, self.vocabulary.backbone)
        return self._baselines[name]

    def _holding(self, name: str) -> Path:
        """For the parts that need not be trained with the rest: this folder if it has its own, else the shipped one."""
        return self.folder if (self.folder / name).exists() else SHIPPED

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

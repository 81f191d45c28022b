"""A trained baseline, as a system that describes a scene. Each has a folder and a vocabulary of its own."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from noc.baselines.dcc import Dcc
from noc.baselines.lrcn import Lrcn
from noc.compositional.pipeline import Pipeline
from noc.errors import NocError
from noc.grammar import Grammar
from noc.grounding import Grounding, GroundingSettings
from noc.records import Tag
from noc.scene import Scene
from noc.search import greedy
from noc.tags import Tagger
from noc.vision.convnets import CONVNETS, ConvEncoder
from noc.vocabulary import UNKNOWN, Vocabulary


class Description(NamedTuple):
    sentences: list[list[str]]
    tags: list[Tag]
    novel: frozenset[str]


class Baseline:
    def __init__(self, folder: Path, backbone: str) -> None:
        """`backbone` is the one that scenes are encoded with."""
        self.vocabulary = Vocabulary.load(folder / "vocabulary.json")
        self._tagger = Tagger(self.vocabulary, ())
        self._shares_backbone = self.vocabulary.backbone == backbone
        if not self._shares_backbone and self.vocabulary.backbone not in CONVNETS:
            raise NocError(f"{folder.name} reads {self.vocabulary.backbone}; train one for these {backbone} weights")

    @cached_property
    def _encoder(self) -> ConvEncoder:
        return ConvEncoder(self.vocabulary.backbone)

    def describe(self, scene: Scene) -> Description:
        if self._shares_backbone:
            return self.from_features(scene.features, scene)
        assert scene.picture
        return self.from_features(self._encoder([scene.picture])[0], scene)

    def from_features(self, features: Tensor, scene: Scene) -> Description:
        raise NotImplementedError


class LrcnBaseline(Baseline):
    def __init__(self, folder: Path, backbone: str) -> None:
        super().__init__(folder, backbone)
        self._model = Lrcn.load(folder / "lrcn.safetensors")

    def from_features(self, features: Tensor, scene: Scene) -> Description:
        """It has no detector, and so no tags."""
        tokens = greedy(self._model.stepper(features), self.vocabulary.unsayable)
        return Description([self.vocabulary.decode(tokens)], [], frozenset())


class DccBaseline(Baseline):
    def __init__(self, folder: Path, backbone: str) -> None:
        super().__init__(folder, backbone)
        self._model = Dcc.load(folder / "dcc.safetensors")

    def from_features(self, features: Tensor, scene: Scene) -> Description:
        """Of the thousands of novel objects only the one in sight could be chosen, so it alone gets its transfer."""
        model, words, banned = self._model, list(self.vocabulary.words), self.vocabulary.unsayable.clone()
        concepts = model.concepts(features)
        seen = torch.zeros(len(words)).index_put((model.concept_words,), concepts)
        tags, novel = self._tagger.tags(seen.logit()), set(self.vocabulary.unpaired)
        if (sighting := scene.sighting) and (source := model.config["sources"].get(name := sighting.thing.name)):
            model.transfer(UNKNOWN, source)
            model.language.embedding[UNKNOWN] = model.language.embedding[source]
            words[UNKNOWN], banned[UNKNOWN], concepts[model.concept_of(UNKNOWN)] = name, False, sighting.probability
            own = Tag(name=name, score=round(sighting.probability, 3), novel=True, meaning=sighting.meaning or None)
            tags, novel = sorted([own, *tags], key=lambda tag: -tag.score), novel | {name}
        return Description(
            [[words[token] for token in greedy(model.stepper(concepts), banned)]], tags, frozenset(novel)
        )


class FangBaseline(Baseline):
    def __init__(self, folder: Path, backbone: str) -> None:
        super().__init__(folder, backbone)
        self._pipeline = Pipeline.load(folder, Grounding(Grammar(self.vocabulary), GroundingSettings.none()))

    def from_features(self, features: Tensor, scene: Scene) -> Description:
        logits = self._pipeline.detector(features)
        unpaired = frozenset(self.vocabulary.unpaired)
        return Description(self._pipeline.ranked(features, logits), self._tagger.tags(logits), unpaired)


KINDS = {"dcc": DccBaseline, "lrcn": LrcnBaseline, "fang": FangBaseline}

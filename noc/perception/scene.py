"""Everything that is recognised in a picture, before any sentence is made."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from PIL import Image
from torch import Tensor

from noc.perception.entities.landmarks import LandmarkDetection
from noc.perception.image_types import ImageTypeEstimate
from noc.perception.objects import ObjectDetection
from noc.perception.zero_shot import ZeroShotName
from noc.records import Entity

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Scene:
    """One picture, its features, and what the detectors found in it. This is all that a system is given."""

    features: Tensor
    """(D,) The backbone's."""
    concept_logits: Tensor
    """(V,) The concept detector's."""
    object_probabilities: Tensor
    """(C,) Empty without a text tower."""
    picture: Image.Image | None = None
    """Absent where only stored features are at hand."""
    detection: ObjectDetection | None = None
    name: ZeroShotName | None = None
    """How a language model can say the detected object."""
    landmark: LandmarkDetection | None = None
    people: tuple[Entity, ...] = ()
    """From left to right."""
    faces: int = 0
    image_type: ImageTypeEstimate | None = None
    object_matches: Tensor = field(default_factory=lambda: torch.zeros(0))
    """(C,) See `ObjectDetector.matches`."""
    _computed: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _locks: dict[Hashable, threading.Lock] = field(default_factory=dict, init=False, repr=False)

    @property
    def entities(self) -> list[Entity]:
        """The people and the landmark, best first."""
        entities = list(self.people)
        if found := self.landmark:
            landmark, score = found.landmark, round(found.score, 3)
            place = landmark.place or None
            entities.append(Entity(id=landmark.id, name=landmark.title, kind="landmark", score=score, place=place))
        return sorted(entities, key=lambda entity: -entity.score)

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """What `compute` gives, kept with the scene, so that systems which share a search run it only once."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._computed:
                self._computed[key] = compute()
            return self._computed[key]

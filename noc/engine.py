"""One backbone pass for a photo, then every system's record."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from noc.checkpoint import SHIPPED
from noc.confidence.model import ConfidenceModel, Examples
from noc.confidence.own import PHOTO_SIDE, Judged, load_refit
from noc.entities.people import match_people
from noc.gallery.enrol import Encoders
from noc.gallery.store import Entry, Gallery
from noc.images import load_image
from noc.models import Models
from noc.progress import track
from noc.records import DEFAULT_SYSTEMS, THRESHOLD, Entity, Record, check_systems
from noc.scene import Scene
from noc.systems import Systems
from noc.vision.backbone import backbone_folder
from noc.vision.fingerprint import fingerprint


class Engine:
    """Works on one picture at a time, for any thread."""

    def __init__(self, weights: Path | None = None, device: str = "cpu", shipped_confidence: bool = False) -> None:
        folder = weights or SHIPPED
        self._models = Models(folder)
        self.encoders = Encoders(device)
        self._gallery = Gallery()
        self._gallery_version: object = None
        self._entries: list[Entry] = []
        self._lock = threading.Lock()
        self.shipped_confidence = ConfidenceModel.load(folder / "confidence.safetensors")
        self.fingerprint = fingerprint([*sorted(folder.glob("*.safetensors")), backbone_folder() / "model.safetensors"])
        refit = None if shipped_confidence else load_refit(self.fingerprint, self.shipped_confidence, self.examples)
        version = self.fingerprint + ("-refitted" if refit else "")
        self._systems = Systems(self._models, refit or self.shipped_confidence, version)

    def warm_up(self) -> None:
        """Load all that a first caption needs, so that a fault shows now and the first visitor does not wait."""
        self.records("", Image.new("RGB", (8, 8)))

    def records(
        self,
        image: str,
        picture: Image.Image,
        systems: Sequence[str] = DEFAULT_SYSTEMS,
        threshold: float = THRESHOLD,
        lessons: Sequence[Entry] = (),
        alternatives: int = 0,
    ) -> list[Record]:
        """`lessons` count as gallery entries for this call alone. A record has up to `alternatives` more captions."""
        check_systems(systems)
        with self._lock, torch.no_grad():
            scene = self._scene(picture, lessons)
            return self._systems.records(image, scene, systems, threshold, alternatives)

    def confidences(self, picture: Image.Image, captions: Sequence[str]) -> list[float]:
        with self._lock, torch.no_grad():
            scene = self._scene(picture)
            return [self._systems.confidence(scene, caption) for caption in captions]

    def lesson(self, name: str, meaning: str, photos: Sequence[Path]) -> Entry:
        """An object entry that is stored nowhere."""
        with self._lock:
            return self.encoders.enrol("object", name, meaning, photos).entry

    def _scene(self, picture: Image.Image, lessons: Sequence[Entry] = ()) -> Scene:
        if (version := self._gallery.version()) != self._gallery_version:
            self._entries, self._gallery_version = self.encoders.current(self._gallery), version
        scene = self._models.perception(self.encoders.images([picture])[0], [*self._entries, *lessons])
        scene = replace(scene, picture=picture)
        if not (people := {entry.id: entry for entry in self._entries if entry.kind == "person"}):
            return scene
        faces = self.encoders.faces.embed([face.chip for face in self.encoders.faces.find(picture)])
        matches = match_people(faces, {key: np.array(entry.photo_vectors) for key, entry in people.items()})
        named = [Entity(id=m.id, name=people[m.id].name, kind="person", score=round(m.score, 3)) for m in matches]
        return replace(scene, people=tuple(named), faces=len(faces))

    def examples(self, judged: Sequence[Judged]) -> Examples:
        images = dict.fromkeys(pair.image for pair in judged)
        features = {
            image: self.encoders.images([load_image(image, PHOTO_SIDE)])[0]
            for image in track(images, "Judged pictures")
        }
        return self._models.examples(judged, features)

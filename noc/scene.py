"""Everything that is recognised in a picture, before any sentence is made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from PIL import Image
from torch import Tensor

from noc.entities.knowledge import Landmark
from noc.entities.landmarks import LandmarkRecogniser, Recognised
from noc.gallery.recognise import prototype, recognise
from noc.gallery.store import Entry
from noc.grammar import PEOPLE
from noc.records import Entity
from noc.text import plural_of
from noc.vision.catalogue import Thing
from noc.vision.concepts import ConceptDetector
from noc.vision.media import Medium, MediumDetector, unseeable
from noc.vision.naming import Name, Namer
from noc.vision.objects import ObjectDetector, Sighting
from noc.vocabulary import Vocabulary


@dataclass(frozen=True)
class Scene:
    features: Tensor
    logits: Tensor
    """The concept detector's."""
    objects: Tensor
    """The probability of each thing in the object vocabulary."""
    sighting: Sighting | None = None
    name: Name | None = None
    """How to say the sighted thing."""
    landmark: Recognised | None = None
    people: tuple[Entity, ...] = ()
    """From left to right."""
    faces: int = 0
    picture: Image.Image | None = None
    """Absent where only stored features are at hand."""
    look: Medium | None = None
    """What the features say of the kind of picture."""

    @cached_property
    def medium(self) -> Medium | None:
        pixels = unseeable(self.picture, bool(self.sighting or self.landmark)) if self.picture else None
        return max(filter(None, (pixels, self.look)), key=lambda medium: medium.probability, default=None)


class Perception:
    def __init__(
        self,
        vocabulary: Vocabulary,
        detector: ConceptDetector,
        objects: ObjectDetector,
        namer: Namer,
        landmarks: LandmarkRecogniser,
        media: MediumDetector,
    ) -> None:
        self._detector, self.objects, self.namer = detector, objects, namer
        self.landmarks, self._media = landmarks, media
        self._people = vocabulary.mask(PEOPLE)
        everyday = [thing for thing in objects.things if thing.everyday]
        self._living = {
            group: vocabulary.mask(form for t in everyday if t.group == group for form in (t.name, t.plural))
            for group in ("animal", "plant")
        }

    def __call__(self, features: Tensor, entries: Sequence[Entry] = ()) -> Scene:
        logits = self._detector(features)
        scores = self.objects(features)
        landmark = self._own_landmark(features, entries) or self.landmarks(features)
        sighting = self._own_object(features, entries)
        if not sighting and scores.best and not self._is_mistaken_person(scores.best.thing, logits):
            sighting = scores.best
        name = replace(self.namer.name(sighting.index, logits), thing=sighting.thing) if sighting else None
        look = None if sighting and sighting.taught else self._media(features)
        return Scene(features, logits, scores.probabilities, sighting, name, landmark, look=look)

    def _is_mistaken_person(self, thing: Thing, logits: Tensor) -> bool:
        """Whether the picture shows people and hardly any animal, or plant: Jasmine and Rose are women's names too."""
        if thing.group not in self._living:
            return False
        seen = logits.sigmoid()
        return float(seen[self._people].sum()) > max(0.3, 4 * float(seen[self._living[thing.group]].sum()))

    def _own(
        self, kind: str, features: Tensor, entries: Sequence[Entry], known: Tensor
    ) -> tuple[Entry, float, int] | None:
        """The user's entry that the picture shows, its score, and the row of `known` that is most like it."""
        if not (own := [entry for entry in entries if entry.kind == kind]):
            return None
        found = recognise(own, features, self._detector.centre, float((known @ features).max()))
        return found and (*found, int((known @ prototype(found[0])).argmax()))

    def _own_object(self, features: Tensor, entries: Sequence[Entry]) -> Sighting | None:
        if not (found := self._own("object", features, entries, self.objects.vectors)):
            return None
        entry, score, row = found
        like = self.objects.things[row]
        plural = plural_of(entry.name)
        article = "" if plural == entry.name and plural.endswith("s") else "a"
        thing = Thing(entry.id, entry.name, plural, like.id, like.group, article)
        return Sighting(row, thing, score, entry.meaning, taught=True)

    def _own_landmark(self, features: Tensor, entries: Sequence[Entry]) -> Recognised | None:
        if not (found := self._own("landmark", features, entries, self.landmarks.vectors)):
            return None
        entry, score, row = found
        return Recognised(Landmark(entry.id, entry.name, (), self.landmarks.landmarks[row].kind, entry.meaning), score)

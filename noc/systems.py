"""Each system's caption and record for a scene."""

from collections.abc import Callable, Sequence

from torch import Tensor

from noc.confidence.model import ConfidenceModel
from noc.entities.kinds import KINDS
from noc.entities.rewrite import with_landmark, with_people
from noc.models import Models
from noc.records import Entity, Record
from noc.scene import Scene
from noc.tags import Tagger, spelt_as_in
from noc.text import holds, sentence, tokenize
from noc.vision.naming import Name


class Systems:
    def __init__(self, models: Models, confidence: ConfidenceModel, version: str) -> None:
        self._models, self._confidence, self._version = models, confidence, version
        self._tagger = Tagger(models.vocabulary, models.perception.objects.things)
        self._nouns = frozenset(models.vocabulary.nouns)

    def confidence(self, scene: Scene, caption: str) -> float:
        if not tokenize(caption):
            return 0.0
        return round(float(self._confidence(self._models.reader.inputs(scene, [caption]))), 4)

    def records(
        self, image: str, scene: Scene, systems: Sequence[str], threshold: float, alternatives: int = 0
    ) -> list[Record]:
        return [self.record(image, scene, system, threshold) for system in systems]

    def record(self, image: str, scene: Scene, system: str, threshold: float) -> Record:
        words, logits = self._noc(scene) if system == "noc" else self._pipeline(scene, system == "compositional")
        tags = self._tagger.tags(logits, scene)
        fallback = self._tagger.back_off(tags, scene, entities=system == "compositional")
        generated = sentence(words or fallback)
        confidence = self.confidence(scene, generated)
        backed_off = system in ("compositional", "compositional-confidence") and confidence < threshold
        shown = fallback if backed_off or not words else words
        return Record(
            image=image,
            system=system,
            caption=sentence(shown),
            confidence=confidence,
            backed_off=backed_off,
            generated_caption=generated if backed_off else None,
            model=f"{system}-{self._version}",
            tags=tags,
            entities=_entities(scene) if system in ("noc", "compositional") else [],
            novel_words=spelt_as_in(shown, self._tagger.novel_words(shown, scene)),
        )

    def _noc(self, scene: Scene) -> tuple[list[str], Tensor]:
        noc = self._models.noc
        logits = noc.model.classifier(scene.features)
        return self._naming(lambda name: noc.caption(logits, name), scene.name), logits

    def _pipeline(self, scene: Scene, entities: bool) -> tuple[list[str], Tensor]:
        name = scene.name
        if entities and scene.landmark and not (scene.sighting and scene.sighting.taught):
            # The sentence is planned around the landmark, whose own name says more than "a campanile" would.
            kind = KINDS[scene.landmark.landmark.kind]
            name = self._models.perception.namer.generic(kind.noun, kind.nouns) if kind.noun in kind.nouns else None
        words = self._naming(lambda name: self._models.pipeline.caption(scene.features, scene.logits, name), name)
        if words and entities and scene.people:
            words = with_people(words, [person.name for person in scene.people], scene.faces, self._nouns)
        if words and entities and scene.landmark:
            words = with_landmark(words, scene.landmark.landmark, self._nouns)
        return words, scene.logits

    def _naming(self, decode: Callable[[Name | None], list[str]], name: Name | None) -> list[str]:
        """Require the name, unless it is an everyday one that the caption holds anyway."""
        if name and name.thing.id and tokenize(name.thing.name)[-1] in self._nouns:
            free = decode(None)
            if any(holds(free, tokenize(form)) for form in (name.thing.name, name.thing.plural)):
                return free
        return decode(name) or decode(None)


def _entities(scene: Scene) -> list[Entity]:
    entities = list(scene.people)
    if found := scene.landmark:
        landmark, score = found.landmark, round(found.score, 3)
        place = landmark.place or None
        entities.append(Entity(id=landmark.id, name=landmark.title, kind="landmark", score=score, place=place))
    return sorted(entities, key=lambda entity: -entity.score)

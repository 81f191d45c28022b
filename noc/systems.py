"""Each system's caption and record for a scene."""

from collections.abc import Sequence

from torch import Tensor

from noc.confidence.model import ConfidenceModel
from noc.models import Models
from noc.records import BASELINES, Alternative, Entity, Record
from noc.scene import Scene
from noc.tags import Tagger, spelt_as_in
from noc.text import holds, sentence, tokenize
from noc.writing import Sentences, Writer

PLAIN_IS_GOOD = 0.85
"""The confidence in a caption that only says what kind of picture it is, when that kind is certain."""


class Systems:
    def __init__(self, models: Models, confidence: ConfidenceModel, version: str) -> None:
        self._models, self._confidence, self._version = models, confidence, version
        self._tagger = Tagger(models.vocabulary, models.things)

    def confidence(self, scene: Scene, caption: str) -> float:
        """The regression knows only photos, so it counts as far as the picture is one or the caption admits it."""
        if not (words := tokenize(caption)):
            return 0.0
        medium = scene.medium
        kind = tokenize(medium.kind.called) if medium else []
        if medium and medium.likely and words in (kind, tokenize(" ".join(self._tagger.plainly(scene)))):
            return round(PLAIN_IS_GOOD * medium.probability * medium.share, 4)
        value = float(self._confidence(self._models.reader.inputs(scene, [caption])))
        if medium and not holds(words, [*kind[1:], "of"]):
            value *= (1 - medium.probability) ** 2
        return round(value, 4)

    def records(
        self, image: str, scene: Scene, systems: Sequence[str], threshold: float, alternatives: int = 0
    ) -> list[Record]:
        writer = Writer(self._models, scene)
        return [self._record(image, scene, writer, system, threshold, alternatives) for system in systems]

    def _written(self, scene: Scene, writer: Writer, system: str) -> tuple[Sentences, Tensor]:
        if system != "noc":
            return writer.pipeline(entities=system == "compositional"), scene.logits
        # NOC has no back-off, so the kind of picture is its caption.
        return [plain] if (plain := self._tagger.plainly(scene)) else writer.noc(), writer.visual

    def _record(
        self, image: str, scene: Scene, writer: Writer, system: str, threshold: float, alternatives: int
    ) -> Record:
        if system in BASELINES:
            found, tags, novel = self._models.baseline(system).describe(scene)
        else:
            found, logits = self._written(scene, writer, system)
            tags, novel = self._tagger.tags(logits, scene), self._tagger.novel_words(scene)
        fallback = self._tagger.back_off(tags, scene, entities=system == "compositional")
        found = [words for words in found if words] or [fallback]
        generated, *others = dict.fromkeys(map(sentence, found[: 2 * alternatives + 1]))
        confidence = self.confidence(scene, generated)
        backed_off = system in ("compositional", "compositional-confidence") and confidence < threshold
        shown = fallback if backed_off else found[0]
        scored = [Alternative(caption=text, confidence=self.confidence(scene, text)) for text in others[:alternatives]]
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
            novel_words=spelt_as_in(shown, [word for word in dict.fromkeys(shown) if word in novel]),
            alternatives=scored if alternatives else None,
        )


def _entities(scene: Scene) -> list[Entity]:
    entities = list(scene.people)
    if found := scene.landmark:
        landmark, score = found.landmark, round(found.score, 3)
        place = landmark.place or None
        entities.append(Entity(id=landmark.id, name=landmark.title, kind="landmark", score=score, place=place))
    return sorted(entities, key=lambda entity: -entity.score)

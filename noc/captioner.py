"""A photo's one way down: decode, backbone, perception, system, confidence."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice
from operator import itemgetter
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from noc.backbones.int8.runtime import threads
from noc.backbones.recent import FeatureCache
from noc.config import BATCH_SIZE, SHIPPED, SURE, THRESHOLD
from noc.errors import NocError
from noc.files.fingerprint import digest_of, fingerprint
from noc.files.images import ImageError, load_image
from noc.files.images.prefetch import decoded_batches
from noc.perception.gallery.store import Entry
from noc.perception.scene import Scene
from noc.records import Alternative, CaptionScore, Failure, Record
from noc.startup import meanwhile
from noc.systems.base import Description, Sentence, WeightsFolder
from noc.systems.confidence.estimator import ConfidenceEstimator
from noc.systems.confidence.model import ConfidenceModel
from noc.systems.confidence.refit import load_refit, refit_folder
from noc.systems.explanation import explanation_of
from noc.systems.external.base import ExternalCaption, ExternalError, ExternalModel, external_model
from noc.systems.external.settings import ExternalSettings
from noc.systems.quoting import with_text
from noc.systems.registry import DEFAULT_SYSTEMS, SYSTEMS, check_systems, system_entry
from noc.systems.verified.verifier import VerifiedWriter


class Captioner:
    """Captions photos with any of the systems, and scores any caption. It takes one picture at a time, for any thread.

    `weights` is a folder made by `noc train`, in place of the shipped one. `device` is where the backbone runs. A
    confidence model that was refitted under `NOC_HOME` is used unless `shipped_confidence` is set. With `preload`, a
    fault in the default systems shows now, and the first photo does not wait.

    `describe`, `describe_many`, `score` and `check` are public. The others serve this package's commands and routes.
    """

    def __init__(
        self,
        weights: str | Path | None = None,
        *,
        device: str = "cpu",
        shipped_confidence: bool = False,
        preload: bool = True,
    ) -> None:
        self.weights = folder = WeightsFolder(Path(weights or SHIPPED), device)
        self._features = FeatureCache(folder.backbone)
        self._lock = threading.RLock()
        self._device = device
        self._external: dict[str, ExternalModel] = {}
        files = sorted(folder.path.rglob("*.safetensors"))
        self.fingerprint = digest_of(fingerprint(files), folder.backbone.fingerprint)
        self.shipped_confidence = ConfidenceModel.load(folder.path / "confidence.safetensors")
        refit = None if shipped_confidence else load_refit(folder, self.fingerprint, self.shipped_confidence)
        self._refit = fingerprint([refit_folder() / "confidence.safetensors"]) if refit else ""
        self.version = self.fingerprint + ("-refitted" if refit else "")
        self.confidence = ConfidenceEstimator(folder, refit or self.shipped_confidence)
        if preload:
            self.load()
            self.records("", Image.new("RGB", (8, 8)))

    def load(self) -> None:
        """Read the models now, the default systems' on one core and the backbone on another."""
        with self._lock, meanwhile(lambda: (self.weights.perception, *map(self.weights.system, DEFAULT_SYSTEMS))):
            self._features([Image.new("RGB", (8, 8))])

    def describe(
        self,
        photo: bytes | str | Path,
        systems: Sequence[str] = DEFAULT_SYSTEMS,
        *,
        threshold: float = THRESHOLD,
        explain: bool = False,
    ) -> list[Record | Failure]:
        """One record a system, for a file or its bytes. Raises `ImageError` if it is no readable picture.

        An outside system that gives no caption gets a `Failure`. With `explain`, a record says how it came about.
        """
        return self.outcomes(_name_of(photo), load_image(photo), systems, threshold, explain=explain)

    def describe_many(
        self,
        photos: Iterable[bytes | str | Path],
        systems: Sequence[str] = DEFAULT_SYSTEMS,
        *,
        threshold: float = THRESHOLD,
        batch_size: int = BATCH_SIZE,
        explain: bool = False,
    ) -> Iterator[list[Record | Failure] | ImageError]:
        """What `describe` gives for each photo, in order and as it is ready; an `ImageError` is yielded, not raised."""
        check_systems(systems)
        if isinstance(photos, bytes | str | Path):
            raise NocError("describe_many takes a list of photos; for one photo, call describe")
        jobs = ((_name_of(photo), photo if isinstance(photo, bytes) else str(photo), systems) for photo in photos)
        return (outcome for _, outcome in self.describe_jobs(jobs, threshold, batch_size, explain))

    def score(self, photo: bytes | str | Path, caption: str) -> float:
        """The confidence in a caption, whoever wrote it."""
        return self.confidences(load_image(photo), [caption])[0]

    def check(self, photo: bytes | str | Path, caption: str) -> CaptionScore:
        """As `score`, with the support for each content word."""
        return self.scores(load_image(photo), [caption])[0]

    def describe_jobs(
        self,
        jobs: Iterable[tuple[str, bytes | str, Sequence[str]]],
        threshold: float,
        batch_size: int = BATCH_SIZE,
        explain: bool = False,
    ) -> Iterator[tuple[str, list[Record | Failure] | ImageError]]:
        """A job is a name for its records, the photo's bytes or path, and the systems. Gives names and outcomes."""
        if batch_size < 1:
            raise NocError(f"the batch size must be at least 1, not {batch_size}")
        for batch in decoded_batches(jobs, itemgetter(1), batch_size, threads()):
            own = iter(self.features([picture for _, picture in batch if not isinstance(picture, ImageError)]))
            for (image, _, systems), picture in batch:
                if isinstance(picture, ImageError):
                    yield image, picture
                else:
                    yield image, self.outcomes(image, picture, systems, threshold, features=next(own), explain=explain)

    def outcomes(
        self,
        image: str,
        picture: Image.Image,
        systems: Sequence[str],
        threshold: float,
        *,
        features: Tensor | None = None,
        explain: bool = False,
    ) -> list[Record | Failure]:
        """As `records`, for outside systems too. They write first, while other threads may use the captioner."""
        found: dict[str, Record | Failure] = {}
        written = {}
        for system, entry in {system: system_entry(system) for system in systems}.items():
            if entry.external:
                try:
                    written[system] = self._external_model(entry.external).caption(picture)
                except ExternalError as error:
                    found[system] = Failure(image=image, system=system, error=str(error))
        if rest := [system for system in systems if system not in found]:
            records = self.records(image, picture, rest, threshold, features=features, explain=explain, written=written)
            found |= {record.system: record for record in records}
        return [found[system] for system in systems]

    def records(
        self,
        image: str,
        picture: Image.Image,
        systems: Sequence[str] = DEFAULT_SYSTEMS,
        threshold: float = THRESHOLD,
        lessons: Sequence[Entry] = (),
        alternatives: int = 0,
        *,
        features: Tensor | None = None,
        explain: bool = False,
        written: Mapping[str, ExternalCaption] | None = None,
    ) -> list[Record]:
        """`lessons` count as gallery entries for this call alone. A record has up to `alternatives` more captions.

        `features` (D,) are the picture's, where a batch has already been through the backbone. `written` holds the
        caption of each outside system.
        """
        written = written or {}
        if unknown := [system for system in systems if system not in SYSTEMS and system not in written]:
            raise NocError(f"there is no system named {unknown[0]!r} here; choose from {', '.join(SYSTEMS)}")
        with self._lock:
            scene = self._scene(picture, lessons, features)
            self._write_at_once(scene, [system for system in systems if system not in written])
            return [
                self._external_record(image, scene, system, written[system])
                if system in written
                else self.record(image, scene, system, threshold, alternatives, explain)
                for system in systems
            ]

    def _write_at_once(self, scene: Scene, systems: Sequence[str]) -> None:
        """With a second core, one writer's Python runs while the other's network does. The sentences are the same."""
        distinct = dict.fromkeys(self.weights.system(name).writer for name in systems)
        writers = [writer for writer in distinct if isinstance(writer, VerifiedWriter)]
        with meanwhile(lambda: writers[-1].sentences(scene)) if len(writers) > 1 and threads() > 1 else nullcontext():
            for writer in writers:
                writer.sentences(scene)

    @torch.no_grad()
    def record(
        self, image: str, scene: Scene, system: str, threshold: float, alternatives: int = 0, explain: bool = False
    ) -> Record:
        """One system's description of a scene, scored, and backed off if the system does that."""
        description = self.weights.system(system).describe(scene)
        sentences = list(islice(description.sentences, 2 * alternatives + 1))  # Some may read the same.
        generated, *others = dict.fromkeys(sentence.text for sentence in sentences)
        confidence = self.confidence(scene, generated)
        tried: dict[str, float] = {}
        back_off = self._back_off(scene, description, threshold, tried) if confidence < threshold else None
        shown = back_off or sentences[0]
        score = self.confidence.explain(scene, shown.text)
        scored = [Alternative(caption=text, confidence=self.confidence(scene, text)) for text in others[:alternatives]]
        record = Record(
            image=image,
            system=system,
            caption=shown.text,
            confidence=confidence,
            backed_off=bool(back_off),
            generated_caption=generated if back_off else None,
            shown_confidence=score.confidence,
            word_support=score.word_support,
            model=f"{system}-{self.version}",
            tags=list(description.tags),
            entities=scene.entities if SYSTEMS[system].names_entities else [],
            novel_words=list(shown.novel_words),
            alternatives=scored if alternatives else None,
            explanation=explanation_of(description, confidence, threshold, tried, back_off) if explain else None,
        )
        return with_text(record, scene)

    @torch.no_grad()
    def _external_record(self, image: str, scene: Scene, system: str, caption: ExternalCaption) -> Record:
        """Their words with our confidence, tags and entities. Nobody knows which words are novel to them."""
        score = self.confidence.explain(scene, caption.text)
        record = Record(
            image=image,
            system=system,
            caption=caption.text,
            confidence=score.confidence,
            backed_off=False,
            shown_confidence=score.confidence,
            word_support=score.word_support,
            model=f"{caption.model}-{self.version}",
            tags=list(self.weights.tagger.tags(scene.concept_logits, scene.detection)),
            entities=scene.entities,
            novel_words=[],
        )
        return with_text(record, scene, quote=False)

    def _external_model(self, settings: ExternalSettings) -> ExternalModel:
        with self._lock:
            if (key := settings.model_dump_json()) not in self._external:
                self._external[key] = external_model(settings, self._device)
            return self._external[key]

    def _back_off(
        self, scene: Scene, description: Description, threshold: float, tried: dict[str, float]
    ) -> Sentence | None:
        """The surest sentence of the first step that has a sure one; else the surest of all, or the template.

        `tried` gets the confidence in each plainer form that was scored.
        """

        def confidence(sentence: Sentence) -> float:
            return tried[sentence.text] if sentence.text in tried else self.confidence(scene, sentence.text)

        passable = [description.back_off] if description.back_off else []
        for step in filter(None, description.plainer):
            tried |= {sentence.text: confidence(sentence) for sentence in step}
            if confidence(best := max(step, key=confidence)) >= max(threshold, SURE):
                return best
            passable += [best] if confidence(best) >= threshold else []
        return max(passable, key=confidence, default=None)

    @torch.no_grad()
    def scores(
        self, picture: Image.Image, captions: Sequence[str], lessons: Sequence[Entry] = ()
    ) -> list[CaptionScore]:
        with self._lock:
            scene = self._scene(picture, lessons)
            return [self.confidence.explain(scene, caption) for caption in captions]

    def confidences(self, picture: Image.Image, captions: Sequence[str]) -> list[float]:
        return [score.confidence for score in self.scores(picture, captions)]

    def features(self, pictures: Sequence[Image.Image]) -> list[Tensor]:
        """(D,) for each picture, from one backbone pass over those that it has not just seen."""
        with self._lock:
            return self._features(pictures)

    def lesson(self, name: str, meaning: str, photos: Sequence[Path]) -> Entry:
        """An object entry that is stored nowhere."""
        with self._lock:
            return self.weights.perception.gallery_encoder.enrol("object", name, meaning, photos).entry

    def signature(self) -> str:
        """Differs between captioners whose weights, confidence model or gallery differ."""
        with self._lock:
            entries = self.weights.perception.gallery_encoder.entries()
            return digest_of(self.version, self._refit, *(entry.model_dump_json() for entry in entries))

    @torch.no_grad()
    def _scene(self, picture: Image.Image, lessons: Sequence[Entry] = (), features: Tensor | None = None) -> Scene:
        perception = self.weights.perception
        entries = [*perception.gallery_encoder.entries(), *lessons]
        return perception.scene(self._features([picture])[0] if features is None else features, picture, entries)


def _name_of(photo: bytes | str | Path) -> str:
    return "" if isinstance(photo, bytes) else str(photo)

"""The captioners as other programs call them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from noc.batch.jobs import BATCH_SIZE, Job
from noc.errors import NocError
from noc.images import ImageError, load_image
from noc.records import DEFAULT_SYSTEMS, THRESHOLD, Record, check_systems


class Captioner:
    """`weights` is a folder made by `noc train`, in place of the shipped one. `device` is where the backbone runs.

    A confidence model that was refitted under `NOC_HOME` is used unless `shipped_confidence` is set.
    """

    def __init__(
        self, weights: str | Path | None = None, *, device: str = "cpu", shipped_confidence: bool = False
    ) -> None:
        from noc.engine import Engine

        self._engine = Engine(Path(weights) if weights else None, device, shipped_confidence)
        self._engine.warm_up()

    def describe(
        self, photo: bytes | str | Path, systems: Sequence[str] = DEFAULT_SYSTEMS, *, threshold: float = THRESHOLD
    ) -> list[Record]:
        """One record a system, for a file or its bytes. Raises `ImageError` if it is no readable picture."""
        image = "" if isinstance(photo, bytes) else str(photo)
        return self._engine.records(image, load_image(photo), systems, threshold)

    def describe_many(
        self,
        photos: Iterable[bytes | str | Path],
        systems: Sequence[str] = DEFAULT_SYSTEMS,
        *,
        threshold: float = THRESHOLD,
        batch_size: int = BATCH_SIZE,
    ) -> Iterator[list[Record] | ImageError]:
        """What `describe` gives for each photo, in order and as it is ready; an `ImageError` is yielded, not raised."""
        from noc.batch.local import outcomes

        check_systems(systems)
        if isinstance(photos, bytes | str | Path):
            raise NocError("describe_many takes a list of photos; for one photo, call describe")
        jobs = (
            Job("", photo, tuple(systems)) if isinstance(photo, bytes) else Job(str(photo), str(photo), tuple(systems))
            for photo in photos
        )
        return (outcome for _, outcome in outcomes(self._engine, jobs, threshold, batch_size))

    def score(self, photo: bytes | str | Path, caption: str) -> float:
        """The confidence in a caption, whoever wrote it."""
        return self._engine.confidences(load_image(photo), [caption])[0]

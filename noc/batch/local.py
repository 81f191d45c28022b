"""Captions a batch's jobs in this process. PyTorch is loaded with the first `LocalRunner`."""

from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

from noc.batch.jobs import Job, Models, Result, Setup
from noc.patches import import_torch
from noc.startup import loading

if TYPE_CHECKING:
    from noc.captioner import Captioner


class LocalRunner:
    """A captioner in this process, which may itself be a worker."""

    def __init__(self, setup: Setup) -> None:
        with loading():
            import_torch()
            from noc.captioner import Captioner
            from noc.perception.ocr import ocr_version

            self._setup, self._ocr = setup, ocr_version()
            self._captioner = Captioner(
                setup.weights, device=setup.device, shipped_confidence=setup.shipped_confidence, preload=False
            )
        self._is_loaded = False

    def models(self) -> Models:
        from noc.batch.settings import model_settings

        captioner = self._captioner
        with loading():
            captioner.load()
        self._is_loaded = True
        details = {"precision": captioner.weights.backbone.precision, "text reading": self._ocr or "off"}
        return Models(captioner.version, captioner.signature(), model_settings(captioner) | details)

    def results(self, jobs: Iterable[Job]) -> Generator[Result, None, None]:
        with closing(results(self._captioner, jobs, self._setup.threshold, self._setup.batch_size)) as found:
            if not self._is_loaded:
                with loading():  # The first photo still makes some tables.
                    self._captioner.load()
                    first = list(islice(found, 1))
                self._is_loaded = True
                yield from first
            yield from found


def results(
    captioner: "Captioner", jobs: Iterable[Job], threshold: float, batch_size: int
) -> Generator[Result, None, None]:
    return (Result.of(image, outcome) for image, outcome in captioner.describe_jobs(jobs, threshold, batch_size))

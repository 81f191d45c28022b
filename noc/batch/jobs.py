"""What is asked about one photo, what comes back, and the protocol of what gets from one to the other."""

import json
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from noc.files.images import ImageError
from noc.records import Failure, Record


class Job(NamedTuple):
    """One photo of a batch, and the systems that are to caption it."""

    image: str
    """The name that the records carry."""
    source: bytes | str
    """The photo's bytes or its path."""
    systems: tuple[str, ...]


class Result(NamedTuple):
    """The output for one photo of a batch."""

    lines: str
    """A photo's records, or its error, as JSON Lines."""
    failed: bool
    """Whether it cannot be read, or any system gave no caption."""

    @classmethod
    def of(cls, image: str, outcome: list[Record | Failure] | ImageError) -> "Result":
        if isinstance(outcome, ImageError):
            return cls(json.dumps({"image": image, "error": str(outcome)}) + "\n", failed=True)
        lines = "".join(json.dumps(record.model_dump(exclude_none=True)) + "\n" for record in outcome)
        return cls(lines, failed=any(isinstance(record, Failure) for record in outcome))


class Setup(NamedTuple):
    """The options from which any process loads a run's captioner."""

    weights: Path | None
    device: str
    shipped_confidence: bool
    threshold: float
    batch_size: int


class Models(NamedTuple):
    """What decides the records of a loaded captioner, besides the photo and the threshold."""

    version: str
    """How a record's `model` ends."""
    signature: str
    """Of the weights, the confidence model and the gallery."""
    details: dict[str, str]
    """All else, under the name by which the user is told of a change."""


class Runner(Protocol):
    """Where a run's photos are captioned: in this process, in worker processes, or on Ray."""

    def models(self) -> Models:
        """It also tries them, so that a fault shows before the output file is touched."""

    def results(self, jobs: Sequence[Job]) -> Generator[Result, None, None]:
        """In the order of `jobs`."""

"""Captions many photos in this process, decoding the next batch while the engine works on the present one."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from PIL import Image

from noc.batch.jobs import BATCH_SIZE, Job, Result
from noc.engine import Engine
from noc.errors import NocError
from noc.images import ImageError, load_image
from noc.records import Record
from noc.vision.int8 import threads

MOST_DECODERS = 4
"""Each may hold a photo at its full size."""


def outcomes(
    engine: Engine, jobs: Iterable[Job], threshold: float, batch_size: int = BATCH_SIZE
) -> Iterator[tuple[Job, list[Record] | ImageError]]:
    """In the order of `jobs`, which is read at most two batches ahead."""
    if batch_size < 1:
        raise NocError(f"the batch size must be at least 1, not {batch_size}")
    for batch in _decoded(iter(jobs), batch_size):
        features = iter(engine.features([picture for _, picture in batch if not isinstance(picture, ImageError)]))
        for job, picture in batch:
            if isinstance(picture, ImageError):
                yield job, picture
            else:
                yield job, engine.records(job.image, picture, job.systems, threshold, features=next(features))


def results(
    engine: Engine, jobs: Iterable[Job], threshold: float, batch_size: int = BATCH_SIZE
) -> Generator[Result, None, None]:
    return (Result.of(job.image, outcome) for job, outcome in outcomes(engine, jobs, threshold, batch_size))


def _decoded(jobs: Iterator[Job], size: int) -> Iterator[list[tuple[Job, Image.Image | ImageError]]]:
    with ThreadPoolExecutor(min(MOST_DECODERS, threads())) as pool:
        ahead = pool.map(_decode, islice(jobs, size))
        while batch := list(ahead):
            ahead = pool.map(_decode, islice(jobs, size))
            yield batch


def _decode(job: Job) -> tuple[Job, Image.Image | ImageError]:
    try:
        return job, load_image(job.source)
    except ImageError as error:
        return job, type(error)(str(error))  # The original's traceback holds the file's bytes.

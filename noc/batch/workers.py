"""Captions a folder on every core. Much of a caption holds the GIL, so each core gets a process of one thread.

The calling process loads no model: it hands out photos and writes what comes back.
"""

import os
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial

from noc.batch.jobs import Job, Models, Result, Runner, Setup
from noc.batch.local import LocalRunner
from noc.batch.pool import Task, WorkerPool
from noc.patches import import_torch
from noc.progress import lock_bars_within_this_process
from noc.startup import loading
from noc.systems.registry import SYSTEMS

PHOTOS_PER_WORKER = 10
"""With fewer, a worker does not make up for its start."""


@contextmanager
def on_this_machine(
    setup: Setup, jobs: Sequence[Job], workers: int | None, resumes: bool, report: Callable[[str], None]
) -> Iterator[Runner]:
    """`workers` processes, or as many as pay; for one, this process. A run that `resumes` may have few `jobs` left."""
    size = min(workers, len(jobs)) if workers else default_workers(setup.device, jobs)
    if size > 1:
        with closing(WorkerPool(_prepare, report)) as pool:
            pool.grow(1 if resumes else size)
            # A worker is asked, since it takes PyTorch to tell.
            (has_gpu,) = pool.run([Task("starting", partial(_has_gpu, setup.device))])
            if workers or not has_gpu:
                yield _PoolRunner(pool, size, setup, has_gpu, 1 if workers else PHOTOS_PER_WORKER)
                return
    yield LocalRunner(setup)


def default_workers(device: str, jobs: Sequence[Job]) -> int:
    """A GPU or an outside model would hold a copy for each worker, and an outside server be asked by all at once."""
    worthwhile = len(jobs) // PHOTOS_PER_WORKER
    if worthwhile < 2 or device == "cuda" or any(system not in SYSTEMS for system in jobs[0].systems):
        return 1
    from noc.batch.capacity import room_for_workers

    return min(worthwhile, room_for_workers())


class _PoolRunner:
    """Up to `size` workers, each of which must have `least` photos to caption."""

    def __init__(self, pool: WorkerPool, size: int, setup: Setup, has_gpu: bool, least: int) -> None:
        self._pool, self._size, self._setup, self._least = pool, size, setup, least
        self._step = setup.batch_size if has_gpu else 1  # A CPU gains nothing from a batch.

    def models(self) -> Models:
        # One task for each worker, so that they load side by side.
        tasks = [Task("loading the models", partial(_models, self._setup)) for _ in range(len(self._pool))]
        models, *_ = self._pool.run(tasks)
        return models

    def results(self, jobs: Sequence[Job]) -> Generator[Result, None, None]:
        self._pool.grow(min(self._size, len(jobs) // self._least))
        batches = (jobs[start : start + self._step] for start in range(0, len(jobs), self._step))
        tasks = (Task(f"captioning {batch[0].image}", partial(_results, self._setup, batch)) for batch in batches)
        for results in self._pool.run(tasks):
            yield from results


def _prepare() -> None:
    from threadpoolctl import threadpool_limits

    os.environ["OMP_NUM_THREADS"] = "1"  # For the libraries that are yet to load.
    threadpool_limits(1)
    warnings.filterwarnings("ignore", module=r"PIL\.")  # As the command does.
    lock_bars_within_this_process()
    with loading():
        import_torch()
        import torch

    torch.set_num_threads(1)  # It would follow MKL_NUM_THREADS first.


def _has_gpu(device: str) -> bool:
    from noc.backbones.base import choose_device

    return choose_device(device).type == "cuda"


_runner = cache(LocalRunner)


def _models(setup: Setup) -> Models:
    return _runner(setup).models()


def _results(setup: Setup, jobs: Sequence[Job]) -> list[Result]:
    return list(_runner(setup).results(jobs))

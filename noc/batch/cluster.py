"""Captions on Ray Data. Workers read the photos and caption them; the caller alone writes the output."""

import json
import logging
import os
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, Queue
from typing import Any

from noc.batch.jobs import Job, Models, Result, Setup
from noc.batch.local import LocalRunner
from noc.errors import NocError
from noc.patches import ray_without_api_server

LOCAL = "local"
LOCAL_OBJECT_STORE_BYTES = 200_000_000
BATCHES_PER_BLOCK = 2
"""A block's records arrive together, so an interruption loses about this many batches for each worker."""
ATTEMPTS = 3
"""How many pools in a row may lose a worker before they give one record."""
CHECK_SECONDS = 5
GO_ON = "What is written stays; run the command again to go on"


def require_ray() -> None:
    if not (find_spec("ray") and find_spec("pyarrow")):
        raise NocError('--ray needs an extra: run pip install ".[ray]" in the checkout')


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster at `address`, or start a private one on loopback for `LOCAL`."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # Or a thread that calls Ray just after an interruption would start an instance of its own, with the API server.
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
    if address == LOCAL:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # On any system, this keeps Ray to loopback.
    import ray

    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    with redirect_stdout(sys.stderr):  # Standard output may be where the records go.
        if address == LOCAL:
            with ray_without_api_server():
                try:
                    ray.init(LOCAL, include_dashboard=False, object_store_memory=LOCAL_OBJECT_STORE_BYTES, **quiet)
                except Exception as error:  # On a busy machine, its time-out is a plain exception.
                    raise NocError(f"Ray did not start; try again, or leave out --ray ({error})") from error
        else:
            try:
                ray.init(address, **quiet)
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise NocError(f"cannot join a Ray cluster at {address!r} ({error})") from error
    try:
        yield
    finally:
        ray.shutdown()


class RayRunner:
    """A pool of Ray actors. When a worker or a node is lost, a new pool goes on from the first unwritten photo."""

    def __init__(self, address: str, setup: Setup, workers: int | None, report: Callable[[str], None]) -> None:
        from noc.backbones.base import check_device

        check_device(setup.device)
        self._address, self._workers, self._report = address, workers, report
        self._setup = setup._replace(weights=setup.weights and setup.weights.absolute())
        # Loaded here first, so that a fault shows here and this machine's workers find the backbone converted.
        self._models = LocalRunner(setup._replace(device="cpu")).models()
        if setup.device == "cuda":
            self._models.details["precision"] = "fp32"

    def models(self) -> Models:
        return self._models

    def results(self, jobs: Sequence[Job]) -> Generator[Result, None, None]:
        """The sources of `jobs` are paths that every node can read."""
        if not jobs:
            return
        with connected(self._address):
            yield from self._until_done(jobs)

    def _until_done(self, jobs: Sequence[Job]) -> Iterator[Result]:
        from ray.exceptions import NodeDiedError, ObjectLostError, OutOfMemoryError, RayActorError, RayError

        losses = RayActorError, NodeDiedError, ObjectLostError, OutOfMemoryError
        done = failures = 0
        while done < len(jobs):
            try:
                for result in self._on_new_pool(jobs[done:]):
                    done, failures = done + 1, 0
                    yield result
                return
            except losses as error:
                failures += 1
                if failures == ATTEMPTS:
                    raise NocError(
                        f"Ray lost a worker {ATTEMPTS} times in a row, at or soon after {jobs[done].image}. {GO_ON}, "
                        f"with fewer --workers if memory is short. The cause: {error}"
                    ) from error
                self._report(f"Ray lost a worker or a node. No record is lost; going on after {done} of {len(jobs)}.")
            except RayError as error:
                raise NocError(f"Ray stopped. {GO_ON}. The cause: {error}") from error

    def _on_new_pool(self, jobs: Sequence[Job]) -> Iterator[Result]:
        import ray.data

        def pool() -> tuple[int, int]:
            return _pool(ray.cluster_resources(), self._setup.device, self._workers)

        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        # Nothing replaces it for max_restarts yet, so the extra stops short of the release that removes it.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        blocks = -(-len(jobs) // (BATCHES_PER_BLOCK * self._setup.batch_size))
        gpus, size = pool()
        # JSON, because Arrow refuses a file name that is not UTF-8.
        rows = [{"job": json.dumps(job._replace(source=str(Path(job.image).absolute())))} for job in jobs]
        dataset = ray.data.from_items(rows, override_num_blocks=blocks).map_batches(
            RayWorker,
            fn_constructor_args=(self._setup._replace(device="cuda" if gpus else "cpu"), self._models),
            batch_size=None,
            compute=ray.data.ActorPoolStrategy(size=min(size, blocks)),
            num_cpus=1,
            num_gpus=gpus,
            max_restarts=0,  # Ray would keep a dead actor's blocks until it restarts, which without its node is never.
        )
        for batch in _watched(dataset.iter_batches(batch_size=None, prefetch_batches=0), pool):
            for lines, failed, fault in zip(batch["lines"], batch["failed"], batch["fault"], strict=True):
                if fault:
                    raise NocError(f"on a Ray worker: {fault}")
                yield Result(str(lines), bool(failed))


def _watched(batches: Iterable[dict[str, Any]], check: Callable[[], object]) -> Iterator[dict[str, Any]]:
    """The same batches and errors. While none comes, `check` is called, so that it can end the wait by raising."""
    arrived: Queue[Any] = Queue(1)

    def read() -> None:
        try:
            for batch in batches:
                arrived.put(batch)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = arrived.get(timeout=CHECK_SECONDS)
        except Empty:
            check()
            continue
        if isinstance(item, Exception):
            raise item
        if item is None:
            return
        yield item


def _pool(resources: dict[str, float], device: str, workers: int | None) -> tuple[int, int]:
    """How many GPUs a worker gets, and how many workers there are. Ray would wait for ever for more than it has."""
    cores, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    if device == "cuda" and not gpus:
        raise NocError("the Ray cluster has no GPU; use --device cpu")
    each = int(device != "cpu" and gpus > 0)
    if not (room := min(cores, gpus) if each else cores):
        raise NocError("the Ray cluster has no core for a worker; start its worker nodes, and run the command again")
    return each, min(room, workers or room)


class RayWorker:
    """The Ray actor that captions a block of jobs.

    A fault is sent back as a row, since Ray would retry an exception and then hide its message.
    """

    def __init__(self, setup: Setup, callers: Models) -> None:
        self._setup, self._callers = setup, callers

    def __call__(self, block: dict[str, Any]) -> dict[str, list]:
        jobs = [Job(image, source, tuple(systems)) for image, source, systems in map(json.loads, block["job"])]
        try:
            lines, failed = zip(*self._runner.results(jobs), strict=True)
        except NocError as error:
            return {"lines": [""], "failed": [True], "fault": [str(error)]}
        return {"lines": list(lines), "failed": list(failed), "fault": [""] * len(jobs)}

    @cached_property
    def _runner(self) -> LocalRunner:
        wanted = self._callers.details
        os.environ["NOC_PRECISION"] = wanted["precision"]
        os.environ["NOC_OCR"] = "off" if wanted["text reading"] == "off" else "auto"
        runner = LocalRunner(self._setup)
        own = runner.models()
        # A GPU runs fp32, whatever the caller's precision.
        other = [name for name, value in own.details.items() if value != wanted.get(name) and name != "precision"]
        if own.signature != self._callers.signature:
            other.append("weights, gallery or confidence model")
        if other:
            raise NocError(
                f"its models differ from this machine's ({'; '.join(other)}); give every node the same release and "
                "extras, NOC_HOME and NOC_BACKBONE"
            )
        return runner

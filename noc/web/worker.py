"""The captioner in a process of its own, at a lower priority.

In the server's process it would hold the GIL that raters' answers need, and a photo that exhausted the memory would end
their study.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from noc.errors import NocError
from noc.patches import import_torch
from noc.startup import loading

if TYPE_CHECKING:
    from noc.captioner import Captioner

NICENESS = 5

logger = logging.getLogger(__name__)
_starting = threading.Lock()

Result = TypeVar("Result")
Job = Callable[["Captioner"], Result]
"""It must pickle, and so must its result."""


class CaptionerError(NocError):
    """The captioner failed for a reason that is not the caller's, which the log gives."""

    def __init__(self) -> None:
        super().__init__("the captioner stopped unexpectedly; try again in a few seconds")


@dataclass(frozen=True)
class CaptionerOptions:
    """The arguments of a `Captioner`, which can be sent to the process that loads it."""

    weights: Path | None
    device: str
    shipped_confidence: bool

    def load(self) -> "Captioner":
        import_torch()
        from noc.captioner import Captioner

        return Captioner(self.weights, device=self.device, shipped_confidence=self.shipped_confidence)


class CaptionerWorker:
    """A child process that runs jobs on what `load` gives, a captioner or an outside model, for one thread at a time.

    It starts loading at once, and the future `ready` is done when it has loaded.
    """

    def __init__(self, load: Callable[[], Any], niceness: int = NICENESS) -> None:
        self._setup = load, niceness
        self._start()

    def run(self, job: Job[Result]) -> Result:
        """If the process dies, the job in hand raises `CaptionerError`, and the next one gets a new process."""
        try:
            future = self._pool.submit(_run, job)
        except BrokenProcessPool:
            self._start()
            future = self._pool.submit(_run, job)
        try:
            return future.result()
        except NocError:
            raise
        except Exception as error:
            logger.exception("The captioner failed")
            raise CaptionerError from error

    def close(self) -> None:
        for process in self._processes:
            process.kill()  # It may be in the middle of a download, which the next start resumes.
        self._pool.shutdown()

    def _start(self) -> None:
        with _starting:  # Or one worker could take another's process for its own.
            others = set(multiprocessing.active_children())
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, self._setup)
            self.ready: Future[bool] = self._pool.submit(_run, bool)
            self._processes = set(multiprocessing.active_children()) - others


_captioner: Callable[[], "Captioner"]


def _prepare(load: Callable[[], Any], niceness: int) -> None:
    global _captioner

    @cache
    def _captioner() -> "Captioner":
        with loading():
            from noc.progress import lock_bars_within_this_process  # Or tqdm would delay the start of this process.

            lock_bars_within_this_process()
            captioner = load()
        _lower_priority(niceness)
        return captioner

    # Read as PyTorch loads. Its threads would spin while one of them is pre-empted, and a caption take seconds.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # A terminal and systemd signal every process, but the server still has captions to finish.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_server, daemon=True).start()


def _run(job: Job[Result]) -> Result:
    return job(_captioner())


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)


def _lower_priority(steps: int) -> None:
    """Linux keeps a priority for each thread, and the captioner's pools have started theirs by now."""
    if hasattr(os, "nice"):
        niceness = os.nice(steps)
        for thread in Path("/proc/self/task").glob("*"):
            with suppress(OSError):  # The thread has ended.
                os.setpriority(os.PRIO_PROCESS, int(thread.name), niceness)

"""Analysts' work, in child processes of a lower priority.

In the server's process it would hold the GIL that raters' answers need, and a file that exhausted the memory would end
their study.
"""

import multiprocessing
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL
from threadpoolctl import threadpool_limits

from db.engine import Database
from human_eval.errors import HumanEvalError
from human_eval.storage.failures import describe_failure, is_disk_full
from human_eval.storage.scratch import scratch_folder, sweep

NICENESS = 5
_CHUNK = 2**20
_GIVEN_UP = "The server had to give this up, most likely for lack of memory. Raters are not affected."

Result = TypeVar("Result")
Job = Callable[[Database], Result]
"""It must pickle, and so must its result."""

# A fork server imports the libraries once, and then starts a process in milliseconds. Only on Linux is that safe.
_context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
# The analysis imports statsmodels and SciPy's parts at first use, which every job would otherwise pay for.
_context.set_forkserver_preload(
    ["human_eval.web.admin.pages", "scipy.stats", "statsmodels.stats.multitest", "statsmodels.stats.proportion"]
)


class OpenFile:
    """A file that outlives its folder, for any number of readers at once. Its space is freed with this object."""

    def __init__(self, path: Path) -> None:
        self.size = path.stat().st_size
        # Windows needs these flags to read bytes as they are, and to delete a file that is open.
        self._descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_TEMPORARY", 0))
        self._position = threading.Lock()  # It also has no `pread`.
        weakref.finalize(self, os.close, self._descriptor)

    def chunks(self) -> Iterator[bytes]:
        for start in range(0, self.size, _CHUNK):
            with self._position:
                os.lseek(self._descriptor, start, os.SEEK_SET)
                chunk = os.read(self._descriptor, _CHUNK)
            yield chunk


class Worker:
    """A queue of jobs that run one at a time. Each has a new process, which gives its memory back when it ends."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._queue = ThreadPoolExecutor(1, thread_name_prefix="analysts")
        # A child ends when this pipe closes, as it also does if the server is killed.
        self._child_end, self._server_end = _context.Pipe(duplex=False)

    def submit(self, job: Job[Result]) -> Future[Result]:
        """The future can be cancelled until the job starts."""
        return self._queue.submit(self._run, job)

    def submit_file(self, job: Callable[[Path, Database], Path]) -> Future[OpenFile]:
        """Run a job that makes a file in a scratch folder, which is removed however the job ends."""

        def run() -> OpenFile:
            with scratch_folder(self._database.home, "download") as scratch:
                return OpenFile(self._run(partial(job, scratch)))

        return self._queue.submit(run)

    def close(self) -> None:
        """End the job in hand, and drop the rest."""
        self._server_end.close()
        self._queue.shutdown(cancel_futures=True)

    def _run(self, job: Job[Result]) -> Result:
        with ProcessPoolExecutor(1, _context, _prepare, (self._child_end,)) as pool:
            try:
                return pool.submit(_with_database, job, self._database.engine.url, self._database.home).result()
            except (BrokenProcessPool, BrokenPipeError, EOFError):  # The child died, or the fork server did.
                sweep(self._database.home)
                raise HumanEvalError(_GIVEN_UP, 503) from None


def _prepare(server: Connection) -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    with suppress(OSError):  # When memory runs out, Linux should end this process and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    threadpool_limits(1)
    # A terminal and systemd signal every process, but the server first lets the requests in flight finish.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_exit_on_close, args=[server], daemon=True).start()


def _exit_on_close(server: Connection) -> None:
    wait([server])
    os._exit(1)


def _with_database(job: Job[Result], url: URL, home: Path) -> Result:
    try:
        with closing(Database(url, home)) as database:
            return job(database)
    except MemoryError:
        raise HumanEvalError(_GIVEN_UP, 503) from None
    except Exception as error:
        if is_disk_full(error, home):  # Only here can that be told: an error's causes do not pickle.
            raise HumanEvalError(describe_failure(error, home), 503) from None
        raise

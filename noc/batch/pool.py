"""Worker processes that run tasks, give the results in order, and end with their caller.

`ProcessPoolExecutor` gives up all its workers when one dies, and does not say which task that one held.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any

from noc.errors import NocError

TASKS_AHEAD = 32
"""For each worker: how far the others go on past a slow task. Their results wait in memory."""


@dataclass
class Task:
    """A call that can be pickled, and what has become of it."""

    doing: str
    """For messages, as in "captioning a.jpg"."""
    call: Callable[[], Any]
    result: Any = None
    is_done: bool = False
    deaths: int = 0


class WorkerPool:
    """Each worker calls `prepare` first. One that dies is not replaced, since the likely cause is a lack of memory."""

    def __init__(self, prepare: Callable[[], object], report: Callable[[str], None]) -> None:
        self._prepare, self._report = prepare, report
        self._started = 0
        self._workers: dict[Any, multiprocessing.process.BaseProcess] = {}
        """By our end of their pipes."""

    def __len__(self) -> int:
        return len(self._workers)

    def grow(self, size: int) -> None:
        """Start workers until `size` have been started."""
        context = multiprocessing.get_context("spawn")  # A fork would inherit locks that other threads hold.
        while self._started < size:
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, self._prepare), daemon=True)
            # Inherited, so that a Ctrl-C during a worker's imports is the caller's alone.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                process.start()
                self._workers[ours] = process
            finally:
                signal.signal(signal.SIGINT, handler)
            theirs.close()
            self._started += 1

    def run(self, tasks: Iterable[Task]) -> Generator[Any, None, None]:
        """Their results, in order. Once it has raised an error or been left unfinished, close the pool."""
        tasks = iter(tasks)
        unreturned: deque[Task] = deque()
        unsent: deque[Task] = deque()
        busy: dict[Any, Task] = {}
        while True:
            new = list(islice(tasks, max(0, TASKS_AHEAD * len(self) - len(unreturned))))
            unreturned += new
            unsent += new
            for pipe in self._workers:
                if unsent and pipe not in busy:
                    busy[pipe] = unsent.popleft()
                    with suppress(OSError):  # It has died, as reading will show.
                        pipe.send(busy[pipe].call)
            if not unreturned:
                return
            # Workers come first, so that none waits for the caller to write a backlog of results.
            for pipe in wait(list(busy), 0 if unreturned[0].is_done else None):
                if not self._receive(pipe, task := busy.pop(pipe)):
                    unsent.appendleft(task)
                break
            else:
                yield unreturned.popleft().result

    def close(self) -> None:
        for process in self._workers.values():
            process.kill()  # Workers write nothing but the cache, whose drafts the next run resumes.
        while self._workers:
            pipe, process = self._workers.popitem()
            process.join()
            pipe.close()

    def _receive(self, pipe: Any, task: Task) -> bool:
        """False if the worker has died, and another is to take its task."""
        try:
            task.result, fault = pipe.recv()
        except (EOFError, OSError):
            self._bury(pipe, task)
            return False
        if fault is not None:
            raise NocError(fault)
        task.is_done = True
        return True

    def _bury(self, pipe: Any, task: Task) -> None:
        process = self._workers.pop(pipe)
        process.join()
        pipe.close()
        task.deaths += 1
        how = "was killed, perhaps for lack of memory," if process.exitcode == -9 else "crashed"
        if task.deaths > 1 or not self._workers:
            which = "a second" if task.deaths > 1 else "the last"
            raise NocError(
                f"{which} worker {how} while {task.doing}. What is written stays; "
                "run the command again to go on, with fewer --workers or without that photo"
            )
        self._report(f"A worker {how} while {task.doing}. Nothing is lost; going on with {len(self)}.")


def _serve(pipe: Connection, prepare: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows does not inherit it.
    threading.Thread(target=_end_with_the_caller, daemon=True).start()
    prepare()
    with suppress(EOFError, ConnectionError):  # The caller has gone.
        while True:
            pipe.send(_attempt(pipe.recv()))


def _attempt(call: Callable[[], Any]) -> tuple[Any, str | None]:
    try:
        return call(), None
    except (NocError, OSError) as error:
        return None, str(error)


def _end_with_the_caller() -> None:
    if caller := multiprocessing.parent_process():
        caller.join()
        os._exit(0)

"""The one thread that decodes and captions for every route, and the short queue in front of it."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from noc.errors import NocError

PLACES = 16
RETRY_SECONDS = 2

_Result = TypeVar("_Result")


class BusyError(NocError):
    def __init__(self) -> None:
        super().__init__("the server is busy with other photos; try again in a few seconds")


class CaptionQueue:
    """A waiting photo is an undecoded file and holds no thread, so a crowd costs raters neither memory nor workers."""

    def __init__(self, places: int = PLACES) -> None:
        self._places = threading.BoundedSemaphore(places)
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="captions")

    def check(self) -> None:
        """Raise `BusyError` if the queue is full now, which spares reading an upload that would be turned away."""
        self._take_place()
        self._places.release()

    async def run(self, job: Callable[[], _Result]) -> _Result:
        """The job's result when its turn has come, or `BusyError` at once."""
        self._take_place()
        future = self._worker.submit(job)
        future.add_done_callback(lambda _: self._places.release())
        return await asyncio.wrap_future(future)

    def _take_place(self) -> None:
        if not self._places.acquire(blocking=False):
            raise BusyError

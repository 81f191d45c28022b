"""Progress bars, on standard error."""

import threading
from collections.abc import Collection, Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def track(items: Collection[T], description: str) -> Iterable[T]:
    return track_stream(items, description, len(items))


def track_stream(items: Iterable[T], description: str, total: int, done: int = 0) -> Iterable[T]:
    """`done` of the `total` were finished earlier, and are not among `items`."""
    return tqdm(items, description, total, initial=done, disable=done == total, mininterval=1, dynamic_ncols=True)


def lock_bars_within_this_process() -> None:
    """For a worker that ends by being killed. A download's bar would make a semaphore, and Python warn of its leak."""
    tqdm.set_lock(threading.RLock())

"""Progress bars, on standard error."""

from collections.abc import Collection, Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def track(items: Collection[T], description: str) -> Iterable[T]:
    return tqdm(items, description, disable=not len(items), mininterval=1, dynamic_ncols=True)

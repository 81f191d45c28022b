"""What shortens a command's start and exit: a second core, and no garbage collection."""

import atexit
import ctypes
import gc
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """For a block that imports libraries or loads models, and so makes many objects that last and little garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # Together these move every object to the oldest generation, without a look at any.
        if was_enabled:
            gc.enable()


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Do `work` in a thread during the block, and raise its error afterwards. Ctrl-C waits for it, so keep it short."""
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(work)
        yield
        done.result()


def exit_quickly() -> None:
    """Have the exit leave the libraries' memory to the operating system. Python's own clean-up still runs."""
    atexit.register(_skip_destructors)


def _skip_destructors() -> None:
    gc.freeze()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "on_exit"):
        # PyTorch's C++ destructors take 0.3 s. The handler that was added last runs first, and is given the status.
        libc.on_exit(libc._exit, None)

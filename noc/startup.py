"""Keeps the garbage collector out of a command's start and exit, where it would take a fifth of the time."""

import atexit
import gc
from collections.abc import Iterator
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


def exit_quickly() -> None:
    """Have the interpreter's exit leave the libraries' objects to the operating system."""
    atexit.register(gc.freeze)

"""A private folder for visitors' uploads, which are deleted soon after use."""

import contextlib
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from noc.home import noc_home

KEEP_SECONDS = 300
SWEEP_SECONDS = 20


def sweep(root: Path) -> None:
    """Delete the files past their time, whichever server left them, and the folders that they were in."""
    oldest = time.time() - KEEP_SECONDS
    for path in sorted(root.glob("*/**/*"), reverse=True):
        with contextlib.suppress(OSError):  # Another server got there first, or the folder is in use again.
            if path.stat().st_mtime < oldest:
                path.rmdir() if path.is_dir() else path.unlink()


@contextlib.contextmanager
def private_uploads() -> Iterator[Path]:
    """Point Gradio at a new folder, sweep it while the server runs, and delete it afterwards."""
    root = noc_home() / "uploads"
    root.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=root))
    os.environ["GRADIO_TEMP_DIR"] = str(folder)
    stopped = threading.Event()

    def keep_sweeping() -> None:
        sweep(root)
        while not stopped.wait(SWEEP_SECONDS):
            sweep(root)

    threading.Thread(target=keep_sweeping, daemon=True).start()
    try:
        yield folder
    finally:
        stopped.set()
        shutil.rmtree(folder, ignore_errors=True)

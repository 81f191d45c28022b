"""Files that are slow to download or to convert. They hold nothing of the user's, so every `NOC_HOME` shares them."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_dir

from noc.errors import NocError


def cache_folder() -> Path:
    return Path(os.environ.get("NOC_CACHE") or user_cache_dir("novel-object-captioning")).expanduser()


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The cache's file of this name. If it is absent or damaged, one process has `make` write it to a draft.

    The draft of an interrupted attempt is still there, for `make` to go on with or to overwrite.
    """
    path = cache_folder() / name
    if _is_sound(path):
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not _is_sound(path):
                draft = Path(f"{path}.part")
                make(draft)
                _checksum_file(path).write_bytes(_checksum(draft))
                draft.replace(path)
    except OSError as error:
        raise NocError(f"cannot write {path} ({error}); free some space, or set NOC_CACHE to another folder") from error
    return path


def _is_sound(path: Path) -> bool:
    try:
        return _checksum_file(path).read_bytes() == _checksum(path)
    except OSError:
        return False


def _checksum_file(path: Path) -> Path:
    return Path(f"{path}.sha256")


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()

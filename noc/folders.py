"""Finds the pictures in the files and folders that a user names."""

from collections.abc import Iterable
from pathlib import Path

from noc.errors import NocError
from noc.images import SUFFIXES


def find_pictures(paths: Iterable[Path]) -> list[Path]:
    """Files as they are given, and what is under each folder, less hidden files such as macOS's `._` twins."""
    paths = list(paths)
    pictures: list[Path] = []
    for path in paths:
        if not path.is_dir():
            pictures.append(path)
            continue
        pictures += sorted(
            found
            for found in path.rglob("*")
            if found.suffix.lower() in SUFFIXES
            and not found.is_dir()
            and not any(part.startswith(".") for part in found.relative_to(path).parts)
        )
    if paths and not pictures:
        raise NocError(f"there is no picture in {', '.join(map(str, paths))}")
    return list(dict.fromkeys(pictures))

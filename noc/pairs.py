"""Reads the JSON Lines of images and captions that `noc score` takes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noc.errors import NocError

LONGEST_CAPTION = 2000


@dataclass(frozen=True)
class Pair:
    fields: dict[str, Any]
    """The line as it came, to be written back."""
    picture: Path
    caption: str | None
    """None on a line where `noc caption` reported an error."""


def read_pairs(path: Path) -> list[Pair]:
    """A relative image path is taken from the file's folder, else from the working folder."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise NocError(f"{path} is not UTF-8 text; save it as UTF-8 ({error})") from None
    return [_pair(line, path, number) for number, line in enumerate(lines, start=1) if line.strip()]


def _pair(line: str, path: Path, number: int) -> Pair:
    where = f"{path}, line {number}"
    try:
        fields = json.loads(line)
    except json.JSONDecodeError as error:
        raise NocError(f"{where}: not one JSON object a line ({error.msg})") from None
    named = {key.strip().lower(): value for key, value in fields.items()} if isinstance(fields, dict) else {}
    image, caption = named.get("image"), named.get("caption")
    if not isinstance(image, str) or not (isinstance(caption, str) or (caption is None and "error" in named)):
        raise NocError(f'{where}: a line needs "image" and "caption", both text')
    if len(caption or "") > LONGEST_CAPTION or "\0" in image:
        raise NocError(f"{where}: a caption is at most {LONGEST_CAPTION} characters, and a path holds no NUL")
    beside = path.parent / image.strip()
    return Pair(fields, beside if beside.exists() else Path(image.strip()), caption)

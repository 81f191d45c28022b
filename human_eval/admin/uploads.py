"""Lay out a browser's uploads as the files that creating a study expects."""

import json
import os
import re
import shutil
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from starlette.datastructures import UploadFile

from human_eval.captions import refuse
from human_eval.errors import HumanEvalError
from human_eval.tabular import read_table

_OBJECT_COLUMNS = ("object", "meaning", "synonyms")
_CAPTION_COLUMNS = ("confidence", "backed_off", "generated_caption", "dataset", "error", *_OBJECT_COLUMNS)


def save(upload: UploadFile, folder: Path) -> Path:
    """Keep a file under its own name, which messages quote and whose ending gives its format."""
    return _write(upload, folder / (_parts(upload.filename or "") or ["upload"])[-1])


def save_table(upload: UploadFile, folder: Path, required: Sequence[str]) -> Path:
    """Keep a captions file or an objects table. A path that leads out of the upload loses its leading part."""
    path = save(upload, folder)
    optional = [column for column in _CAPTION_COLUMNS if column not in required]
    rows = list(read_table(path, required, optional, verbatim=("caption", "generated_caption")))
    if all(_stays_inside(row.values["image"]) for row in rows):
        return path
    lines = [""] * rows[-1].line  # Each row keeps its line, for messages.
    for row in rows:
        lines[row.line - 1] = json.dumps(row.values | {"image": "/".join(_parts(row.values["image"]))})
    rewritten = path if path.suffix.lower() in (".jsonl", ".csv", ".tsv") else path.with_name(f"{path.name}.jsonl")
    rewritten.write_text("\n".join(lines), encoding="utf-8")
    return rewritten


def place_photos(photos: Sequence[UploadFile], captions: Path) -> None:
    """Put each photo where the captions look for it. A browser sends only the end of a file's path.

    An image without a photo is left for the study's own checks to report.
    """
    by_name: dict[str, list[tuple[list[str], UploadFile]]] = defaultdict(list)
    for photo in photos:
        if parts := _parts(photo.filename or ""):
            by_name[parts[-1]].append((parts, photo))
    images = {tuple(_parts(row.values["image"])): row for row in read_table(captions, ["image"]) if row.values["image"]}
    used: dict[int, str] = {}
    problems = []
    for wanted, row in images.items():
        candidates = by_name[wanted[-1]] if wanted else []
        fits = [len(os.path.commonprefix([parts[::-1], list(wanted[::-1])])) for parts, _ in candidates]  # noqa: RUF071
        if not fits:
            continue
        image, (_, photo) = row.values["image"], candidates[fits.index(max(fits))]
        if fits.count(max(fits)) > 1:
            problems.append(str(row.error(f"{image} could be any of several photos named {wanted[-1]}")))
        elif (other := used.setdefault(id(photo), image)) != image:
            cause = f"one photo named {wanted[-1]} would be both {other} and {image}; upload their folder instead"
            problems.append(str(row.error(cause)))
        else:
            _write(photo, captions.parent.joinpath(*wanted))
    refuse(problems)


def _parts(path: str) -> list[str]:
    parts = re.split(r"[/\\]", re.sub(r"^[A-Za-z]:|\0", "", unicodedata.normalize("NFC", path)))
    return [part for part in parts if part not in ("", ".", "..")]


def _stays_inside(image: str) -> bool:
    return not re.search(r"^([/\\]|[A-Za-z]:)|(^|[/\\])\.\.([/\\]|$)", image)


def _write(upload: UploadFile, path: Path) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            shutil.copyfileobj(upload.file, file)
    except OSError as error:
        raise HumanEvalError(f"The upload {path.name} cannot be stored: {error.strerror}.") from error
    return path

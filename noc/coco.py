"""Caption files in COCO's annotation format, plain or gzipped."""

import gzip
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ValidationError

from noc.errors import NocError


class _Image(BaseModel):
    id: int | str
    file_name: str = ""


class _Annotation(BaseModel):
    image_id: int | str
    caption: str


class _File(BaseModel):
    images: list[_Image] = []
    annotations: list[_Annotation]


def open_text(path: Path) -> IO[str]:
    return gzip.open(path, "rt", encoding="utf-8-sig") if path.suffix == ".gz" else path.open(encoding="utf-8-sig")


def read_captions(path: Path) -> dict[str, list[str]]:
    """Each picture's captions by its file name, or by its id in a file that lists no pictures."""
    try:
        with open_text(path) as file:
            content = _File.model_validate_json(file.read())
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise NocError(f"{path} is not in COCO's caption format: {place}: {first['msg']}") from None
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise NocError(f"cannot read {path} as UTF-8 JSON: {error}") from error
    names = {image.id: image.file_name for image in content.images}
    captions: dict[str, list[str]] = {}
    for annotation in content.annotations:
        captions.setdefault(names.get(annotation.image_id) or str(annotation.image_id), []).append(annotation.caption)
    if not captions:
        raise NocError(f"{path} holds no captions")
    return captions

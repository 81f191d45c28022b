"""What the API and the demo ask of the engine's process, which imports no web framework."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from noc.errors import NocError
from noc.gallery.store import Entry
from noc.images import load_image
from noc.records import Record

if TYPE_CHECKING:
    from noc.engine import Engine


@dataclass(frozen=True)
class Caption:
    photo: bytes | Path
    systems: Sequence[str]
    threshold: float
    lessons: Sequence[Entry] = ()
    name: str = ""

    def __call__(self, engine: "Engine") -> list[Record]:
        return engine.records(self.name, load_image(self.photo), self.systems, self.threshold, self.lessons)


@dataclass(frozen=True)
class CaptionWithPreview:
    """Also writes, under `folder`, a copy that every browser can show, even if a system fails."""

    caption: Caption
    folder: Path

    def __call__(self, engine: "Engine") -> tuple[Path, list[Record] | NocError]:
        job = self.caption
        picture, preview = load_image(job.photo), Path(tempfile.mkdtemp(dir=self.folder), "photo.png")
        # Lossless, since later captions are made from it. The default level would take longer than the captions.
        picture.save(preview, compress_level=1)
        try:
            return preview, engine.records(job.name, picture, job.systems, job.threshold, job.lessons)
        except NocError as error:
            return preview, error


@dataclass(frozen=True)
class Teach:
    name: str
    meaning: str
    photos: Sequence[Path]

    def __call__(self, engine: "Engine") -> Entry:
        return engine.lesson(self.name, self.meaning, self.photos)

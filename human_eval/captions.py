"""Read and check a study's captions file and objects table."""

import os
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from human_eval.errors import HumanEvalError
from human_eval.settings import MAX_CAPTION
from human_eval.tabular import Row, read_table
from human_eval.tasks import RESERVED_SYSTEM_NAMES, uniform

PROBLEMS_SHOWN = 20
_OBJECT_COLUMNS = ("object", "meaning", "synonyms")


@dataclass(frozen=True)
class Caption:
    system: str
    caption: str
    confidence: float | None = None
    backed_off: bool | None = None
    generated_caption: str | None = None


@dataclass
class Picture:
    """An image with its captions by system. `origin` says where the user wrote of it, for messages."""

    image: str
    path: Path
    origin: str
    captions: dict[str, Caption] = field(default_factory=dict)
    dataset: str | None = None
    object: str | None = None
    meaning: str | None = None
    synonyms: str | None = None


def refuse(problems: Sequence[str]) -> None:
    """Raise one error for all the problems, so that the user can mend them in one go."""
    if len(problems) == 1:
        raise HumanEvalError(problems[0])
    if problems:
        more = [f"... and {len(problems) - PROBLEMS_SHOWN:,} more"] if len(problems) > PROBLEMS_SHOWN else []
        raise HumanEvalError("\n".join([f"{len(problems):,} problems:", *problems[:PROBLEMS_SHOWN], *more]))


def read_captions(
    path: Path, systems: Collection[str] = (), within: Path | None = None
) -> tuple[list[Picture], list[str]]:
    """The file's pictures, and a note for each record in which the captioner reported an error.

    `systems`, if given, are the only ones kept. No image outside the folder `within` is accepted.
    """
    pictures: dict[Path, Picture] = {}
    located: dict[str, Path] = {}
    lines: dict[tuple[Path, str], int] = {}
    problems, skipped, present = [], [], set()
    optional = ("confidence", "backed_off", "generated_caption", "dataset", "error", *_OBJECT_COLUMNS)
    for row in read_table(path, ("image", "system", "caption"), optional, verbatim=("caption", "generated_caption")):
        if row.values["error"] and not row.values["caption"]:
            skipped.append(str(row.error(f"left out {row.values['image']}, which failed: {row.values['error']}")))
            continue
        for label in ("system", "dataset"):  # An accent typed in two ways must not make two of them.
            row.values[label] = unicodedata.normalize("NFC", row.values[label])
        present.add(row.values["system"])
        if systems and row.values["system"] not in systems:
            continue
        try:
            image, caption = row.text("image"), _caption(row)
            file = located.get(image) or located.setdefault(image, _locate(row, path.parent, within))
            if (first := lines.setdefault((file, caption.system), row.line)) != row.line:
                raise row.error(f"duplicate: {image} already has a caption from {caption.system!r} on line {first}")
            picture = pictures.setdefault(file, Picture(image, file, f"{row.source}, line {row.line}"))
            picture.captions[caption.system] = caption
            _describe(picture, row, ("dataset", *_OBJECT_COLUMNS))
        except HumanEvalError as error:
            problems.append(str(error))
    problems += [
        f"{path.name} has no system {system!r}; it has {', '.join(sorted(present))}"
        for system in systems
        if system not in present
    ]
    refuse(problems)
    if not pictures:
        raise HumanEvalError(f"{path.name} holds no captions")
    return list(pictures.values()), skipped


def read_objects(path: Path, pictures: Sequence[Picture]) -> None:
    """Give each picture its object. Rows about other images are passed over, so one table serves many studies."""
    by_name = {_comparable(picture.image): picture for picture in pictures}
    by_path = {picture.path: picture for picture in pictures}
    problems = []
    for row in read_table(path, ("image", "object"), ("meaning", "synonyms")):
        try:
            image = row.text("image")
            by_place = (by_path.get(place) for place in _places(image, (path.parent, Path.cwd())))
            if picture := by_name.get(_comparable(image)) or next(filter(None, by_place), None):
                _check_text(row)
                _describe(picture, row, _OBJECT_COLUMNS)
        except HumanEvalError as error:
            problems.append(str(error))
    refuse(problems)
    if not any(picture.object for picture in pictures):
        raise HumanEvalError(f"{path.name} gives no object for any image of the captions, such as {pictures[0].image}")


def _caption(row: Row) -> Caption:
    _check_text(row)
    system, text = row.text("system"), row.text("caption")
    if system.casefold() in RESERVED_SYSTEM_NAMES:
        raise row.error(f"{system!r} is an answer, so it cannot name a system; rename the system")
    if uniform(text) == ".":
        raise row.error("'caption' holds only punctuation")
    generated = row.values["generated_caption"] or None
    return Caption(system, text, row.number("confidence", 0, 1), row.flag("backed_off"), generated)


def _check_text(row: Row) -> None:
    for column, value in row.values.items():
        if len(value) > MAX_CAPTION:
            raise row.error(f"'{column}' is longer than the limit of {MAX_CAPTION:,} characters")
        if "\0" in value:
            raise row.error(f"'{column}' holds a NUL character")


def _describe(picture: Picture, row: Row, columns: Sequence[str]) -> None:
    for column in columns:
        value, earlier = row.values[column], getattr(picture, column)
        if value and earlier and value != earlier:
            raise row.error(f"{picture.image} has two values for '{column}': {earlier!r} and {value!r}")
        setattr(picture, column, earlier or value or None)


def _comparable(image: str) -> str:
    return unicodedata.normalize("NFC", image).replace("\\", "/")


def _places(image: str, folders: Sequence[Path]) -> list[Path]:
    """Where the image may be. Windows writes backslashes, and macOS stores accents apart from their letters."""
    spellings = dict.fromkeys([image, _comparable(image), unicodedata.normalize("NFD", _comparable(image))])
    # Links are not followed: two links to one file are two images.
    return [Path(os.path.normpath(folder.absolute() / spelling)) for folder in folders for spelling in spellings]


def _locate(row: Row, folder: Path, within: Path | None) -> Path:
    image = row.values["image"]
    for place in _places(image, (folder, within or Path.cwd())):
        # Unlike Path.is_file, this also answers for a name that is too long or a folder that is closed to us.
        if os.path.isfile(place) and (within is None or place.resolve().is_relative_to(within.resolve())):  # noqa: PTH113
            return place
    where = "among the uploaded photos" if within else "beside the captions file or in the working folder"
    raise row.error(f"the image {image} was not found" + ("" if Path(image).is_absolute() else f" {where}"))

"""Create a study, or add to one. Nothing is stored unless every check passes."""

import itertools
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import func, insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from db.engine import Database
from db.models import Item, Role, Study, new_key
from human_eval.captions import Caption, Picture, read_captions, read_objects, refuse
from human_eval.errors import HumanEvalError
from human_eval.image_store import copy_images
from human_eval.items import Draft, generated_checks, real_items, supplied_items
from human_eval.settings import Quota, Settings
from human_eval.slots import random_position
from human_eval.storage import find_study
from human_eval.tasks import PAIRWISE, Task

MAX_NAME = 100
_BATCH = 5_000


@dataclass(frozen=True)
class Source:
    """Where a study's items come from.

    For files that a browser uploaded, set `within` to their folder: the captions can then name no other file.
    """

    captions: Path
    objects: Path | None = None
    systems: Sequence[str] = ()  # Keep only these; by default, all.
    allow_gaps: bool = False  # Accept an image that some system lacks.
    sample: bool = False  # Three images an object category, as in the NOC paper.
    seed: int = 0
    within: Path | None = None


@dataclass(frozen=True)
class Stored:
    """What `create_study` or `add_items` stored, with `notes` that the user should read."""

    study: Study
    images: int
    items: int
    identical: int
    notes: list[str]


def check_study_name(name: str) -> None:
    if not (name.isprintable() and name == name.strip() and 0 < len(name) <= MAX_NAME):
        raise HumanEvalError(f"A study's name has 1 to {MAX_NAME} printable characters, with no space at either end.")


def create_study(
    database: Database,
    name: str,
    source: Source,
    tasks: Sequence[str],
    quota: Quota | None = None,
    settings: Settings | None = None,
) -> Stored:
    """Check the source, copy its images and open the study to raters."""
    quota, settings = quota or Quota(), settings or Settings()
    check_study_name(name)
    if not tasks or not set(tasks) <= set(Task):
        raise HumanEvalError(f"Choose one or more of the tasks {', '.join(Task)}.")
    tasks = [task.value for task in Task if task in tasks]
    taken = HumanEvalError(f"A study named {name!r} already exists. Choose another name, or add items to it.", 409)
    with database.read() as session:
        if session.scalar(select(Study.id).where(Study.name == name)):
            raise taken

    pictures, notes = _read(source)
    pictures = _checked(pictures, source, tasks, notes)
    drafts = [
        *real_items(pictures, tasks),
        *supplied_items(settings.practice, Role.PRACTICE, tasks),
        *supplied_items(settings.check, Role.CHECK, tasks),
        *generated_checks(pictures, tasks, settings.checks.generate, source.seed),
    ]
    study = Study(
        name=name, key=new_key(), secret=new_key(), tasks=tasks, settings=settings.model_dump(), **vars(quota)
    )
    try:
        with _copies(database, study, [draft.picture for draft in drafts]) as files, database.write() as session:
            session.add(study)
            session.flush()
            return _store(session, study, drafts, files, notes)
    except IntegrityError:
        raise taken from None


def add_items(database: Database, name: str, source: Source) -> Stored:
    """Add new images, or a new system's captions of the study's images, which are paired with the earlier ones."""
    pictures, notes = _read(source)
    with database.read() as session:
        study = find_study(session, name)
        if not study.tasks:
            raise HumanEvalError(f"{name!r} holds only imported judgements, so it has no tasks to add items to.")
        counts = study.item_counts
        new = {(picture.image, system) for picture in pictures for system in picture.captions}
        known_files = _recall(session, study, pictures)
        real = (Item.study_id == study.id, Item.role == Role.REAL)
        sides = [select(column).where(*real).distinct() for column in (Item.system, Item.other_system)]
        systems = {system for side in sides for system in session.scalars(side) if system}
        images = session.execute(select(func.count(Item.image.distinct())).where(*real)).scalar_one()
    if (newcomers := {system for _, system in new} - systems) and (uncovered := images - len(known_files)):
        notes.append(f"{uncovered:,} of the study's images have no caption from {', '.join(sorted(newcomers))} yet.")
    pictures = _checked(pictures, source, study.tasks, notes, systems)
    drafts = [
        draft
        for draft in real_items(pictures, study.tasks)
        if any((draft.picture.image, caption.system) in new for caption in draft.captions)
    ]
    uncopied = [draft.picture for draft in drafts if draft.picture.path not in known_files]
    with _copies(database, study, uncopied) as files, database.write() as session:
        study = find_study(session, name, lock=True)
        if study.item_counts != counts:
            raise HumanEvalError(
                "Somebody else has just changed this study's items. Nothing was added; try again.", 409
            )
        return _store(session, study, drafts, known_files | files, notes)


def _read(source: Source) -> tuple[list[Picture], list[str]]:
    pictures, notes = read_captions(source.captions, source.systems, source.within)
    if source.objects:
        read_objects(source.objects, pictures)
    return pictures, notes


def _checked(
    pictures: list[Picture], source: Source, tasks: Sequence[str], notes: list[str], earlier: Collection[str] = ()
) -> list[Picture]:
    """The pictures to use, once they are known to suit the tasks and the study's `earlier` systems."""
    systems = sorted({*earlier, *(system for picture in pictures for system in picture.captions)})
    if set(tasks) & set(PAIRWISE) and all(len(picture.captions) < 2 for picture in pictures):
        raise HumanEvalError(f"A pairwise task needs two systems' captions of an image; found {', '.join(systems)}.")
    gaps = [
        f"{picture.origin}: {picture.image} has no caption from {', '.join(map(repr, lacking))}"
        for picture in pictures
        if (lacking := [system for system in systems if system not in picture.captions])
    ]
    if gaps and not source.allow_gaps:
        refuse([f"{gaps[0]} (to accept that, pass --allow-gaps)", *gaps[1:]])
    if gaps:
        notes.append(f"{len(gaps):,} image(s) lack a system's caption, so the systems are judged on different images.")
    if source.sample or Task.WORD_INCORPORATION in tasks:
        if not any(picture.object for picture in pictures):
            need = "Sampling" if source.sample else "Word incorporation"
            raise HumanEvalError(
                f"{need} needs each image's object: give --objects, a table of image, object, meaning."
            )
        refuse([f"{one.origin}: {one.image} has no object in the objects table" for one in pictures if not one.object])
    if source.sample:
        from human_eval.sampling import sample_by_category

        pictures = sample_by_category(pictures, source.seed)
    if Task.WORD_INCORPORATION in tasks and (bare := sum(not picture.meaning for picture in pictures)):
        notes.append(f"{bare:,} image(s) have an object with no meaning; raters will see its name alone.")
    return pictures


def _recall(session: Session, study: Study, pictures: Sequence[Picture]) -> dict[Path, str]:
    """Give the pictures what the study already holds on them, and return their copies' names."""
    by_name = {picture.image: picture for picture in pictures}
    earlier: dict[str, dict[str, Caption]] = {}
    files = {}
    for item in session.connection().execute(select(Item).where(Item.study_id == study.id, Item.role == Role.REAL)):
        if picture := by_name.get(item.image):
            if item.withdrawn:
                raise HumanEvalError(f"{picture.origin}: {picture.image} was withdrawn from this study")
            files[picture.path] = item.image_file
            for column in ("dataset", "object", "meaning", "synonyms"):
                setattr(picture, column, getattr(item, column) or getattr(picture, column))
            for side in ("", "other_") if item.other_system else ("",):
                caption = Caption(*(getattr(item, side + column) for column in Caption.__dataclass_fields__))
                earlier.setdefault(item.image, {})[caption.system] = caption
    refuse(
        [
            f"{by_name[image].origin}: duplicate: the study already has a caption of {image} from {system!r}"
            for image, captions in earlier.items()
            for system in sorted(captions.keys() & by_name[image].captions.keys())
        ]
    )
    for image, captions in earlier.items():
        by_name[image].captions |= captions
    return files


@contextmanager
def _copies(database: Database, study: Study, pictures: Sequence[Picture]) -> Iterator[dict[Path, str]]:
    """Put the images in place before the items that show them, and take a new study's away if those are not stored."""
    folder = database.image_folder(study.key)
    with tempfile.TemporaryDirectory(prefix=".incoming-", dir=database.home) as scratch:
        staged = Path(scratch, "images")
        staged.mkdir()
        files = copy_images(pictures, staged, study.secret)
        if folder.exists():
            for file in staged.iterdir():
                file.replace(folder / file.name)
            yield files
            return
        folder.parent.mkdir(exist_ok=True)
        staged.rename(folder)
        try:
            yield files
        except Exception:
            folder.rename(staged)
            raise


def _store(session: Session, study: Study, drafts: Sequence[Draft], files: dict[Path, str], notes: list[str]) -> Stored:
    rows = (
        {"study_id": study.id, "image_file": files[draft.picture.path], "position": random_position()} | draft.columns()
        for draft in drafts
    )
    while batch := list(itertools.islice(rows, _BATCH)):
        session.connection().execute(insert(Item), batch)
    study.item_counts = dict(Counter(study.item_counts) + Counter(draft.role for draft in drafts))
    real = [draft for draft in drafts if draft.role is Role.REAL]
    if identical := sum(draft.identical for draft in real):
        notes.append(f"{identical:,} pair(s) have identical captions. They are flagged, and rated like the rest.")
    return Stored(study, len({draft.picture.path for draft in real}), len(real), identical, notes)

"""Store judgements that were collected elsewhere: all of a file or none of it, and nothing twice."""

import hashlib
import itertools
import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sqlalchemy import func, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from db.engine import Database
from db.models import ImportedJudgement, Item, Rater, Role, Study
from human_eval.analysis.files import MAX_GROUPS, folded
from human_eval.analysis.judgements import NUMBERS
from human_eval.creation import check_study_name
from human_eval.errors import HumanEvalError
from human_eval.image_store import MAX_SIDE
from human_eval.raters import exclude_rater, readmit_rater
from human_eval.results import STORED, collected, imported_image, rater_keys
from human_eval.storage import find_study
from noc.images import ImageError, load_image

_IDENTITY = ("task", "image", "rater", "system", "other_system", "caption", "other_caption")
_BATCH = 10_000


@dataclass(frozen=True)
class Imported:
    """What an import stored, with `notes` that the user should read."""

    study: Study
    added: int
    duplicates: int
    notes: list[str]

    def describe(self) -> str:
        counts = f"Added {self.added:,} judgement(s) to {self.study.name}; {self.duplicates:,} duplicate(s) left out."
        return "\n".join([counts, *self.notes])


def import_judgements(database: Database, name: str, judgements: pd.DataFrame, folder: Path | None = None) -> Imported:
    """Add what `read_judgements` gave to a study, which is created if need be.

    A judgement is a duplicate when its task, image, rater, systems and captions are those of an earlier one, whose
    answer stands. Pictures that `image_file` points to inside `folder` are copied, but none is needed.
    """
    check_study_name(name)
    if judgements.empty:
        raise HumanEvalError("The file has a header but no judgements.")
    try:
        with database.write() as session:
            study = session.scalar(select(Study).where(Study.name == name).with_for_update()) or Study(name=name)
            session.add(study)
            session.flush()
            _check_names(session, study, judgements)
            rows, conflicts = _new_rows(session, study, judgements)
            _insert(session, study, rows)
    except IntegrityError:
        raise HumanEvalError(f"Somebody else has just created {name!r}. Nothing was added; try again.", 409) from None
    notes = []
    if conflicts:
        notes.append(
            f"{len(conflicts):,} duplicate(s) give another answer than the judgement that they repeat, the first on "
            f"line {conflicts[0]}. The earlier answers stand."
        )
    if folder and (lost := _copy_pictures(database, study, rows, folder)):
        notes.append(f"{lost:,} picture(s) under 'image_file' cannot be read. The tables do not need them.")
    return Imported(study, len(rows), len(judgements) - len(rows), notes)


def set_excluded(database: Database, name: str, rater: str, excluded: bool) -> None:
    """Exclude or readmit the rater with this pseudonym, whether their judgements were collected here or imported."""
    with database.write() as session:
        study = find_study(session, name, lock=True)
        if (key := rater_keys(session, study).get(rater)) is None:
            raise HumanEvalError(f"{name!r} has no such rater.", 404)
        theirs = update(ImportedJudgement).where(ImportedJudgement.study_id == study.id, ImportedJudgement.rater == key)
        session.connection().execute(theirs.values(excluded=excluded))
        joined = session.scalar(select(Rater.id).where(Rater.study_id == study.id, Rater.external_id == key))
    if joined is not None:
        (exclude_rater if excluded else readmit_rater)(database, name, joined)


def _check_names(session: Session, study: Study, judgements: pd.DataFrame) -> None:
    """Hold the file to the study's spellings, since 'NOC' beside 'noc' would silently split a system's results."""
    for kind, columns in {"system": ("system", "other_system"), "dataset": ("dataset",)}.items():
        stored: set[str] = set()
        for column in columns:
            own = select(getattr(Item, column)).where(Item.study_id == study.id, Item.role == Role.REAL)
            earlier = select(getattr(ImportedJudgement, column)).where(ImportedJudgement.study_id == study.id)
            stored.update(filter(None, session.scalars(own.union(earlier))))
        spellings = {folded(name): name for name in stored}
        for line, name in pd.concat(judgements[column].drop_duplicates() for column in columns).sort_index().items():
            if name and name not in stored:
                if (known := spellings.setdefault(folded(name), name)) != name:
                    raise HumanEvalError(f"line {line}: the {kind} {name!r} is spelt {known!r} in this study")
                if len(spellings) > MAX_GROUPS:
                    raise HumanEvalError(f"line {line}: {name!r} takes the study past {MAX_GROUPS:,} {kind}s")


def _digests(rows: Iterable[tuple[str | None, ...]]) -> Iterator[str]:
    for row in rows:
        text = unicodedata.normalize("NFC", "\0".join([value or "" for value in row]))
        yield hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def _new_rows(session: Session, study: Study, judgements: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
    """The judgements to store, and the lines of the duplicates that disagree with what they repeat."""
    connection, ours = session.connection(), ImportedJudgement.study_id == study.id
    answers = dict(iter(connection.execute(select(ImportedJudgement.digest, ImportedJudgement.answer).where(ours))))
    own = connection.execute(collected(study)).all()
    identities = (tuple(getattr(row, column) for column in _IDENTITY) for row in own)
    answers.update(zip(_digests(identities), (row.answer for row in own), strict=True))
    keys = rater_keys(session, study)  # The study's own export calls its raters by their pseudonyms.
    rows = judgements.assign(rater=[keys.get(rater, rater) for rater in judgements["rater"].tolist()])
    rows["digest"] = list(_digests(zip(*(rows[column].tolist() for column in _IDENTITY), strict=True)))
    is_new, conflicts = [], []
    for line, digest, answer in zip(rows.index, rows["digest"].tolist(), rows["answer"].tolist(), strict=True):
        is_new.append(digest not in answers)
        if answers.setdefault(digest, answer) != answer:
            conflicts.append(line)
    wholly = func.count().filter(~ImportedJudgement.excluded) == 0
    excluded = select(ImportedJudgement.rater).where(ours).group_by(ImportedJudgement.rater).having(wholly)
    excluded_here = select(Rater.external_id).where(Rater.study_id == study.id, Rater.excluded)
    rows["excluded"] |= rows["rater"].isin(list(session.scalars(excluded.union(excluded_here))))
    return rows[is_new], conflicts


def _insert(session: Session, study: Study, rows: pd.DataFrame) -> None:
    names = ["study_id", "digest", *STORED]
    for start in range(0, len(rows), _BATCH):
        batch = rows.iloc[start : start + _BATCH]
        batch = batch.assign(**{name: batch[name].astype(object).where(batch[name].notna(), None) for name in NUMBERS})
        values = zip(itertools.repeat(study.id), *(batch[name].tolist() for name in names[1:]))
        session.connection().execute(insert(ImportedJudgement), [dict(zip(names, row, strict=True)) for row in values])


def _copy_pictures(database: Database, study: Study, rows: pd.DataFrame, folder: Path) -> int:
    """Returns how many could not be read. A file from elsewhere may point only inside its own folder."""
    store, lost = database.image_folder(study.key), 0
    pointers = rows.loc[rows["image_file"] != "", ["image", "image_file"]].drop_duplicates("image")
    for image, pointer in pointers.itertuples(index=False):
        source, copy = Path(os.path.realpath(folder / pointer)), store / imported_image(study, image)
        try:
            if not source.is_relative_to(folder.resolve()):
                lost += 1
            elif not copy.exists():
                picture = load_image(source, MAX_SIDE)
                store.mkdir(parents=True, exist_ok=True)
                picture.save(copy, "JPEG", quality=90)
        except ImageError:
            lost += 1
    return lost

"""What a study has collected, read from the database as tables."""

import hmac
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Select, case, literal, select
from sqlalchemy.orm import Session

from db.engine import Database
from db.models import Answer, Assignment, ImportedJudgement, Item, Rater, Role, Status, Study
from human_eval.analysis.judgements import FLAGS, NUMBERS, TEXT, as_text
from human_eval.raters import list_raters
from human_eval.storage import find_study

STORED = (*TEXT, *NUMBERS, *FLAGS)
IMPORTED_PREFIX = "imported-"
_BATCH = 2_000


@dataclass(frozen=True)
class Results:
    """One snapshot of a study. Raters appear under pseudonyms unless their ids were asked for.

    `roster` has a row for everyone who joined or has judgements; its `id` column holds the real ids.
    """

    study: Study
    judgements: pd.DataFrame
    set_aside: pd.DataFrame
    roster: pd.DataFrame
    imported: int
    image_folder: Path


def load_results(database: Database, name: str, rater_ids: bool = False) -> Results:
    with database.read() as session:
        study = find_study(session, name)
        imported = select(*(getattr(ImportedJudgement, column) for column in STORED), literal("").label("image_file"))
        imported = imported.where(ImportedJudgement.study_id == study.id).order_by(ImportedJudgement.id)
        judgements, (_, imported_count) = _frame(session, collected(study), imported)
        role = case((Item.role == Role.REAL, Status.SURPLUS.value), else_=Item.role).label("set_aside")
        passed = case((Assignment.passed.is_(True), "true"), (Assignment.passed.is_(False), "false")).label("passed")
        set_aside, _ = _frame(session, _answers(study).add_columns(role, passed).where(~_COUNTS))
    roster = _roster(database, study, judgements)
    roster.insert(0, "rater", roster["id"] if rater_ids else [pseudonym(study, key) for key in roster.index])
    for frame in (judgements, set_aside):
        frame["rater"] = as_text(frame["rater"].map(roster["rater"]))
    folder = database.image_folder(study.key)
    if next(folder.glob(f"{IMPORTED_PREFIX}*"), None):
        files = {image: imported_image(study, image) for image in judgements["image"].unique()}
        brought = judgements["image"].map({image: file for image, file in files.items() if (folder / file).exists()})
        own = judgements["image_file"].astype(object)
        judgements["image_file"] = as_text(own.where(own != "", brought.astype(object)))
    return Results(study, judgements, set_aside, roster.reset_index(drop=True), imported_count, folder)


def pseudonym(study: Study, rater: str) -> str:
    """The same in every export of a study, and of no use for finding the rater in another."""
    return f"r{_keyed(study, f'rater {rater}')[:12]}"


def imported_image(study: Study, image: str) -> str:
    """The name of the study's copy of a picture that came with imported judgements."""
    return f"{IMPORTED_PREFIX}{_keyed(study, f'image {image}')[:32]}.jpg"


def rater_keys(session: Session, study: Study) -> dict[str, str]:
    """The id that each of the study's raters is stored under, by every name that an export may give them."""
    joined = session.execute(select(Rater.external_id, Rater.invited_as).where(Rater.study_id == study.id)).all()
    imported = select(ImportedJudgement.rater).where(ImportedJudgement.study_id == study.id).distinct()
    keys = [*(key for key, _ in joined), *session.scalars(imported)]
    return {name: key for key, name in joined if name} | {pseudonym(study, key): key for key in keys}


def collected(study: Study) -> Select[Any]:
    """The judgements made on the rater page, with the sides as they were shown."""
    return _answers(study).where(_COUNTS)


_COUNTS = (Item.role == Role.REAL) & (Assignment.status == Status.ANSWERED)


def _answers(study: Study) -> Select[Any]:
    def shown(first: Any, second: Any) -> ColumnElement[Any]:
        return case((Assignment.swapped, second), else_=first)

    columns = {
        "task": Answer.task,
        "rater": Rater.external_id,
        "answer": Answer.answer,
        "other_system": shown(Item.other_system, Item.system),
        "other_caption": shown(Item.other_caption, Item.caption),
        "seconds": Assignment.seconds,
        "excluded": Rater.excluded,
        **{name: getattr(Item, name) for name in ("image", "object", "synonyms", "dataset", "image_file")},
        **{
            name: shown(getattr(Item, name), getattr(Item, f"other_{name}"))
            for name in ("system", "caption", "confidence", "backed_off")
        },
    }
    return (
        select(*(columns[name].label(name) for name in (*STORED, "image_file")))
        .select_from(Answer)
        .join(Assignment)
        .join(Item, Item.id == Assignment.item_id)
        .join(Rater, Rater.id == Assignment.rater_id)
        .where(Assignment.study_id == study.id)
        .order_by(Assignment.id, Answer.task)
    )


def _frame(session: Session, *queries: Select[Any]) -> tuple[pd.DataFrame, list[int]]:
    """The rows of all the queries, and how many each gave. They are streamed, and each text is held once."""
    names = list(queries[0].selected_columns.keys())
    kinds: dict[str, Any] = dict.fromkeys(names, object)
    kinds |= dict.fromkeys(NUMBERS, float) | dict.fromkeys(FLAGS, bool)
    parts: dict[str, list[np.ndarray]] = {name: [np.array([], kinds[name])] for name in names}
    texts: dict[str, str] = {}
    counts = [0] * len(queries)
    for number, query in enumerate(queries):
        for batch in session.connection().execute(query.execution_options(yield_per=_BATCH)).partitions():
            counts[number] += len(batch)
            for name, values in zip(names, zip(*batch, strict=True), strict=True):
                shared = list(map(texts.setdefault, values, values)) if kinds[name] is object else values
                parts[name].append(np.array(shared, kinds[name]))

    def column(name: str) -> pd.Series:
        values = pd.Series(np.concatenate(parts.pop(name)), dtype=kinds[name])
        return as_text(values) if kinds[name] is object else values

    return pd.DataFrame({name: column(name) for name in names}), counts


def _roster(database: Database, study: Study, judgements: pd.DataFrame) -> pd.DataFrame:
    """Indexed by the id that each rater is stored under. What only the rater page knows is missing for the imported."""
    columns = ["id", "finished", "items", "minutes", "checks_passed", "checks_failed", "excluded", "excluded_reason"]
    joined = {
        one.external_id: [
            one.invited_as or one.external_id,
            one.finished,
            one.answered,
            round(one.answered * (one.mean_seconds or 0) / 60, 1),
            one.checks_passed,
            one.checks_failed,
            one.excluded,
            one.excluded_reason,
        ]
        for one in list_raters(database, study.name)
    }
    excluded = judgements.groupby("rater", observed=True)["excluded"].all()
    imported = {key: [key, *[None] * 5, out, None] for key, out in excluded.items() if key not in joined}
    roster = pd.DataFrame.from_dict(joined | imported, orient="index", columns=columns)
    counts = dict.fromkeys(["items", "checks_passed", "checks_failed"], "Int64")
    return roster.astype(counts | {"finished": "boolean", "minutes": float, "excluded": bool})


def _keyed(study: Study, text: str) -> str:
    return hmac.digest(study.secret.encode(), text.encode(), "sha256").hex()

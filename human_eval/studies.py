"""Follow and steer a running study."""

import os
import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select, update

from db.engine import Database
from db.models import Assignment, ImportedJudgement, Item, Rater, Role, State, Status, Study
from human_eval import slots
from human_eval.errors import HumanEvalError
from human_eval.storage import find_study

DEFAULT_URL = "http://127.0.0.1:7860"
PACE_WINDOW = 900


@dataclass(frozen=True)
class Progress:
    """Judgements are counted once an item and rater, however many tasks the item has. Withdrawn items are left out."""

    study: str
    state: str
    tasks: list[str]
    items: int
    items_complete: int
    identical: int
    judgements: int
    judgements_wanted: int
    leased: int
    surplus: int
    imported: int
    raters: int
    raters_finished: int
    raters_excluded: int
    problems: int
    seconds_left: float | None  # At the pace of the last quarter of an hour; None when nobody is rating.


@dataclass(frozen=True)
class Problem:
    image: str
    rater_id: int
    report: str
    withdrawn: bool


def rater_link(study: Study, base_url: str | None = None) -> str:
    """The raters' address under `base_url`, else NOC_PUBLIC_URL, else this machine's."""
    return f"{(base_url or os.environ.get('NOC_PUBLIC_URL') or DEFAULT_URL).rstrip('/')}/rate/{study.key}"


def get_study(database: Database, name: str) -> Study:
    with database.read() as session:
        return find_study(session, name)


def list_studies(database: Database) -> list[Study]:
    with database.read() as session:
        return list(session.scalars(select(Study).order_by(Study.id)))


def progress(database: Database, name: str) -> Progress:
    now = time.time()
    with database.read() as session:
        study = find_study(session, name)

        def count(model: type, *conditions: ColumnElement[bool]) -> int:
            return session.execute(select(func.count()).select_from(model).where(*conditions)).scalar_one()

        live = (Item.study_id == study.id, Item.role == Role.REAL, ~Item.withdrawn)
        theirs = (Assignment.study_id == study.id, Assignment.item_id == Item.id, *live)
        counted = (*theirs, Assignment.status == Status.ANSWERED, Assignment.rater_id == Rater.id, ~Rater.excluded)
        joined = (Rater.study_id == study.id, Rater.joined_at.is_not(None))
        full = select(Item.id).where(*counted).group_by(Item.id).having(func.count() == study.raters_per_item)
        recent = select(func.count(), func.min(Assignment.leased_at)).where(
            *counted, Assignment.answered_at > now - PACE_WINDOW
        )
        lately, since = session.execute(recent).one()
        items, judgements = count(Item, *live), count(Assignment, *counted)
        wanted = items * study.raters_per_item
        return Progress(
            study=study.name,
            state=study.state,
            tasks=study.tasks,
            items=items,
            items_complete=session.execute(select(func.count()).select_from(full.subquery())).scalar_one(),
            identical=count(Item, *live, Item.identical.is_(True)),
            judgements=judgements,
            judgements_wanted=wanted,
            leased=count(Assignment, *theirs, Assignment.status == Status.LEASED, Assignment.expires_at > now),
            surplus=count(Assignment, *theirs, Assignment.status == Status.SURPLUS),
            imported=count(ImportedJudgement, ImportedJudgement.study_id == study.id),
            raters=count(Rater, *joined),
            raters_finished=count(Rater, *joined, Rater.finished_at.is_not(None)),
            raters_excluded=count(Rater, *joined, Rater.excluded.is_(True)),
            problems=count(Assignment, Assignment.study_id == study.id, Assignment.status == Status.REPORTED),
            seconds_left=(wanted - judgements) * (now - since) / lately if lately else None,
        )


def problems(database: Database, name: str) -> list[Problem]:
    """What raters have reported about images."""
    with database.read() as session:
        reports = (
            select(Item.image, Assignment.rater_id, func.coalesce(Assignment.problem, ""), Item.withdrawn)
            .join(Item)
            .where(Assignment.study_id == find_study(session, name).id, Assignment.status == Status.REPORTED)
        )
        return [Problem(*row) for row in session.execute(reports.order_by(Item.image, Assignment.id))]


def set_state(database: Database, name: str, state: State) -> None:
    """Pausing lets answers in flight count. Closing ends all leases, so that later answers are surplus."""
    with database.write() as session:
        study = find_study(session, name, lock=True)
        study.state = state
        if state == State.CLOSED:
            slots.end_leases(session.connection(), study)


def withdraw_image(database: Database, name: str, image: str, withdrawn: bool = True) -> int:
    """Stop showing an image, or show it again, and say how many items that touches. Its judgements are kept."""
    with database.write() as session:
        study = find_study(session, name, lock=True)
        connection, showing = session.connection(), (Item.study_id == study.id, Item.image == image)
        if not (touched := connection.execute(update(Item).where(*showing).values(withdrawn=withdrawn)).rowcount):
            raise HumanEvalError(f"{name!r} has no image {image!r}. Write it as the captions file does.", 404)
        if withdrawn:
            slots.end_leases(connection, study, *showing)
        roles = select(Item.role, func.count()).where(Item.study_id == study.id, ~Item.withdrawn).group_by(Item.role)
        study.item_counts = dict(connection.execute(roles).all())
        return touched

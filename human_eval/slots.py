"""The count of each item's slots. A lease or a counted judgement holds one, and only this module changes that.

Every function needs a write transaction that has locked the study. Statements are built once, since building them
costs more than running them.
"""

import random
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, update
from sqlalchemy.orm import aliased

from db.models import Assignment, Item, Rater, Role, Status

Record = Any  # A row with the columns of one or more models.
_POSITIONS = 2**30

ASSIGNMENTS = select(Assignment, Item.role, Item.kind, Item.expected, Item.feedback).join(Item)
_LAPSED = ASSIGNMENTS.where(
    Assignment.study_id == bindparam("study"),
    Assignment.status == Status.LEASED,
    Assignment.expires_at <= bindparam("now"),
)
_UPDATE = update(Assignment).where(Assignment.id == bindparam("assignment"))
_PLACE = update(Item).where(Item.id == bindparam("item")).values(position=bindparam("place"))
_TAKE = _PLACE.where(Item.taken < bindparam("slots")).values(taken=Item.taken + 1, lean=Item.lean + bindparam("side"))
_FREE = _PLACE.values(taken=Item.taken - 1, lean=Item.lean - bindparam("side"))

_theirs = aliased(Assignment)
_COUNTED = (
    select(func.count())
    .select_from(_theirs)
    .join(Item, Item.id == _theirs.item_id)
    .where(_theirs.rater_id == Assignment.rater_id, _theirs.status == Status.ANSWERED, Item.role == Role.REAL)
    .correlate(Assignment)
    .scalar_subquery()
)
_FIRST_SURPLUS = (
    select(Assignment)
    .join(Rater, Rater.id == Assignment.rater_id)
    .where(Assignment.item_id == bindparam("item"), Assignment.status == Status.SURPLUS, ~Rater.excluded)
    .where(bindparam("quota") > _COUNTED)
    .order_by(Assignment.answered_at)
    .limit(1)
)


def random_position() -> int:
    return random.randrange(_POSITIONS)


def side(swapped: bool) -> int:
    """What one showing adds to a `lean`."""
    return -1 if swapped else 1


def set_aside(connection: Connection, item_id: int) -> None:
    """Move an item behind those equally taken, so that it is likely to stay free for the rater who preloads it."""
    connection.execute(_PLACE, {"item": item_id, "place": _POSITIONS + random_position()})


def take(connection: Connection, study: Record, item_id: int, swapped: bool) -> bool:
    """Take one of a real item's slots, if it has one free."""
    values = {"item": item_id, "place": random_position(), "side": side(swapped), "slots": study.raters_per_item}
    return connection.execute(_TAKE, values).rowcount == 1


def free(connection: Connection, study: Record, assignment: Record) -> None:
    """Give back an assignment's slot. An answer that came too late for the item gets it before any new rater does."""
    item = assignment.item_id
    connection.execute(_FREE, {"item": item, "place": random_position(), "side": side(assignment.swapped)})
    surplus = connection.execute(_FIRST_SURPLUS, {"item": item, "quota": study.items_per_rater}).first()
    if surplus and take(connection, study, item, surplus.swapped):
        mark(connection, surplus, Status.ANSWERED)


def mark(connection: Connection, assignment: Record, status: Status, **columns: object) -> None:
    connection.execute(_UPDATE, {"assignment": assignment.id, "status": status, **columns})


def end_leases(connection: Connection, study: Record, *conditions: ColumnElement[bool]) -> None:
    """Return to the pool the study's leases that meet the conditions."""
    leases = ASSIGNMENTS.where(Assignment.study_id == study.id, Assignment.status == Status.LEASED, *conditions)
    for lease in connection.execute(leases).all():
        _end(connection, study, lease)


def end_lapsed_leases(connection: Connection, study: Record, now: float) -> None:
    for lease in connection.execute(_LAPSED, {"study": study.id, "now": now}).all():
        _end(connection, study, lease)


def set_excluded(connection: Connection, study: Record, rater_id: int, reason: str | None) -> None:
    """Exclude an admitted rater for a reason, or with None readmit an excluded one. No answer is deleted.

    A readmitted judgement whose slot has been filled meanwhile becomes surplus, so no item ever counts too many.
    """
    excluding = reason is not None
    change = update(Rater).where(Rater.id == rater_id)
    connection.execute(change.values(excluded=excluding, excluded_reason=reason, readmitted=not excluding))
    end_leases(connection, study, Assignment.rater_id == rater_id)
    statuses = [Status.ANSWERED] if excluding else [Status.ANSWERED, Status.SURPLUS]
    theirs = ASSIGNMENTS.where(Assignment.rater_id == rater_id, Item.role == Role.REAL, Assignment.status.in_(statuses))
    counted = 0
    for judgement in connection.execute(theirs.order_by(Assignment.answered_at)).all():
        if excluding:
            free(connection, study, judgement)
            continue
        counts = counted < study.items_per_rater and take(connection, study, judgement.item_id, judgement.swapped)
        mark(connection, judgement, Status.ANSWERED if counts else Status.SURPLUS)
        counted += counts


def _end(connection: Connection, study: Record, lease: Record) -> None:
    mark(connection, lease, Status.EXPIRED)
    if lease.role == Role.REAL:
        free(connection, study, lease)

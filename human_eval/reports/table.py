"""A table as its reader sees it, in no format yet."""

import math
from dataclasses import dataclass, field
from typing import Any

NOT_ENOUGH = "not enough data"
NOT_APPLICABLE = "\N{EN DASH}"


@dataclass(frozen=True)
class Figure:
    """A number, kept apart from text so that a spreadsheet gets a number."""

    value: float
    digits: int = 1
    is_p: bool = False

    def __str__(self) -> str:
        return "<0.001" if self.is_p and self.value < 0.001 else f"{self.value:z.{self.digits}f}"


Cell = str | Figure


@dataclass(frozen=True)
class Table:
    """The first `labels` columns hold text. `groups`, if given, has the heading above each column's own."""

    name: str
    section: str
    title: str
    note: str
    header: list[str]
    rows: list[list[Cell]]
    labels: int = 1
    groups: list[str] = field(default_factory=list)

    def flat_header(self) -> list[str]:
        """For formats with one header row."""
        groups = self.groups or [""] * len(self.header)
        return [f"{group}: {name}" if group else name for group, name in zip(groups, self.header, strict=True)]

    def spans(self) -> list[tuple[str, int]]:
        """Each group's heading, and how many columns it spans."""
        return [(group, self.groups.count(group)) for group in dict.fromkeys(self.groups)]


def figure(value: float, digits: int = 1) -> Cell:
    return Figure(float(value), digits) if math.isfinite(value) else NOT_ENOUGH


def p_value(value: float) -> Cell:
    return Figure(float(value), 3, is_p=True) if math.isfinite(value) else NOT_ENOUGH


def interval(row: Any, column: str, digits: int = 1) -> str:
    """The interval that goes with one of a row's figures."""
    low, high = (getattr(row, f"{column}_{end}") for end in ("low", "high"))
    return f"[{figure(low, digits)}, {figure(high, digits)}]" if math.isfinite(low + high) else NOT_ENOUGH


def with_interval(row: Any, column: str, digits: int = 1) -> list[Cell]:
    return [figure(getattr(row, column), digits), interval(row, column, digits)]


def task_title(task: str) -> str:
    return task.replace("-", " ").capitalize()

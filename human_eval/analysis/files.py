"""`judgements.csv`: reading it and tables like it, and writing text that no spreadsheet takes for a formula."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from human_eval.analysis.judgements import FLAGS, NUMBERS, REQUIRED, TEXT
from human_eval.errors import HumanEvalError
from human_eval.tabular import Row, keyword, read_table
from human_eval.tasks import ANSWERS, RESERVED_SYSTEM_NAMES, Task

MAX_TEXT = 10_000
MAX_GROUPS = 1_000  # Of systems, and of data sets.
MAX_PAIRS = 5_000  # Each pair of systems has tables of its own.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_CAPTIONS = ("caption", "other_caption")
_COLUMNS = (*TEXT, *NUMBERS, *FLAGS, "image_file")
_TASKS = {keyword(task): task.value for task in Task}


def escape(text: str) -> str:
    """Put an apostrophe before a text that could start a formula, or that looks as if it had been escaped."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 with its text escaped, flags as true and false, and missing values empty."""

    def cells(column: pd.Series) -> np.ndarray:
        codes, values = pd.factorize(column)
        if pd.api.types.is_bool_dtype(column):
            texts = [str(value).lower() for value in values]
        else:
            texts = [escape(value) if isinstance(value, str) else str(value) for value in values.tolist()]
        return np.array([*texts, ""], dtype=object)[codes]

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(table.columns)
        writer.writerows(zip(*(cells(table[name]) for name in table), strict=True))


def parse_mapping(entries: Iterable[str]) -> list[tuple[str, str]]:
    """Split each `OURS=THEIRS`."""
    pairs = []
    for entry in entries:
        ours, _, theirs = (part.strip() for part in entry.partition("="))
        if not ours or not theirs:
            raise HumanEvalError(f"{entry!r} is not OURS=THEIRS, as in rater=WorkerId or excellent=4")
        pairs.append((ours.lower(), theirs))
    return pairs


def read_judgements(
    path: str | Path,
    columns: Mapping[str, str] | None = None,
    answers: Mapping[str, str] | None = None,
    task: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read and check a CSV, TSV, XLSX or JSON Lines file of judgements. The index holds each row's line in the file.

    `columns` maps our column names to the file's, and `answers` the file's answers to ours. `task` is for rows that
    name none.
    """
    required = [name for name in REQUIRED if name != "task" or not task]
    optional = [name for name in (*_COLUMNS, "set_aside") if name not in required]
    rows = read_table(Path(path), required, optional, verbatim=_CAPTIONS, columns=columns, encoding=encoding)
    cleaner = _Cleaner(answers or {}, task or "")
    table: dict[str, list[Any]] = {name: [] for name in _COLUMNS}
    # Values repeat, so each is checked once and stored once.
    memos: list[tuple[str, dict[str, Any], list[Any]]] = [(name, {}, table[name]) for name in _COLUMNS]
    shapes: set[tuple[str, ...]] = set()
    lines = []
    for row in rows:
        values = row.values
        for name, memo, column in memos:
            text = values[name]
            if text not in memo:
                memo[text] = cleaner.value(row, name)
            column.append(memo[text])
        shape = (values["task"], values["answer"], values["system"], values["other_system"], values["set_aside"])
        if shape not in shapes:
            cleaner.check(row, *(table[name][-1] for name in ("task", "answer", "system", "other_system")))
            shapes.add(shape)
        lines.append(row.line)
    kinds = dict.fromkeys(NUMBERS, float) | dict.fromkeys(FLAGS, bool)
    index = pd.Index(lines, name="line", dtype=int)
    frame = pd.DataFrame({name: pd.Series(table.pop(name), index, kinds.get(name, str)) for name in _COLUMNS})
    frame.loc[frame["task"] == Task.QUALITY, ["other_system", "other_caption"]] = ""
    return frame


class _Cleaner:
    """Turns cells into values and checks that a row's go together, or raises an error that names the line."""

    def __init__(self, answers: Mapping[str, str], task: str) -> None:
        offered = dict.fromkeys(answer for options in ANSWERS.values() for answer in options)
        if unknown := [ours for ours in answers.values() if ours not in offered]:
            raise HumanEvalError(f"there is no answer '{unknown[0]}' to map to; choose from {', '.join(offered)}")
        self._answers = {folded(theirs): ours for theirs, ours in answers.items()}
        self._task = task
        self._pairs: set[frozenset[str]] = set()
        self._spellings: dict[tuple[str, str], str] = {}
        self._groups: dict[str, dict[str, tuple[str, int]]] = {"system": {}, "dataset": {}}

    def value(self, row: Row, column: str) -> Any:
        if column in NUMBERS:
            return row.number(column, 0, 1 if column == "confidence" else 10**9)
        if column in FLAGS:
            return bool(row.flag(column))
        if column == "task":
            text = row.values[column] or self._task or row.text(column)
            if keyword(text) not in _TASKS:
                raise row.error(f"{text!r} is not a task; choose from {', '.join(Task)}")
            return _TASKS[keyword(text)]
        text = unescape(row.text(column) if column in REQUIRED else row.values[column])
        if column == "answer":
            return keyword(self._answers.get(folded(text), text))
        if len(text) > MAX_TEXT:
            raise row.error(f"'{column}' is longer than the limit of {MAX_TEXT:,} characters")
        if "\0" in text:
            raise row.error(f"'{column}' holds a NUL character, which is not text")
        if column in _CAPTIONS or not text:
            return text
        # macOS stores an accent as a character of its own; the first spelling of a name stands for both.
        kind = column.removeprefix("other_")
        text = self._spellings.setdefault((kind, unicodedata.normalize("NFC", text)), text)
        if kind in self._groups:
            self._check_group(row, kind, text)
        return text

    def check(self, row: Row, task: str, answer: str, system: str, other_system: str) -> None:
        offered = ANSWERS[Task(task)]
        if row.values["set_aside"]:
            raise row.error("this is a check, practice or surplus answer, not a judgement; read judgements.csv instead")
        if answer not in offered:
            raise row.error(f"{row.values['answer']!r} is not an answer to {task}; choose from {', '.join(offered)}")
        if task == Task.QUALITY:
            return
        if not other_system:
            raise row.error(f"{task} compares two systems, but 'other_system' is empty or missing")
        if system == other_system:
            raise row.error(f"{system!r} is compared with itself")
        self._pairs.add(frozenset((system, other_system)))
        if len(self._pairs) > MAX_PAIRS:
            raise row.error(f"more than the limit of {MAX_PAIRS:,} pairs of systems")

    def _check_group(self, row: Row, kind: str, name: str) -> None:
        if kind == "system" and name.casefold() in RESERVED_SYSTEM_NAMES:
            raise row.error(f"{name!r} is an answer, and cannot name a system")
        known, line = self._groups[kind].setdefault(folded(name), (name, row.line))
        if known != name:
            raise row.error(f"the {kind} {name!r} is spelt {known!r} on line {line}; use one spelling")
        if len(self._groups[kind]) > MAX_GROUPS:
            raise row.error(f"more than the limit of {MAX_GROUPS:,} names in '{kind}'; is it the right column?")


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")

"""Findings in the shape of the papers' tables."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from human_eval.analysis.judgements import PREFERENCES, RATINGS
from human_eval.reports.findings import Findings
from human_eval.reports.table import (
    NOT_APPLICABLE,
    NOT_ENOUGH,
    Cell,
    Table,
    figure,
    interval,
    p_value,
    task_title,
    with_interval,
)
from human_eval.tasks import ANSWERS, PAIRWISE, Task

SUBSET_TITLES = {"overall": "All", "union": "Union", "intersection": "Intersection"}
_RATINGS = [rating.capitalize() for rating in RATINGS]
_CI = "95% CI"


def lay_out(findings: Findings) -> list[Table]:
    """Every table that the study has data for. Each has a name of its own that is safe for a file or a label."""
    parts = (_overview, _quality, _preferences, _preference_tests, _ranking, _confidence, _agreement)
    tables: dict[str, Table] = {}
    for table in itertools.chain.from_iterable(part(findings) for part in parts):
        stem = slug(table.name)
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        if table.rows:
            name = next(name for name in names if name not in tables)
            tables[name] = replace(table, name=name)
    return list(tables.values())


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:80].strip("-")


def datasets(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """A table's rows by data set, with the pooled ones ("") first, unless one data set is all there is."""
    groups = dict(iter(table.groupby("dataset")))
    if len(groups) == 2 and groups[""]["judgements"].sum() == table["judgements"].sum() / 2:
        del groups[""]
    yield from groups.items()


def subsets(rows: pd.DataFrame) -> list[str]:
    """Those worth showing for one task and pair: all the judgements, unless they are the union, and the papers' two."""
    counts = rows.set_index("subset")["judgements"]
    if "union" not in counts:
        return ["overall"]
    return ["overall"] * int(counts["overall"] != counts["union"]) + ["union", "intersection"]


def _overview(findings: Findings) -> Iterator[Table]:
    counts = ["judgements", "items", "images", "systems", "raters", "excluded_judgements", "identical_items"]
    yield Table(
        "overview",
        "overview",
        "What was judged",
        "Excluded raters' judgements are in no other column or table. Identical pairs, whose two captions read the "
        "same, are counted like the rest.",
        ["Task", "Judgements", "Items", "Images", "Systems", "Raters", "Excluded", "Identical pairs"],
        [[task_title(row.task), *_counts(row, *counts)] for row in findings.overview.itertuples()],
    )


def _quality(findings: Findings) -> Iterator[Table]:
    for dataset, rows in datasets(findings.quality):
        of = f" on {dataset}" if dataset else ""
        systems = list(rows.itertuples())
        baseline = systems[0].baseline
        why = "" if findings.baseline_chosen else ", the system with the lowest Satisfaction overall"
        yield Table(
            f"quality {dataset}",
            "quality",
            f"Caption quality{of}",
            f"Per cent of judgements. Satisfaction is Excellent + Good. Gain is relative to {baseline}{why}.",
            ["System", "n", *_RATINGS, "Satisfaction", _CI, "Gain (%)", _CI],
            [
                [
                    row.system,
                    *_counts(row, "judgements"),
                    *(figure(getattr(row, rating)) for rating in RATINGS),
                    *with_interval(row, "satisfaction"),
                    *([NOT_APPLICABLE] * 2 if row.system == baseline else with_interval(row, "gain")),
                ]
                for row in systems
            ],
        )
        majority = findings.quality_majority[findings.quality_majority["dataset"] == dataset].set_index("system")
        yield Table(
            f"quality-majority {dataset}",
            "quality",
            f"Caption quality{of}, by majority vote",
            "Per cent of captions, by the rating that more than half of their raters gave. Satisfaction counts those "
            "that more than half rated Excellent or Good.",
            ["System", "Captions", *_RATINGS, "No majority", "Satisfaction"],
            [
                [
                    row.Index,
                    *_counts(row, "items"),
                    *(figure(getattr(row, column)) for column in (*RATINGS, "no_majority", "satisfaction")),
                ]
                for row in majority.loc[[row.system for row in systems]].itertuples()
            ],
        )
        yield Table(
            f"quality-tests {dataset}",
            "quality",
            f"Differences in Satisfaction{of}",
            "The first system less the second, in points, on the images on which both were rated.",
            ["System", "Against", "Images", "Difference", _CI, "p", "Holm p"],
            [
                [row.system, row.other_system, *_counts(row, "images"), *_test(row, "difference")]
                for row in findings.quality_tests[findings.quality_tests["dataset"] == dataset].itertuples()
            ],
            labels=2,
        )


def _preferences(findings: Findings) -> Iterator[Table]:
    """Table 6 of the NOC paper for each pair: its shares, their intervals, and the majority votes."""
    majorities = dict(iter(findings.preference_majority.groupby(["system", "other_system"])))
    for (one, other), rows in findings.preference.groupby(["system", "other_system"]):
        by_task = dict(iter(rows.groupby("task")))
        columns = [(task, subset) for task in PAIRWISE if task in by_task for subset in subsets(by_task[task])]
        titles = (f"{one} is better", f"{other} is better", "Both equally good", "Neither is good")
        outcomes = list(zip(PREFERENCES, titles, strict=True))[: 4 if Task.WORD_INCORPORATION in by_task else 2]
        whole = rows[rows["subset"] == "overall"]
        if whole["other_better"].sum() > whole["system_better"].sum():
            outcomes[:2] = outcomes[1::-1]
        note = "Per cent of judgements."
        if (rows["subset"] == "union").any():
            note += " Union and Intersection are the object categories that at least one system, and both, can name."
        elif rows["categories"].any():
            note += " Neither system names any object, so Union and Intersection are empty."
        pair = f"{one} and {other}"
        frame = Table(
            f"preference {one} {other}",
            "preference",
            f"Preferences between {pair}",
            note,
            ["Objects subset", *(SUBSET_TITLES[subset] for _, subset in columns)],
            _grid(rows, columns, [*outcomes, ("judgements", "Judgements")], _share),
            groups=["", *(task_title(task) for task, _ in columns)],
        )
        yield frame
        yield replace(
            frame,
            name=f"preference-intervals {one} {other}",
            title=f"Preferences between {pair}: 95% intervals",
            note="Per cent of judgements.",
            rows=_grid(rows, columns, outcomes, interval),
        )
        lines = [*outcomes, ("no_majority", "No majority"), ("items", "Items")]
        yield replace(
            frame,
            name=f"preference-majority {one} {other}",
            title=f"Preferences between {pair}, by majority vote",
            note="Per cent of items, by the answer that more than half of their raters gave.",
            rows=_grid(majorities[one, other], columns, lines, _share),
        )


def _grid(
    rows: pd.DataFrame, columns: list[tuple[Task, str]], lines: list[tuple[str, str]], show: Callable[[Any, str], Cell]
) -> list[list[Cell]]:
    found = {(row.task, row.subset): row for row in rows.itertuples()}

    def cell(task: Task, subset: str, outcome: str) -> Cell:
        if outcome in PREFERENCES[len(ANSWERS[task]) :]:
            return NOT_APPLICABLE
        return show(found[task, subset], outcome) if (task, subset) in found else NOT_ENOUGH

    return [[title, *(cell(*column, outcome) for column in columns)] for outcome, title in lines]


def _share(row: Any, column: str) -> Cell:
    return figure(getattr(row, column), 0 if column in ("judgements", "items") else 2)


def _preference_tests(findings: Findings) -> Iterator[Table]:
    pair = ["task", "system", "other_system"]
    shown = {(*keys, subset) for keys, rows in findings.preference.groupby(pair) for subset in subsets(rows)}
    for task in PAIRWISE:
        yield Table(
            f"{task}-tests",
            "comparison",
            f"{task_title(task)}: tests between systems",
            "Of the n judgements that chose one caption, the per cent that the first system won, tested against 50.",
            ["System", "Against", "Objects", "n", "Wins", _CI, "p", "Holm p"],
            [
                [
                    row.system,
                    row.other_system,
                    SUBSET_TITLES[row.subset],
                    *_counts(row, "judgements"),
                    *_test(row, "wins"),
                ]
                for row in findings.preference_tests.itertuples()
                if row.task == task and (task, row.system, row.other_system, row.subset) in shown
            ],
            labels=3,
        )


def _ranking(findings: Findings) -> Iterator[Table]:
    for task, rows in findings.ranking.groupby("task", sort=False):
        yield Table(
            f"{task}-ranking",
            "comparison",
            f"{task_title(task)}: Bradley-Terry ranking",
            "Strengths are in logits and average zero: a lead of 0.4 wins about 60% of comparisons. A tie counts as "
            "half a win.",
            ["System", "Rank", "n", "Strength", _CI],
            [
                [row.system, *_counts(row, "rank", "judgements"), *with_interval(row, "strength", 2)]
                for row in rows.itertuples()
            ],
        )


def _confidence(findings: Findings) -> Iterator[Table]:
    for dataset, rows in datasets(findings.confidence):
        yield Table(
            f"confidence {dataset}",
            "confidence",
            "Confidence by rating" + (f" on {dataset}" if dataset else ""),
            "Mean and standard deviation of the confidence score over the judgements with each rating. Backed-off "
            "captions are left out.",
            ["System", "", *_RATINGS],
            [
                [system, title, *(figure(value, digits) for value in own[column])]
                for system, own in rows.groupby("system")
                for column, title, digits in [("mean", "Mean", 2), ("sd", "SD", 2), ("judgements", "n", 0)]
            ],
            labels=2,
        )


def _agreement(findings: Findings) -> Iterator[Table]:
    yield Table(
        "agreement",
        "raters",
        "Agreement between raters",
        "Krippendorff's alpha over the items with two or more judgements. Raw agreement is the per cent of pairs of "
        "raters who gave the same answer.",
        ["Task", "Level", "Items", "Alpha", _CI, "Raw agreement"],
        [
            [
                task_title(row.task),
                row.level,
                *_counts(row, "items"),
                *with_interval(row, "alpha", 3),
                figure(row.raw_agreement),
            ]
            for row in findings.agreement.itertuples()
        ],
        labels=2,
    )
    yield Table(
        "side-bias",
        "raters",
        "Side bias",
        "Of the n judgements that chose one caption, the per cent that chose the one shown first, with a pair's two "
        "orders weighted equally, tested against 50.",
        ["Task", "n", "Chose first", _CI, "p"],
        [
            [task_title(row.task), *_counts(row, "judgements"), *with_interval(row, "first"), p_value(row.p)]
            for row in findings.side_bias.itertuples()
        ],
    )


def _counts(row: Any, *columns: str) -> list[Cell]:
    return [figure(getattr(row, column), 0) for column in columns]


def _test(row: Any, column: str) -> list[Cell]:
    return [*with_interval(row, column), p_value(row.p), p_value(row.p_holm)]

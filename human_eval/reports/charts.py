"""What the report's charts show, in per cent of an axis. The templates draw it as SVG."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from human_eval.analysis.judgements import RATINGS
from human_eval.reports.findings import Findings
from human_eval.reports.layout import SUBSET_TITLES, datasets, subsets
from human_eval.reports.table import task_title
from human_eval.tasks import PAIRWISE, Task

_LABEL_GAP = 14


@dataclass(frozen=True)
class Bar:
    """`shares` go with the chart's legend. Each whisker is the interval of one boundary between them."""

    label: str
    shares: list[float]
    whiskers: list[tuple[float, float]]


@dataclass(frozen=True)
class Bars:
    title: str
    note: str
    legend: list[tuple[str, str]]  # Each part's name and style.
    bars: list[Bar]


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    whiskers: list[tuple[float, float]]
    hint: str
    label: str = ""


@dataclass(frozen=True)
class Curves:
    system: str
    reliability: list[Point]
    trade_off: list[Point]


def quality_bars(findings: Findings) -> Iterator[Bars]:
    for dataset, rows in datasets(findings.quality):
        yield Bars(
            f"Ratings on {dataset}" if dataset else "Ratings",
            "Per cent of judgements. The line under a bar is the 95% interval of Satisfaction, Excellent + Good.",
            [(rating.capitalize(), rating) for rating in RATINGS],
            [
                Bar(row.system, [getattr(row, rating) for rating in RATINGS], _whisker(row, "satisfaction"))
                for row in rows.itertuples()
            ],
        )


def preference_bars(findings: Findings) -> Iterator[Bars]:
    for task in PAIRWISE:
        parts = [("system_better", "First-named system is better"), ("other_better", "Second-named system is better")]
        if ties := task == Task.WORD_INCORPORATION:
            parts[1:1] = [("both", "Both equally good"), ("neither", "Neither is good")]
        pairs = findings.preference[findings.preference["task"] == task].groupby(["system", "other_system"])
        bars = []
        for (one, other), rows in pairs:
            shown = subsets(rows)
            for row in rows[rows["subset"].isin(shown)].itertuples():
                from_right = [(100 - high, 100 - low) for low, high in _whisker(row, "other_better") if ties]
                label = f"{one} vs {other}" + (f", {SUBSET_TITLES[row.subset]}" if len(shown) > 1 else "")
                shares = [getattr(row, column) for column, _ in parts]
                bars.append(Bar(label, shares, _whisker(row, "system_better") + from_right))
            if len(pairs) == 1:
                parts[0], parts[-1] = ("system_better", f"{one} is better"), ("other_better", f"{other} is better")
        if bars:
            note = "Per cent of judgements. A line under a bar is the 95% interval of a system's share."
            yield Bars(task_title(task), note, [(title, column) for column, title in parts], bars)


def confidence_curves(findings: Findings) -> Iterator[Curves]:
    for system, rows in findings.reliability.groupby("system"):
        reliability = [
            _point(row, 100 * row.confidence, f"Confidence {row.confidence:.2f}") for row in rows.itertuples()
        ]
        thresholds = findings.thresholds.query("system == @system and judgements > 0")
        trade_off, labelled = [], math.inf
        # Of the thresholds that keep the same captions, the highest says most.
        for row in thresholds.drop_duplicates("judgements", keep="last").itertuples():
            label = ""
            if labelled - row.coverage >= _LABEL_GAP:
                label, labelled = f"{row.threshold:.2f}", row.coverage
            hint = f"Threshold {row.threshold:.2f}, coverage {row.coverage:.1f}%"
            trade_off.append(_point(row, row.coverage, hint, label))
        yield Curves(system, reliability, trade_off)


def _point(row: Any, x: float, hint: str, label: str = "") -> Point:
    hint = f"{hint}: Satisfaction {row.satisfaction:.1f}% of {row.judgements:,} judgements"
    return Point(x, row.satisfaction, _whisker(row, "satisfaction"), hint, label)


def _whisker(row: Any, column: str) -> list[tuple[float, float]]:
    low, high = getattr(row, f"{column}_low"), getattr(row, f"{column}_high")
    return [(low, high)] if math.isfinite(low) else []

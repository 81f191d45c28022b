"""Ratings of single captions: Tables 1 to 3 of Tran et al. 2016, and tests between systems."""

import itertools

import numpy as np
import pandas as pd

from human_eval.analysis.judgements import RATINGS, by_dataset, counted, majority_shares, votes, with_intervals
from human_eval.analysis.uncertainty import NAN, Clustering, holm
from human_eval.errors import HumanEvalError
from human_eval.tasks import Task

ALL_PAIRS_UP_TO = 50


def satisfied(frame: pd.DataFrame) -> np.ndarray:
    """Whether each rating is Excellent or Good."""
    return frame["_outcome"].to_numpy() < 2


def quality_table(judgements: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """Per cent of judgements by rating, for each system: over all data (`dataset` is "") and by data set.

    Satisfaction is Excellent + Good. `gain` is 100 * (Satisfaction / the baseline's Satisfaction - 1), with an
    interval made on the log scale. Systems come in rising order of Satisfaction over all data; the first is the
    default baseline.
    """
    frame = counted(judgements, [Task.QUALITY])
    overall, baseline = _standing(frame, baseline)
    records = []
    for dataset, rows in by_dataset(frame):
        for system, own in rows.groupby("system", observed=True):
            clustering = Clustering(own)
            hits = [*(own["_outcome"].to_numpy() == rank for rank in range(4)), satisfied(own)]
            shares = [figure for hit in hits for figure in clustering.share(hit).per_cent()]
            gain = (NAN,) * 3 if system == baseline else _gain(rows, str(system), baseline)
            records.append([dataset, system, len(own), *shares, baseline, *gain])
    columns = [*with_intervals([*RATINGS, "satisfaction"]), "baseline", *with_intervals(["gain"])]
    records.sort(key=lambda record: (record[0], overall[record[1]]))
    return pd.DataFrame(records, columns=["dataset", "system", "judgements", *columns])


def quality_majority_table(judgements: pd.DataFrame) -> pd.DataFrame:
    """Per cent of captions by the rating that more than half of their raters gave.

    `satisfaction` counts the captions that more than half rated Excellent or Good, even when split between the two.
    """
    records = []
    for dataset, rows in by_dataset(counted(judgements, [Task.QUALITY])):
        for system, own in rows.groupby("system", observed=True):
            counts = votes(own)
            satisfaction = 100 * (counts[0] + counts[1] > counts[2] + counts[3]).mean()
            records.append([dataset, system, len(counts), *majority_shares(counts), satisfaction])
    return pd.DataFrame(records, columns=["dataset", "system", "items", *RATINGS, "no_majority", "satisfaction"])


def quality_tests(judgements: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """Satisfaction of `system` less that of `other_system`, in points, on the images on which both were rated.

    Holm's correction runs over the pairs of one data set. With more than `ALL_PAIRS_UP_TO` systems, only the pairs
    that hold the baseline are tested.
    """
    frame = counted(judgements, [Task.QUALITY])
    overall, baseline = _standing(frame, baseline)
    records = []
    for dataset, rows in by_dataset(frame):
        needed = rows[["system", "_cluster", "_rater", "_outcome"]].assign(image=rows["image"].cat.codes)
        for (one, ones), (other, others) in itertools.combinations(needed.groupby("system", observed=True), 2):
            if len(overall) > ALL_PAIRS_UP_TO and baseline not in (one, other):
                continue
            shared = np.intersect1d(ones["image"].unique(), others["image"].unique())
            paired = pd.concat([part[part["image"].isin(shared)] for part in (ones, others)])
            estimate = Clustering(paired).estimate(_tallies(paired, str(one)), lambda t: t[0] / t[1] - t[2] / t[3])
            points = np.clip([estimate.value, *estimate.interval()], -1, 1) * 100
            records.append([dataset, one, other, len(shared), *points, estimate.p_value()])
    table = pd.DataFrame(
        records, columns=["dataset", "system", "other_system", "images", *with_intervals(["difference"]), "p"]
    )
    return table.assign(p_holm=table.groupby("dataset")["p"].transform(holm))


def _standing(frame: pd.DataFrame, baseline: str | None) -> tuple[pd.Series, str]:
    """Each system's share of satisfied judgements, and the baseline."""
    overall = pd.Series(satisfied(frame), frame.index).groupby(frame["system"], observed=True).mean()
    if baseline is None:
        return overall, str(overall.idxmin()) if len(overall) else ""
    if baseline not in overall.index:
        rated = ", ".join(overall.index) or "none"
        raise HumanEvalError(f"the baseline '{baseline}' has no quality ratings; systems that have: {rated}")
    return overall, baseline


def _tallies(rows: pd.DataFrame, system: str) -> np.ndarray:
    """Quantities whose totals are the satisfied and all judgements of `system`, then of the other system."""
    own, happy = (rows["system"] == system).to_numpy(), satisfied(rows)
    return np.stack([happy & own, own, happy & ~own, ~own])


def _gain(frame: pd.DataFrame, system: str, baseline: str) -> tuple[float, ...]:
    rows = frame.loc[frame["system"].isin([system, baseline]), ["system", "_cluster", "_rater", "_outcome"]]
    tallies = _tallies(rows, system)
    if tallies[2].any() and not tallies[0].any():
        return -100.0, NAN, NAN
    ratio = Clustering(rows).estimate(tallies, lambda t: np.log(t[0] / t[1] / (t[2] / t[3])))
    return tuple(100 * np.expm1([ratio.value, *ratio.interval()]))

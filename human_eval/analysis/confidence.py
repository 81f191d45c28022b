"""The confidence model against the ratings: Table 4 of Tran et al. 2016, calibration, and the back-off trade-off.

A backed-off caption is never compared with its confidence, which scored the sentence that the template replaced.
"""

import numpy as np
import pandas as pd

from human_eval.analysis.judgements import RATINGS, by_dataset, counted, with_intervals
from human_eval.analysis.quality import satisfied
from human_eval.analysis.uncertainty import Clustering
from human_eval.tasks import Task

BINS = 10
THRESHOLDS = np.arange(20) / 20


def confidence_table(judgements: pd.DataFrame) -> pd.DataFrame:
    """Mean and sample standard deviation of the confidence over the judgements that gave each rating."""
    frame = _scored(judgements)
    records = []
    for dataset, rows in by_dataset(frame[~frame["backed_off"]]):
        for system, own in rows.groupby("system", observed=True):
            for rank, rating in enumerate(RATINGS):
                scores = own.loc[own["_outcome"] == rank, "confidence"]
                records.append([dataset, system, rating, len(scores), scores.mean(), scores.std()])
    return pd.DataFrame(records, columns=["dataset", "system", "rating", "judgements", "mean", "sd"])


def reliability_curve(judgements: pd.DataFrame) -> pd.DataFrame:
    """Satisfaction, in per cent, beside the mean confidence in each tenth of the scale that has judgements."""
    frame = _scored(judgements)
    frame = frame[~frame["backed_off"]]
    tenths = np.minimum(np.floor(frame["confidence"] * BINS), BINS - 1)
    records = []
    for (system, tenth), rows in frame.groupby(["system", tenths], observed=True):
        share = Clustering(rows).share(satisfied(rows))
        records.append([system, tenth / BINS, len(rows), rows["confidence"].mean(), *share.per_cent()])
    columns = ["system", "bin_start", "judgements", "confidence", *with_intervals(["satisfaction"])]
    return pd.DataFrame(records, columns=columns)


def threshold_table(judgements: pd.DataFrame) -> pd.DataFrame:
    """For each threshold, the per cent of judgements whose caption reaches it (`coverage`), and their Satisfaction.

    A caption that was backed off counts as not covered.
    """
    records = []
    for system, rows in _scored(judgements).groupby("system", observed=True):
        shown = rows.loc[~rows["backed_off"], ["confidence", "_cluster", "_rater", "_outcome"]]
        for threshold in THRESHOLDS:
            kept = shown[shown["confidence"] >= threshold]
            share = Clustering(kept).share(satisfied(kept))
            records.append([system, threshold, len(kept), 100 * len(kept) / len(rows), *share.per_cent()])
    columns = ["system", "threshold", "judgements", "coverage", *with_intervals(["satisfaction"])]
    return pd.DataFrame(records, columns=columns)


def _scored(judgements: pd.DataFrame) -> pd.DataFrame:
    frame = counted(judgements, [Task.QUALITY])
    return frame[frame["confidence"].notna()]

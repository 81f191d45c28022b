"""A league table of systems, from the same statistics as the report's."""

import numpy as np
import pandas as pd
import scipy

from human_eval.analysis.judgements import with_intervals
from human_eval.analysis.preference import choices, preference_tests
from human_eval.analysis.ranking import ranking
from human_eval.analysis.uncertainty import Estimate, Share

SCORE = with_intervals(["score"])
FEW_JUDGEMENTS = 30
_COUNTS = ["won", "tied", "lost"]


def standings(judgements: pd.DataFrame, task: str) -> pd.DataFrame:
    """A row a system, the best first: how often it `won`, `tied` and `lost`, and its `score` in per cent.

    Among three or more systems the score is the Bradley-Terry chance of beating one of average strength. Between two it
    is the share won of the judgements that chose a side. Where the data give no score, it is NaN.
    """
    rows = choices(judgements)
    rows = rows[rows["task"] == task]
    if rows.empty:
        return pd.DataFrame(columns=["system", *_COUNTS, *SCORE])
    outcomes = np.minimum(rows["_outcome"].to_numpy(), 2)
    systems = np.concatenate([rows["_a"].astype(str), rows["_b"].astype(str)])
    results = np.concatenate([np.take(["won", "lost", "tied"], outcomes), np.take(["lost", "won", "tied"], outcomes)])
    table = pd.crosstab(systems, results).reindex(columns=_COUNTS, fill_value=0)
    if len(table) > 2:
        ranked = ranking(rows).set_index("system")
        table[SCORE] = 100 * scipy.special.expit(ranked.loc[table.index, with_intervals(["strength"])].to_numpy(float))
        _widen(table)
        order = ranked["rank"]
    else:
        wins, low, high = preference_tests(rows).iloc[0][with_intervals(["wins"])].astype(float)
        table[SCORE] = np.array([[wins, low, high], [100 - wins, 100 - high, 100 - low]])
        order = table["lost"]
    table = table.assign(order=order).sort_values("order", kind="stable").drop(columns="order")
    return table.rename_axis(index="system", columns=None).reset_index()


def _widen(table: pd.DataFrame) -> None:
    """A newcomer's few residuals can cancel, so its interval is made at least Wilson's for that many judgements."""
    counts = table[_COUNTS].sum(axis=1).to_numpy()
    low, high = Share(Estimate(table["score"].to_numpy() / 100, degrees_of_freedom=np.inf), counts).interval()
    is_new = counts < FEW_JUDGEMENTS
    table.loc[is_new, "score_low"] = np.minimum(table["score_low"], 100 * low)
    table.loc[is_new, "score_high"] = np.maximum(table["score_high"], 100 * high)

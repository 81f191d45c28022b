"""Choices between two captions: Table 6 of Venugopalan et al. 2017, tests between systems, and side bias."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from human_eval.analysis.judgements import PREFERENCES, counted, majority_shares, votes, with_intervals
from human_eval.analysis.uncertainty import NAN, Clustering, holm
from human_eval.tasks import ANSWERS, PAIRWISE

# How many of a pair's systems must name an object category for its judgements to be in the subset.
SUBSETS = {"overall": 0, "union": 1, "intersection": 2}
_KEYS = ["task", "system", "other_system", "subset"]


def preference_table(judgements: pd.DataFrame) -> pd.DataFrame:
    """Per cent of judgements by outcome, for each task, pair of systems and subset that has any.

    The subset `union` holds the object categories that at least one of the two systems names in at least one caption,
    and `intersection` those that both do. `both` and `neither` are NaN where they were not on offer.
    """
    records = []
    for keys, rows in _subsets(judgements):
        clustering, outcomes, offered = Clustering(rows), rows["_outcome"].to_numpy(), len(ANSWERS[rows["task"].iat[0]])
        shares = [clustering.share(outcomes == rank).per_cent() if rank < offered else [NAN] * 3 for rank in range(4)]
        categories = rows.loc[rows["object"] != "", "object"].nunique()
        records.append([*keys, categories, len(rows), *np.concatenate(shares)])
    return pd.DataFrame(records, columns=[*_KEYS, "categories", "judgements", *with_intervals(PREFERENCES)])


def preference_majority_table(judgements: pd.DataFrame) -> pd.DataFrame:
    """As `preference_table`, in per cent of items, by the outcome that more than half of their raters chose."""
    records = []
    for keys, rows in _subsets(judgements):
        counts, offered = votes(rows), len(ANSWERS[rows["task"].iat[0]])
        *shares, undecided = majority_shares(counts)
        records.append([*keys, len(counts), *shares[:offered], *[NAN] * (4 - offered), undecided])
    return pd.DataFrame(records, columns=[*_KEYS, "items", *PREFERENCES, "no_majority"])


def preference_tests(judgements: pd.DataFrame) -> pd.DataFrame:
    """Of the judgements that chose one caption, the per cent that `system` won, tested against 50.

    Holm's correction runs over the pairs of one task and subset.
    """
    records = []
    for keys, rows in _subsets(judgements):
        decisive = rows[rows["_outcome"] < 2]
        share = Clustering(decisive).share(decisive["_outcome"].to_numpy() == 0)
        records.append([*keys, len(decisive), *share.per_cent(), share.p_value()])
    table = pd.DataFrame(records, columns=[*_KEYS, "judgements", *with_intervals(["wins"]), "p"])
    return table.assign(p_holm=table.groupby(["task", "subset"])["p"].transform(holm))


def side_bias(judgements: pd.DataFrame) -> pd.DataFrame:
    """Of the judgements that chose one caption, the per cent that chose the one shown first, tested against 50.

    A pair's two orders are weighted equally, so that a better system which came first more often is not taken for a
    bias. A pair that was only ever shown in one order is left out.
    """
    records = []
    for task, rows in counted(judgements, PAIRWISE).groupby("task", observed=True):
        rows = rows[rows["_outcome"] < 2]
        in_pair = rows.groupby(["_a", "_b"], observed=True)["_outcome"].transform("size")
        in_order = rows.groupby(["_a", "_b", "_swapped"], observed=True)["_outcome"].transform("size")
        mixed = in_order < in_pair
        first = (rows["answer"] == "first")[mixed].to_numpy()
        share = Clustering(rows[mixed]).share(first, (in_pair / in_order)[mixed].to_numpy())
        records.append([task, len(first), *share.per_cent(), share.p_value()])
    return pd.DataFrame(records, columns=["task", "judgements", *with_intervals(["first"]), "p"])


def _subsets(judgements: pd.DataFrame) -> Iterator[tuple[list[str], pd.DataFrame]]:
    for keys, rows in counted(judgements, PAIRWISE).groupby(["task", "_a", "_b"], observed=True):
        for subset, needed in SUBSETS.items():
            if len(part := rows[rows["_named_by"] >= needed]):
                yield [*map(str, keys), subset], part

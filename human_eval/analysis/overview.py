"""How much data each task has."""

import pandas as pd

from human_eval.analysis.judgements import prepare
from human_eval.tasks import uniform

_COLUMNS = ["judgements", "items", "images", "categories", "systems", "raters", "excluded_judgements"]


def overview(judgements: pd.DataFrame) -> pd.DataFrame:
    """For each task, what was counted, what was excluded, and whether intervals cluster by image or by category.

    `identical_items` are the pairs whose two captions read the same to a rater.
    """
    records = []
    for task, everything in prepare(judgements).groupby("task", observed=True):
        rows = everything[~everything["excluded"]]
        items = rows.drop_duplicates("_item")
        pairs = items.loc[items["other_caption"] != "", ["caption", "other_caption"]]
        shown = {caption: uniform(caption).casefold() for column in pairs for caption in pairs[column].unique()}
        records.append(
            [
                task,
                len(rows),
                len(items),
                items["image"].nunique(),
                len(set(rows["object"].unique()) - {""}),
                len({*items["_a"].unique(), *items["_b"].unique()} - {""}),
                rows["rater"].nunique(),
                len(everything) - len(rows),
                sum(shown[one] == shown[other] for one, other in pairs.itertuples(index=False)),
                "category" if everything["_category_clusters"].iat[0] else "image",
            ]
        )
    return pd.DataFrame(records, columns=["task", *_COLUMNS, "identical_items", "clustered_by"])

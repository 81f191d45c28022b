"""Statistics as plain functions from a DataFrame of judgements to a DataFrame.

    judgements = read_judgements("export/judgements.csv")
    quality_table(judgements, baseline="fang")

Shares are in per cent, `_low` and `_high` bound 95% intervals, and a figure that the data cannot give is NaN.
"""

from human_eval.analysis.confidence import confidence_table, reliability_curve, threshold_table
from human_eval.analysis.examples import disputed_items, worst_captions
from human_eval.analysis.files import read_judgements
from human_eval.analysis.overview import overview
from human_eval.analysis.preference import preference_majority_table, preference_table, preference_tests, side_bias
from human_eval.analysis.quality import quality_majority_table, quality_table, quality_tests
from human_eval.analysis.ranking import ranking
from human_eval.analysis.reliability import agreement, rater_table

__all__ = [
    "agreement",
    "confidence_table",
    "disputed_items",
    "overview",
    "preference_majority_table",
    "preference_table",
    "preference_tests",
    "quality_majority_table",
    "quality_table",
    "quality_tests",
    "ranking",
    "rater_table",
    "read_judgements",
    "reliability_curve",
    "side_bias",
    "threshold_table",
    "worst_captions",
]

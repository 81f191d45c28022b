"""Every statistic of a study, computed once for all the formats."""

from dataclasses import dataclass

import pandas as pd

from human_eval import analysis
from human_eval.analysis.judgements import prepare
from human_eval.results import Results


@dataclass(frozen=True)
class Findings:
    """Each field is what the function of a like name in `human_eval.analysis` gives."""

    overview: pd.DataFrame
    quality: pd.DataFrame
    quality_majority: pd.DataFrame
    quality_tests: pd.DataFrame
    preference: pd.DataFrame
    preference_majority: pd.DataFrame
    preference_tests: pd.DataFrame
    ranking: pd.DataFrame
    side_bias: pd.DataFrame
    agreement: pd.DataFrame
    confidence: pd.DataFrame
    reliability: pd.DataFrame
    thresholds: pd.DataFrame
    worst: pd.DataFrame
    disputed: pd.DataFrame
    raters: pd.DataFrame
    baseline_chosen: bool


def analyse(results: Results, baseline: str | None = None) -> Findings:
    judgements = prepare(results.judgements)
    return Findings(
        overview=analysis.overview(judgements),
        quality=analysis.quality_table(judgements, baseline),
        quality_majority=analysis.quality_majority_table(judgements),
        quality_tests=analysis.quality_tests(judgements, baseline),
        preference=analysis.preference_table(judgements),
        preference_majority=analysis.preference_majority_table(judgements),
        preference_tests=analysis.preference_tests(judgements),
        ranking=analysis.ranking(judgements),
        side_bias=analysis.side_bias(judgements),
        agreement=analysis.agreement(judgements),
        confidence=analysis.confidence_table(judgements),
        reliability=analysis.reliability_curve(judgements),
        thresholds=analysis.threshold_table(judgements),
        worst=analysis.worst_captions(judgements, 8),
        disputed=analysis.disputed_items(judgements, 4),
        raters=_raters(results, judgements),
        baseline_chosen=baseline is not None,
    )


def _raters(results: Results, judgements: pd.DataFrame) -> pd.DataFrame:
    """Everyone, with those who agree least with the others first."""
    known = results.roster[["rater", "checks_passed", "checks_failed", "excluded"]].astype({"rater": str})
    table = analysis.rater_table(judgements).drop(columns="excluded").merge(known, on="rater", how="right")
    table["judgements"] = table["judgements"].fillna(0).astype(int)
    return table.sort_values(["agreement", "rater"], ignore_index=True)

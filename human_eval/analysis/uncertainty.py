"""Intervals and tests for judgements that share images and share raters.

The variance is a two-way cluster jackknife. Leaving out one image (or category), one rater, or one rater's judgements
of one image at a time gives three variances, and V = V_image + max(0, V_rater - V_both).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

MIN_CLUSTERS = 3
LEVEL = 0.95
NAN = float("nan")

Statistic = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Estimate:
    """A value, its standard error and degrees of freedom. What the data cannot give is NaN."""

    value: float
    error: float = NAN
    freedom: float = NAN
    clusters: int = 0

    def interval(self) -> tuple[float, float]:
        """Student's interval. Data that never vary give none, rather than one of no width."""
        margin = self.critical * self.error if self.error > 0 else NAN
        return self.value - margin, self.value + margin

    @property
    def critical(self) -> float:
        return float(special.stdtrit(self.freedom, (1 + LEVEL) / 2))

    def p_value(self, null: float = 0.0, error: float | None = None) -> float:
        """A two-sided t test, never surer than a sign test in which every cluster agrees."""
        error = self.error if error is None else error
        if np.isnan(error):
            return NAN
        gap = abs(self.value - null)
        if gap < 1e-12:
            return 1.0
        p = 2 * special.stdtr(self.freedom, -gap / error) if error > 0 else 0.0
        return float(max(p, 2.0 ** (1 - self.clusters)))


@dataclass(frozen=True)
class Share:
    """A proportion, with the number of independent judgements that would be as informative."""

    estimate: Estimate
    effective: float

    def interval(self) -> tuple[float, float]:
        """Wilson's interval at the effective size, which stays within 0 and 1 and has width even at those ends."""
        p, spread = self.estimate.value, self.estimate.critical**2 / self.effective
        centre, margin = p + spread / 2, np.sqrt(spread * p * (1 - p) + spread**2 / 4)
        low, high = np.clip([(centre - margin) / (1 + spread), (centre + margin) / (1 + spread)], [0, p], [p, 1])
        return float(low), float(high)

    def per_cent(self) -> tuple[float, float, float]:
        """The share and its interval."""
        low, high = self.interval()
        return 100 * self.estimate.value, 100 * low, 100 * high

    def p_value(self) -> float:
        """The score test of one half, which goes with the interval."""
        return self.estimate.p_value(0.5, float(np.sqrt(0.25 / self.effective)))


class Clustering:
    """The clusters and raters of some prepared judgements. Values passed to its methods have one row a judgement."""

    def __init__(self, judgements: pd.DataFrame) -> None:
        self._clusters = pd.factorize(judgements["_cluster"].to_numpy())[0]
        self._raters = pd.factorize(judgements["_rater"].to_numpy())[0]
        self._cells = pd.factorize(self._clusters * (self._raters.max(initial=0) + 1) + self._raters)[0]

    def estimate(self, values: np.ndarray, statistic: Statistic, by_rater: np.ndarray | None = None) -> Estimate:
        """Jackknife `statistic`, a function of the totals of `values`, which has one row for each quantity.

        `by_rater` is what the totals lose with each judgement when only its rater is left out, if that differs.
        """
        totals = values.sum(axis=1, dtype=float)

        def variance(groups: np.ndarray, lost: np.ndarray) -> float:
            rest = np.stack([total - np.bincount(groups, row) for total, row in zip(totals, lost, strict=True)])
            shifts = statistic(rest) - value
            return float((shifts**2).sum() * (1 - 1 / len(shifts)))

        with np.errstate(divide="ignore", invalid="ignore"):
            value = float(statistic(totals))
            clusters = int(self._clusters.max(initial=-1)) + 1
            if not np.isfinite(value) or clusters < MIN_CLUSTERS:
                return Estimate(value if np.isfinite(value) else NAN)
            of_clusters, of_raters, of_cells = variance(self._clusters, values), 0.0, 0.0
            if self._raters.any():  # One rater's judgements can say nothing about how raters differ.
                lost = values if by_rater is None else by_rater
                of_raters, of_cells = variance(self._raters, lost), variance(self._cells, lost)
        if not np.isfinite(of_clusters + of_raters + of_cells):
            return Estimate(value)
        total = of_clusters + max(0.0, of_raters - of_cells)
        if total < 1e-20:
            return Estimate(value, 0.0, clusters - 1, clusters)
        # Satterthwaite's degrees of freedom. Where raters add nothing, their part counts for no more than the whole.
        parts = of_clusters**2 / _freedom(self._clusters) + min(of_raters, total) ** 2 / _freedom(self._raters)
        return Estimate(value, total**0.5, max(1.0, total**2 / parts), clusters)

    def share(self, hits: np.ndarray, weights: np.ndarray | None = None) -> Share:
        """The weighted share of true values."""
        weights = np.ones(len(hits)) if weights is None else weights
        estimate = self.estimate(np.stack([hits * weights, weights]), lambda total: total[0] / total[1])
        spread = estimate.value * (1 - estimate.value)
        if np.isnan(estimate.error):
            return Share(estimate, NAN)
        if estimate.error == 0 or spread <= 0:
            return Share(estimate, estimate.clusters)
        return Share(estimate, min(len(hits), spread / estimate.error**2))


def _freedom(groups: np.ndarray) -> float:
    """Kish's effective number of groups, less one: a few very busy raters count as few."""
    sizes = np.bincount(groups).astype(float)
    return max(1.0, sizes.sum() ** 2 / (sizes**2).sum() - 1)


def holm(p_values: pd.Series) -> pd.Series:
    """Holm's step-down correction over the tests that could be made."""
    ordered = p_values.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)

"""Intervals and tests for judgements that share images and share raters.

The variance is a two-way cluster jackknife. Leaving out one image (or category), one rater, or one rater's judgements
of one image at a time gives three variances, and V = V_image + max(0, V_rater - V_both).

Many groups of judgements, such as the pairs of systems, are estimated in one pass. Each figure is then an array with
an element for each group.

statsmodels is imported where it is used, since the server and `human-eval plan` should not wait for it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

MIN_CLUSTERS = 3
LEVEL = 0.95
NAN = float("nan")
_NO_VARIANCE = 1e-20

Statistic = Callable[[np.ndarray], np.ndarray]
Figures = Any  # A float, or an array with one for each group.


@dataclass(frozen=True)
class Estimate:
    """A statistic with its uncertainty, and the count of images behind it. What the data cannot give is NaN."""

    value: Figures
    standard_error: Figures = NAN
    degrees_of_freedom: Figures = NAN
    images: Figures = 0

    def interval(self) -> tuple[Figures, Figures]:
        """Student's interval. Data that never vary give none, rather than one of no width."""
        margin = self.critical_value * np.where(self.standard_error > 0, self.standard_error, NAN)
        return self.value - margin, self.value + margin

    @property
    def critical_value(self) -> Figures:
        return scipy.special.stdtrit(self.degrees_of_freedom, (1 + LEVEL) / 2)

    def p_value(self, null: float = 0.0) -> Figures:
        """The two-sided t test that goes with the interval. Data that never vary get a sign test over their images."""
        gap = np.abs(self.value - null)
        student = 2 * scipy.special.stdtr(
            self.degrees_of_freedom, -gap / np.where(self.standard_error > 0, self.standard_error, NAN)
        )
        p = np.where(self.standard_error == 0, 2.0 ** (1 - self.images), student)
        return np.where((gap < 1e-12) & ~np.isnan(p), 1.0, p)[()]


@dataclass(frozen=True)
class Share:
    """A proportion, with the number of independent judgements that would be as informative."""

    estimate: Estimate
    effective_size: Figures

    def interval(self) -> tuple[Figures, Figures]:
        """Wilson's interval at the effective size, which stays within 0 and 1 and has width even at those ends."""
        from statsmodels.stats.proportion import proportion_confint

        share = self.estimate.value
        # statsmodels takes a normal quantile, so it is given the level at which that equals Student's.
        alpha = 2 * scipy.special.ndtr(-self.estimate.critical_value)
        low, high = proportion_confint(share * self.effective_size, self.effective_size, alpha, method="wilson")
        return np.clip(low, 0, share), np.clip(high, share, 1)

    def per_cent(self) -> tuple[Figures, Figures, Figures]:
        """The share and its interval, in per cent."""
        low, high = self.interval()
        return 100 * self.estimate.value, 100 * low, 100 * high

    def p_value(self) -> Figures:
        """The score test of one half, which is significant exactly when the interval leaves out one half."""
        return replace(self.estimate, standard_error=np.sqrt(0.25 / self.effective_size)).p_value(0.5)


class _Partition:
    """Judgements divided into parts by a label, such as their rater, within each group."""

    def __init__(self, labels: np.ndarray, groups: np.ndarray, count: int) -> None:
        self.parts, keys = pd.factorize(labels.astype(np.int64) * count + groups)
        self.owners = keys % count  # The group of each part.
        self.counts = np.bincount(self.owners, minlength=count)

    def total(self, of_parts: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, of_parts, len(self.counts))

    def degrees_of_freedom(self) -> np.ndarray:
        """Kish's effective number of parts, less one: a few very busy raters count as few."""
        sizes = np.bincount(self.parts).astype(float)
        return np.maximum(1.0, self.total(sizes) ** 2 / self.total(sizes**2) - 1)


class Clustering:
    """The clusters and raters of some prepared judgements. Values passed to its methods have one row a judgement.

    `groups` numbers each judgement's group from 0, out of `count`. Without it, the judgements are one group.
    """

    def __init__(self, judgements: pd.DataFrame, groups: np.ndarray | None = None, count: int = 1) -> None:
        self._shape = () if groups is None else (count,)
        self._groups = np.zeros(len(judgements), int) if groups is None else groups
        self._sizes = np.bincount(self._groups, minlength=count)
        clusters, raters = judgements["_cluster"].to_numpy(), judgements["_rater"].to_numpy(np.int64)
        cells = clusters * (raters.max(initial=0) + 1) + raters
        images = np.asarray(judgements.get("_image", clusters))
        self._clusters, self._raters, self._cells, self._images = (
            _Partition(labels, self._groups, count) for labels in (clusters, raters, cells, images)
        )

    @np.errstate(divide="ignore", invalid="ignore")
    def estimate(self, values: np.ndarray, statistic: Statistic, by_rater: np.ndarray | None = None) -> Estimate:
        """Jackknife `statistic`, a function of the totals of `values`, which has one row for each quantity.

        `by_rater` is what the totals lose with each judgement when only its rater is left out, if that differs.
        """
        totals = np.array([np.bincount(self._groups, row, len(self._sizes)) for row in values], float)
        value = statistic(totals)

        def variance(partition: _Partition, lost: np.ndarray) -> np.ndarray:
            rest = totals[:, partition.owners] - [np.bincount(partition.parts, row) for row in lost]
            shifts = statistic(rest) - value[partition.owners]
            return partition.total(shifts**2) * (1 - 1 / partition.counts)

        of_clusters = variance(self._clusters, values)
        # A few categories can come out exactly alike by chance, though their images differ.
        of_clusters = np.where(of_clusters < _NO_VARIANCE, variance(self._images, values), of_clusters)
        # One rater's judgements can say nothing about how raters differ.
        of_raters, of_cells = (
            np.where(self._raters.counts > 1, variance(partition, values if by_rater is None else by_rater), 0.0)
            for partition in (self._raters, self._cells)
        )
        known = np.isfinite(value + of_clusters + of_raters + of_cells) & (self._clusters.counts >= MIN_CLUSTERS)
        total = np.where(known, of_clusters + np.maximum(0.0, of_raters - of_cells), NAN)
        # Satterthwaite's degrees of freedom. Where raters add nothing, their part counts for no more than the whole.
        parts = (
            of_clusters**2 / self._clusters.degrees_of_freedom()
            + np.minimum(of_raters, total) ** 2 / self._raters.degrees_of_freedom()
        )
        constant = total < _NO_VARIANCE
        return Estimate(
            self._shaped(np.where(np.isfinite(value), value, NAN)),
            self._shaped(np.where(constant, 0.0, total**0.5)),
            self._shaped(np.where(constant, self._clusters.counts - 1, np.maximum(1.0, total**2 / parts))),
            self._shaped(self._images.counts),
        )

    def mean(self, values: np.ndarray) -> Estimate:
        return self.estimate(np.stack([values, np.ones(len(values))]), lambda total: total[0] / total[1])

    @np.errstate(divide="ignore", invalid="ignore")
    def share(self, hits: np.ndarray, weights: np.ndarray | None = None) -> Share:
        """The weighted share of true values. Where it never varies, each image counts as one judgement."""
        weights = np.ones(len(hits)) if weights is None else weights
        estimate = self.estimate(np.stack([hits * weights, weights]), lambda total: total[0] / total[1])
        effective = np.minimum(
            self._shaped(self._sizes), estimate.value * (1 - estimate.value) / estimate.standard_error**2
        )
        return Share(estimate, np.where(estimate.standard_error == 0, estimate.images, effective)[()])

    def _shaped(self, figures: np.ndarray) -> Figures:
        return figures.reshape(self._shape)[()]


def holm(p_values: pd.Series) -> pd.Series:
    """Holm's step-down correction over the tests that could be made."""
    from statsmodels.stats.multitest import multipletests

    tested = p_values.dropna()
    if len(tested) < 2:  # There is nothing to correct, and each call of multipletests runs the garbage collector.
        return p_values
    return pd.Series(multipletests(tested, method="holm")[1], tested.index).reindex(p_values.index)

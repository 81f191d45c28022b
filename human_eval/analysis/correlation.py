"""Correlation coefficients, with intervals that allow for judgements sharing images and raters.

Each coefficient comes with every judgement's influence on it: to first order, the coefficient moves as the mean of
those does. The cluster jackknife of that mean gives its standard error, and the interval is made on Fisher's scale.
"""

from collections.abc import Callable

import numpy as np
import scipy

from human_eval.analysis.uncertainty import LEVEL, NAN, Clustering

Linearised = tuple[float, np.ndarray]  # A coefficient, and each observation's influence on it.
WithInterval = tuple[float, float, float]


def kendall_tau_b(x: np.ndarray, y: np.ndarray) -> Linearised:
    """Concordant less discordant pairs, over the geometric mean of the counts of pairs that differ in x and in y."""
    concordance, x_differs, y_differs = _concordance(x, y), _share_unlike(x), _share_unlike(y)
    scale = np.sqrt(x_differs.mean() * y_differs.mean())
    tau = concordance.mean() / scale
    return tau, 2 * concordance / scale - tau * (x_differs / x_differs.mean() + y_differs / y_differs.mean())


def kendall_tau_c(x: np.ndarray, y: np.ndarray) -> Linearised:
    """Stuart's variant, whose denominator allows for the coarser of x and y having only m distinct values."""
    m = min(len(np.unique(x)), len(np.unique(y)))
    parts = _concordance(x, y) * m / (m - 1)
    return parts.mean(), 2 * (parts - parts.mean())


def spearman(x: np.ndarray, y: np.ndarray) -> Linearised:
    """Pearson's coefficient of the midranks. An observation also acts on it by shifting the others' ranks."""
    ones = np.ones(len(x))
    x_ranks, y_ranks = _lower_less_higher(x, ones), _lower_less_higher(y, ones)
    rho, influence = pearson(x_ranks, y_ranks)
    for values, own, other in [(x, x_ranks, y_ranks), (y, y_ranks, x_ranks)]:
        slope = (other / other.std() - rho * own / own.std()) / own.std()
        influence = influence - _lower_less_higher(values, slope)
    return rho, influence


def pearson(x: np.ndarray, y: np.ndarray) -> Linearised:
    x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
    r = (x * y).mean()
    return r, x * y - r * (x**2 + y**2) / 2


COEFFICIENTS: dict[str, Callable[[np.ndarray, np.ndarray], Linearised]] = {
    coefficient.__name__: coefficient for coefficient in (kendall_tau_b, kendall_tau_c, spearman, pearson)
}
# The variance of each on Fisher's scale, for n independent observations, is a / (n - b): (a, b).
_FISHER_VARIANCES = {"kendall_tau_b": (0.437, 4), "spearman": (1.06, 3), "pearson": (1.0, 3)}


def over_judgements(x: np.ndarray, y: np.ndarray, clustering: Clustering) -> dict[str, WithInterval]:
    """Every coefficient, with a clustered interval."""
    figures = dict.fromkeys(COEFFICIENTS, (NAN,) * 3)
    for name in COEFFICIENTS if _both_vary(x, y) else ():
        value, influence = COEFFICIENTS[name](x, y)
        figures[name] = _fisher(value, clustering.mean(influence).interval()[1] / max(1 - value**2, 1e-12))
    return figures


def over_systems(x: np.ndarray, y: np.ndarray) -> dict[str, WithInterval]:
    """The coefficients of three or more systems' scores. The intervals take those systems for a sample of others."""
    figures = dict.fromkeys(_FISHER_VARIANCES, (NAN,) * 3)
    for name, (a, b) in _FISHER_VARIANCES.items() if len(x) > 2 and _both_vary(x, y) else ():
        margin = scipy.special.ndtri((1 + LEVEL) / 2) * np.sqrt(a / (len(x) - b)) if len(x) > b else NAN
        figures[name] = _fisher(COEFFICIENTS[name](x, y)[0], margin)
    return figures


def _both_vary(x: np.ndarray, y: np.ndarray) -> bool:
    return bool(len(x) and np.ptp(x) and np.ptp(y))


def _fisher(value: float, margin: float) -> WithInterval:
    """A perfect correlation is infinite on Fisher's scale, and gets no interval."""
    if abs(value) > 1 - 1e-12:
        return float(np.sign(value)), NAN, NAN
    return float(value), np.tanh(np.arctanh(value) - margin), np.tanh(np.arctanh(value) + margin)


def _share_unlike(values: np.ndarray) -> np.ndarray:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return 1 - counts[places] / len(values)


def _lower_less_higher(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each value, the weight of the lower ones less that of the higher, over the count of values."""
    places = np.unique(values, return_inverse=True)[1]
    return _balance(np.bincount(places, weights))[places] / len(values)


def _balance(totals: np.ndarray) -> np.ndarray:
    return 2 * totals.cumsum() - totals - totals.sum()


def _concordance(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each observation, the share of observations that are concordant with it, less the share discordant.

    It takes one pass for each distinct value of y, so y should be the raters' answers, which have few.
    """
    places = np.unique(x, return_inverse=True)[1]
    above = np.bincount(places)
    below, concordance = np.zeros_like(above), np.empty(len(x))
    for level in np.unique(y):
        own = y == level
        counts = np.bincount(places[own], minlength=len(above))
        above = above - counts
        concordance[own] = _balance(below - above)[places[own]]
        below = below + counts
    return concordance / len(x)

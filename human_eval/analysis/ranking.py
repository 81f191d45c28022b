"""The Bradley-Terry model: system i beats system j with probability 1 / (1 + exp(strength_j - strength_i))."""

import numpy as np
import pandas as pd
import scipy

from human_eval.analysis.judgements import with_intervals
from human_eval.analysis.preference import choices, chose_a_side
from human_eval.analysis.uncertainty import NAN, Clustering


def ranking(judgements: pd.DataFrame) -> pd.DataFrame:
    """Maximum-likelihood strengths in logits, centred on zero, for each pairwise task with more than two systems.

    A tie counts as half a win for each system. Where some systems never lost to the rest, strengths are infinite:
    they are NaN, and the ranks come from a fit with one more tie for each pair that met. Systems that no chain of
    comparisons links have no ranks either.
    """
    records = []
    for task, rows in choices(judgements).groupby("task", observed=True):
        codes, (a, b) = _positions(rows)
        if len(codes) < 3:
            continue
        score, wins = _wins(rows, a, b, len(codes))
        games = wins + wins.T
        figures, order = np.full((len(codes), 3), NAN), np.full(len(codes), NAN)
        if scipy.sparse.csgraph.connected_components(wins > 0, connection="strong")[0] == 1:
            order = _fit(wins)
            # To first order, the strengths move by the inverse information times the total of the residuals.
            leverage, residuals = (
                np.linalg.pinv(_fisher_information(order, games), 1e-10),
                score - _win_probabilities(order)[a, b],
            )
            clustering = Clustering(rows)
            for index, strength in enumerate(order):
                influence = (leverage[index, a] - leverage[index, b]) * residuals
                shift = clustering.mean(influence * len(rows))
                figures[index] = strength + np.array([0, *shift.interval()])
        elif scipy.sparse.csgraph.connected_components(games > 0)[0] == 1:
            order = _fit(wins + 0.5 * (games > 0))
        ranks = pd.Series(order).round(6).rank(method="min", ascending=False)
        for index in np.argsort(ranks.to_numpy(), kind="stable"):
            system = rows["_a"].cat.categories[codes[index]]
            records.append([task, ranks[index], system, round(games[index].sum()), *figures[index]])
    return pd.DataFrame(records, columns=["task", "rank", "system", "judgements", *with_intervals(["strength"])])


def win_chances(rows: pd.DataFrame) -> pd.Series:
    """Each system's mean chance against the others in one task's prepared judgements, with a tie as half a win.

    Where all pairs met equally often, that is its share of wins; otherwise the fit allows for whom it met. Where
    strengths are infinite, it is the plain share.
    """
    codes, (a, b) = _positions(rows)
    _, wins = _wins(rows, a, b, len(codes))
    chances = wins.sum(axis=1) / (wins + wins.T).sum(axis=1)
    if len(codes) > 2 and scipy.sparse.csgraph.connected_components(wins > 0, connection="strong")[0] == 1:
        chances = (_win_probabilities(_fit(wins)).sum(axis=1) - 0.5) / (len(codes) - 1)
    return pd.Series(chances.round(7), rows["_a"].cat.categories[codes])


def _wins(rows: pd.DataFrame, a: np.ndarray, b: np.ndarray, systems: int) -> tuple[np.ndarray, np.ndarray]:
    """Each judgement's score for its system `a`, and how often each system beat each other."""
    score = np.where(chose_a_side(rows), rows["_outcome"] == 0, 0.5)
    wins = np.zeros((systems, systems))
    np.add.at(wins, (a, b), score)
    np.add.at(wins, (b, a), 1 - score)
    return score, wins


def _positions(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The codes of the systems that occur, and (2, judgements) places of each judgement's two among them."""
    positions, codes = pd.factorize(np.concatenate([rows["_a"].cat.codes, rows["_b"].cat.codes]), sort=True)
    return codes, positions.reshape(2, -1)


def _win_probabilities(strengths: np.ndarray) -> np.ndarray:
    return scipy.special.expit(strengths[:, None] - strengths)


def _fisher_information(strengths: np.ndarray, games: np.ndarray) -> np.ndarray:
    chances = _win_probabilities(strengths)
    weights = games * chances * (1 - chances)
    return np.diag(weights.sum(axis=1)) - weights


def _fit(wins: np.ndarray) -> np.ndarray:
    wins = wins / wins.sum()
    games = wins + wins.T
    # The likelihood ignores a common shift of the strengths; the squared sum pins it at zero.
    return scipy.optimize.minimize(
        lambda s: s.sum() ** 2 / 2 - (wins * scipy.special.log_expit(s[:, None] - s)).sum(),
        np.zeros(len(wins)),
        jac=lambda s: s.sum() + (games * _win_probabilities(s) - wins).sum(axis=1),
        hess=lambda s: 1 + _fisher_information(s, games),
        method="trust-exact",
        options={"gtol": 1e-10},
    ).x

"""Beam search in several groups at once, each with biases of its own, to propose varied candidates."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from noc.decoding.search import BANNED, MAX_LENGTH, Hypothesis, Tokens
from noc.perception.vocabulary import END

ColumnStep = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From each beam's last column (B,) and the earlier beam that it grew from (B,), to log-probabilities (B, S)."""


class Bans(Protocol):
    """The columns that may not come after a column."""

    def ever(self, column: int) -> list[int]: ...

    def directly(self, column: int) -> list[int]: ...


@dataclass(frozen=True)
class DiverseSearch:
    """The settings of a search."""

    width: int = 4
    """Beams in each group."""
    word_reward: float = 0.7
    """Added to a sentence's log-likelihood for each token, since likelihood alone favours "A man"."""
    min_end: float = -4
    """The log-probability of the end below which a sentence cannot stop."""
    margin: float = 3
    """The search stops when every group's beams are this far behind its best sentence."""

    def __call__(self, step: ColumnStep, biases: np.ndarray, bans: Bans) -> list[list[Hypothesis]]:
        """For each row of `biases` (G, S), finished hypotheses, best first. Beams are numbered group by group.

        Every beam may end at every step, so a sentence's shorter forms are found with it.
        """
        groups, size = biases.shape
        biases = biases.repeat(self.width, axis=0) + np.float32(self.word_reward)  # With each beam's lasting bans.
        parents = np.arange(len(biases))
        scores, first = np.where(parents % self.width, BANNED, 0).astype(np.float32), parents[:: self.width, None]
        last, histories = np.full(len(biases), END), [Tokens()] * len(biases)
        finished: list[list[Hypothesis]] = [[] for _ in range(groups)]
        best, ever = np.full(groups, BANNED), cache(bans.ever)
        for length in range(MAX_LENGTH + 1):
            following = step(last, parents)
            totals = following + biases
            totals += scores[:, None]
            _ban(totals, map(bans.directly, last.tolist()))
            if length:
                endings = np.where(following[:, END] < self.min_end, BANNED, totals[:, END])
                for beam in np.flatnonzero(endings > BANNED / 2).tolist():
                    finished[beam // self.width].append(Hypothesis(histories[beam], float(endings[beam])))
                best = np.maximum(best, endings.reshape(groups, -1).max(1))
            totals[:, END] = BANNED
            kept, picks = _top(totals.reshape(groups, -1), self.width)
            if (kept[:, 0] < best - self.margin).all():
                break
            scores, parents, last = kept.ravel(), (first + picks // size).ravel(), (picks % size).ravel()
            histories = [(*histories[at], column) for at, column in zip(parents.tolist(), last.tolist(), strict=True)]
            biases = biases[parents]
            _ban(biases, map(ever, last.tolist()))
        return [sorted(found, key=lambda hypothesis: -hypothesis.score) for found in finished]


def _ban(rows: np.ndarray, columns: Iterable[list[int]]) -> None:
    size = rows.shape[1]
    rows.put([row * size + column for row, own in enumerate(columns) for column in own], BANNED)


def _top(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The highest values (R, count) of each of `rows`, which is spoilt, and their places. It beats a partial sort."""
    values, places, each = [], [], np.arange(len(rows))
    for _ in range(count):
        places.append(rows.argmax(1))
        values.append(rows[each, places[-1]])
        rows[each, places[-1]] = -np.inf
    return np.array(values).T, np.array(places).T

"""How likely a proposer finds each word of a caption, whoever wrote it."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from torch import Tensor

from noc.decoding.search import Tokens
from noc.perception.vocabulary import END, UNKNOWN
from noc.systems.verified.int8_proposer import Conditioned, Int8Proposer
from noc.systems.verified.offer import Offer
from noc.systems.verified.proposer import ANY_SOURCE
from noc.systems.verified.shortlist import Tokeniser

MIN_LOG_PROBABILITY = -15
UNKNOWN_SHARE = 4.0
"""Taken from the unknown word's log-probability, which all the words outside the shortlist share."""


class PrefixTree:
    """The prefixes that a proposer has read for one picture, in no particular style, so that none is read again.

    Candidates share their openings, and the review and the confidence ask again about the best of them. Threads need
    no lock: two that read a prefix at once get the same bits.
    """

    def __init__(self, model: Conditioned) -> None:
        self._model = model
        first, self._given = model.begin([ANY_SOURCE])
        self._states: dict[Tokens, np.ndarray] = {(): first[0]}
        self._read: dict[Tokens, tuple[np.ndarray, float]] = {}
        """After each prefix, which opens with `END`: the query, and the likeliest token's log-probability."""

    def __call__(self, rows: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
        """Before each token of `rows`, and after the last: the query (R, T, Q) and the best log-probability (R, T)."""
        whole = [(END, *row) for row in rows]
        steps = range(1, max(map(len, whole)) + 1)
        paths = [[row[:end] for end in steps] for row in whole]  # A shorter row is padded with itself.
        unread = [[prefix for prefix in dict.fromkeys(path) if prefix not in self._read] for path in paths]
        for level in zip_longest(*unread):
            if prefixes := [prefix for prefix in dict.fromkeys(level) if prefix and prefix not in self._read]:
                self._step(prefixes)
        queries, best = zip(*(self._read[prefix] for path in paths for prefix in path), strict=True)
        return np.concatenate(queries).reshape(len(rows), len(steps), -1), np.reshape(best, (len(rows), -1))

    def _step(self, prefixes: Sequence[Tokens]) -> None:
        states = np.array([self._states[prefix[:-1]] for prefix in prefixes])
        step = self._model.step(np.array([prefix[-1] for prefix in prefixes]), states, self._given)
        self._states.update(zip(prefixes, step.state, strict=True))
        found = zip(step.queries, step.log_probabilities.max(1).tolist(), strict=True)
        self._read.update(zip(prefixes, found, strict=True))


class Likelihoods:
    """One proposer's likelihoods for captions of one picture. A caption's values do not depend on the others."""

    def __init__(self, proposer: Int8Proposer, offer: Offer) -> None:
        self._model, self._offer = offer.given_to(proposer), offer
        self._tree, self._of_words = PrefixTree(self._model), Tokeniser(offer.vocabulary, offer.names)
        says_phrases = proposer.model.says_phrases
        self._as_written = Tokeniser(offer.vocabulary, offer.names, offer.phrases) if says_phrases else self._of_words

    def closed(self, captions: Sequence[Sequence[str]]) -> np.ndarray:
        """(R, T, 2) For each word and the end: its token's log-probability, and the likeliest token's in its place.

        A word outside the shortlist is read as the unknown word.
        """
        tokens, places, queries, best = self._read(captions, self._as_written)
        columns = self._offer.column_of[tokens]
        columns[columns < 0] = UNKNOWN
        own = np.einsum("rtq,rtq->rt", queries, self._model.keys(columns.ravel()).reshape(queries.shape))
        own[columns == UNKNOWN] -= UNKNOWN_SHARE
        return _by_word([own.clip(MIN_LOG_PROBABILITY, 0), best], places)

    def open(self, captions: Sequence[Sequence[str]], logits: Tensor) -> np.ndarray:
        """(R, T, 3) For each word and the end: its log-probability, its best in any place, and the likeliest word's.

        A word outside the shortlist is scored from the concept `logits` (V,), and takes no probability from the others.
        """
        tokens, places, queries, best = self._read(captions, self._of_words)
        columns = self._offer.column_of[tokens.ravel()]
        keys = self._model.keys(columns)
        if (outside := columns < 0).any():
            keys[outside] = self._model.outside_keys(tokens.ravel()[outside], logits)
        everywhere = np.einsum("rtq,ruq->rtu", queries, keys.reshape(queries.shape)).clip(MIN_LOG_PROBABILITY, 0)
        own = everywhere.diagonal(axis1=1, axis2=2).copy()
        everywhere[np.arange(tokens.shape[1]) > places.max(1, keepdims=True)] = MIN_LOG_PROBABILITY
        return _by_word([own, everywhere.max(1), best], places)

    def _read(self, captions: Sequence[Sequence[str]], tokenise: Tokeniser) -> tuple[np.ndarray, ...]:
        """The tokens with the end, each word's place among them, and what the tree gives."""
        read = list(map(tokenise, captions))
        tokens, places = padded([[*own, END] for own, _ in read]), padded([[*at, len(own)] for own, at in read])
        return tokens, places, *self._tree([own for own, _ in read])


def _by_word(values: list[np.ndarray], places: np.ndarray) -> np.ndarray:
    return np.stack(values, axis=2)[np.arange(len(places))[:, None], places]


def padded(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """(R, T) With `END`, which is 0, after the shorter rows."""
    longest = max(map(len, rows))
    return np.array([[*row, *[END] * (longest - len(row))] for row in rows])

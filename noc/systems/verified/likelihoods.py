"""How likely a proposer finds each word of a caption, whoever wrote it."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from noc.perception.vocabulary import END, UNKNOWN
from noc.systems.verified.int8_proposer import Conditioned, Int8Proposer
from noc.systems.verified.offer import Offer
from noc.systems.verified.proposer import ANY_SOURCE
from noc.systems.verified.shortlist import Tokeniser

MIN_LOG_PROBABILITY = -15
UNKNOWN_SHARE = 4.0
"""Taken from the unknown word's log-probability, which all the words outside the shortlist share."""


class PrefixTree:
    """The prefixes that a proposer has read for one picture, in no particular style. None is read twice.

    Candidates share their openings, and the review and the confidence ask again about the best of them.
    """

    def __init__(self, model: Conditioned) -> None:
        self._model = model
        first, self._given = model.begin([ANY_SOURCE])
        self._children: dict[tuple[int, int], int] = {}
        self._read: dict[int, tuple[np.ndarray, np.ndarray, float]] = {-1: (first[0], first[0], 0)}
        """For each node, its state, its query and the likeliest next token's log-probability. -1 is above the root."""

    def __call__(self, rows: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
        """Before each token of `rows`, and after the last: the query (R, T, Q) and the best log-probability (R, T)."""
        paths: list[list[int]] = []
        levels: dict[int, list[tuple[int, int, int]]] = {}
        depths: dict[int, int] = {}
        for row in rows:
            paths.append(path := [])
            parent = -1
            for token in (END, *row):
                node = self._children.setdefault((parent, token), len(self._children))
                if node not in self._read and node not in depths:
                    depths[node] = depths.get(parent, 0) + 1
                    levels.setdefault(depths[node], []).append((node, parent, token))
                path.append(parent := node)
        for level in levels.values():
            nodes, parents, tokens = zip(*level, strict=True)
            step = self._model.step(np.array(tokens), np.array([self._read[at][0] for at in parents]), self._given)
            best = step.log_probabilities.max(1).tolist()
            self._read.update(zip(nodes, zip(step.state, step.queries, best, strict=True), strict=True))
        nodes = padded(paths)
        _, queries, best = zip(*(self._read[node] for node in nodes.ravel().tolist()), strict=True)
        return np.concatenate(queries).reshape(*nodes.shape, -1), np.reshape(best, nodes.shape)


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

"""A picture's shortlist: the words, phrases and object names that a language model chooses among for it.

Its S columns are the common words, the rarer words and the phrases that were detected, and then each of N names in the
singular and in the plural. A token is a word's or a phrase's id in the vocabulary, or V plus a name's place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from noc.perception.categories import Category
from noc.perception.checkpointed import CheckpointedModule
from noc.perception.objects import TOO_BROAD, ObjectDetector
from noc.perception.vocabulary import UNKNOWN, Vocabulary
from noc.text import caption_words

# These are part of the architecture: trained weights are good only with them.
RARE_WORDS = 40
PHRASES = 8
NAMES = 3
NEIGHBOURS = 20
GROUPS = ("animal", "artifact", "food", "plant", "person", "object", "other")
NAME_KINDS = 3 * len(GROUPS)
"""For each group: a name that takes "a", one that takes nothing, and a plural."""


class WordTable(CheckpointedModule):
    """The text tower's embedding of each word and phrase, and their projection to the language models' size."""

    vectors: Tensor
    """(V, D) Unit vectors, after `centre` is taken from them."""
    centre: Tensor
    projection: Tensor
    """(D, E)"""
    neighbours: Tensor
    """(V, any number) For each entry, the words whose vectors are nearest."""

    def __init__(self, words: int, features: int, dimensions: int, common: int, neighbours: int = 0) -> None:
        super().__init__(words=words, features=features, dimensions=dimensions, common=common, neighbours=neighbours)
        self.register_buffer("vectors", torch.zeros(words, features))
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("projection", torch.zeros(features, dimensions))
        if neighbours:
            self.register_buffer("neighbours", torch.zeros(words, neighbours, dtype=torch.int32))

    def find_neighbours(self, vocabulary: Vocabulary) -> None:
        """It takes seconds, so the file keeps them."""
        words = self.vectors[: vocabulary.first_phrase]
        nearest = [(rows @ words.T).topk(min(1 + NEIGHBOURS, len(words))).indices for rows in self.vectors.split(1000)]
        self.register_buffer("neighbours", torch.cat(nearest)[:, 1:].int())
        self.config["neighbours"] = self.neighbours.shape[1]

    def embed(self, centred: Tensor) -> Tensor:
        """(..., E) Unit vectors, from `centred` text embeddings (..., D)."""
        return normalize(centred @ self.projection, dim=-1)


@dataclass(frozen=True)
class Shortlist:
    """The shortlists of B pictures."""

    features: Tensor
    """(B, D)"""
    entries: Tensor
    """(B, S) The vocabulary's id of each column. For a name it is that of its last word, or `UNKNOWN`."""
    logits: Tensor
    """(B, S) The concept detector's, for the entries."""
    available: Tensor
    """(B, S) False for a column that repeats a name."""
    name_rows: Tensor
    """(B, N) In the object vocabulary, likeliest first."""
    name_probabilities: Tensor
    """(B, N)"""
    name_vectors: Tensor
    """(B, N, E)"""
    name_kinds: Tensor
    """(B, 2 N)"""

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def to(self, device: str) -> Self:
        return type(self)(*(getattr(self, field.name).to(device) for field in fields(self)))

    @property
    def names(self) -> slice:
        """The names' columns."""
        return slice(self.entries.shape[1] - 2 * NAMES, None)

    def tokens(self, words: int) -> Tensor:
        """(B, S) Each column's token, in a vocabulary of so many `words`."""
        tokens = self.entries.long().clone()
        tokens[:, self.names] = words + torch.arange(2 * NAMES, device=tokens.device)
        return tokens


class Shortlister:
    """Makes shortlists from what the detectors find."""

    def __init__(self, table: WordTable, vocabulary: Vocabulary, objects: ObjectDetector) -> None:
        self.table, self.vocabulary, self.objects = table, vocabulary, objects
        self.common: int = table.config["common"]
        self.first_phrase = vocabulary.first_phrase
        self._too_broad = torch.tensor([category.name in TOO_BROAD for category in objects.categories])

    def likeliest_names(self, matches: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities (B, N) and rows (B, N) of the names to offer, from the object detector's `matches`."""
        probabilities, rows = self.objects.probabilities(matches).masked_fill(self._too_broad, -1).topk(NAMES)
        return probabilities, rows

    def __call__(
        self, features: Tensor, logits: Tensor, probabilities: Tensor, rows: Tensor, names: Sequence[Sequence[Category]]
    ) -> Shortlist:
        """`logits` (B, V) are the concept detector's. The other three describe each picture's N names."""
        forms = [name_forms(own) for own in names]
        heads = torch.tensor([self.vocabulary.encode(words[-1] for words in own) for own in forms])
        parts = [torch.arange(self.common).expand(len(logits), -1)]
        for start, end, count in ((self.common, self.first_phrase, RARE_WORDS), (self.first_phrase, None, PHRASES)):
            part = logits[:, start:end]
            parts.append(start + part.topk(min(count, part.shape[1])).indices)
        entries = torch.cat([*parts, heads], dim=1)
        # A name of one word takes that word's place.
        alone = torch.tensor([[len(words) == 1 for words in own] for own in forms]) & (heads != UNKNOWN)
        available = (entries[:, :, None] != heads.masked_fill(~alone, -1)[:, None]).all(2)
        available[:, -2 * NAMES :] = torch.tensor([[w not in own[:i] for i, w in enumerate(own)] for own in forms])
        vectors = self.table.embed(self.objects.vectors[rows] - self.table.centre)
        kinds = torch.tensor([_kinds(own) for own in names])
        return Shortlist(
            features, entries.short(), logits.gather(1, entries), available, rows, probabilities, vectors, kinds
        )


def name_forms(names: Sequence[Category]) -> list[tuple[str, ...]]:
    """The words of each name's singular, and then those of each plural."""
    forms = [*(name.name for name in names), *(name.plural for name in names)]
    return list(map(words_of, forms))


@lru_cache(maxsize=50_000)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(caption_words(text)) or (text,)


def _kinds(names: Sequence[Category]) -> list[int]:
    groups = [3 * GROUPS.index(name.group) for name in names]
    singular = [
        group + (0 if name.article else 2 if _is_plural(name) else 1) for group, name in zip(groups, names, strict=True)
    ]
    return [*singular, *(group + 2 for group in groups)]


def _is_plural(name: Category) -> bool:
    return name.name == name.plural and name.name.endswith("s")


class Tokeniser:
    """Turns a caption's words into the tokens of one picture's shortlist, with the longest names and phrases whole."""

    def __init__(self, vocabulary: Vocabulary, names: Sequence[Category], phrases: Sequence[int] = ()) -> None:
        self._index = vocabulary.index
        self._whole = {tuple(vocabulary.words[token].split()): token for token in phrases}
        self._whole |= {words: len(vocabulary) + place for place, words in reversed(list(enumerate(name_forms(names))))}
        self._lengths = sorted({len(words) for words in self._whole}, reverse=True)
        self._openers = {words[0] for words in self._whole}

    def __call__(self, words: Sequence[str]) -> tuple[list[int], list[int]]:
        """The tokens, and for each word the place of its token among them."""
        tokens: list[int] = []
        places: list[int] = []
        while (start := len(places)) < len(words):
            token, size = self._index.get(words[start], UNKNOWN), 1
            for length in self._lengths if words[start] in self._openers else ():
                if (span := tuple(words[start : start + length])) in self._whole:
                    token, size = self._whole[span], len(span)
                    break
            places += [len(tokens)] * size
            tokens.append(token)
        return tokens, places

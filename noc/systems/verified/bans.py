"""What a search may not say: a content word twice, or a colour before a person."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from noc.decoding.diverse import Bans
from noc.decoding.grammar import SKIN_COLOURS
from noc.systems.compositional.phrases import CROWD, PERSON
from noc.systems.verified.shortlist import words_of
from noc.text import COLOURS, COMMA, PEOPLE, STOP_WORDS

MAY_RECUR = STOP_WORDS | COLOURS | {COMMA}
PERSONAL = PEOPLE | PERSON | CROWD | {"face", "faces", "skin", "male", "female", "males", "females"}


class ColumnTraits:
    """What the bans need to know of some columns, of which the first has the number `start`."""

    def __init__(self, texts: Sequence[str], start: int = 0) -> None:
        self.holders: dict[str, list[int]] = {}
        """For each stem of a content word, the columns that hold it."""
        self.colours: list[int] = []
        self.people: list[int] = []
        self.coloured_people: list[int] = []
        for column, words in enumerate(map(words_of, texts), start):
            for stem in _stems(words):
                self.holders.setdefault(stem, []).append(column)
            self.colours += [column] * (words[-1] in SKIN_COLOURS)
            self.people += [column] * (words[0] in PERSONAL)
            self.coloured_people += [column] * any(a in SKIN_COLOURS and b in PERSONAL for a, b in pairwise(words))


common_traits = lru_cache(maxsize=4)(ColumnTraits)
"""The common words open every shortlist."""


class ShortlistBans(Bans):
    """The bans among one picture's columns."""

    def __init__(self, texts: Sequence[str], common: int, kinds_of_person: Sequence[int]) -> None:
        """`texts` are all the columns', and `kinds_of_person` those of the names that are."""
        self._texts, self._parts = texts, (common_traits(tuple(texts[:common])), ColumnTraits(texts[common:], common))
        self._colours = {column for part in self._parts for column in part.colours}
        self._people = [*kinds_of_person, *(column for part in self._parts for column in part.people)]
        self.coloured_people = [column for part in self._parts for column in part.coloured_people]
        """The phrases and names that give a person's colour."""

    def ever(self, column: int) -> list[int]:
        stems = _stems(words_of(self._texts[column]))
        return [other for stem in stems for part in self._parts for other in part.holders.get(stem, ())]

    def directly(self, column: int) -> list[int]:
        return [column, *self._people] if column in self._colours else [column]


@lru_cache(maxsize=50_000)
def _stems(words: tuple[str, ...]) -> frozenset[str]:
    """The content words, in a form that the singular and the plural share."""
    return frozenset(word.removesuffix("s").removesuffix("e") for word in words if word not in MAY_RECUR)

"""What a caption may not say next, given its words so far.

Masks cover the vocabulary and two more places, for the singular and the plural of a detected object's name.
"""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from noc.coco_objects import OBJECTS
from noc.search import RULED_OUT, Tokens
from noc.text import ARTICLES, COLOURS, NUMBERS, PREPOSITIONS, SIZES, STOP_WORDS, tokenize, word_set
from noc.vision.naming import Name
from noc.vocabulary import END, SPECIAL, Vocabulary

CLOSERS = word_set("it them him other up down out off outside inside around by together")
"""The stop words that can end a sentence."""
UNFINISHED = word_set("next front filled covered topped full holding wearing having carrying made couple")
OPEN = (STOP_WORDS - CLOSERS) | SIZES | NUMBERS | UNFINISHED
PEOPLE = word_set("man men woman women person people boy boys girl girls child children kid kids guy lady baby couple")
SKIN = word_set("black white brown yellow red")
SEVERAL = NUMBERS | word_set("and people men women children couple group herd pair bunch family")
GROUPS = word_set("couple group herd pair flock crowd row")
PORTIONS = word_set("piece slice")
UNCOUNTED = word_set("hair food luggage grass water snow furniture broccoli bread meat traffic dirt sand ski")
"""These take no "a". Nor, in a caption, does one ski."""
SAME_IN_PLURAL = word_set("sheep fish deer aircraft people men women children cattle")
PRONOUNS = word_set("it them him some each another other this that")
PREDICATES = word_set("sitting standing holding wearing laying lying")
FREQUENT = 1500
POSSESSIVES = word_set("his her its their")
LINKS = word_set("and with is are that sits stands rests lies flies swims hangs looks walks has")
BEFORE_ONE = ARTICLES | POSSESSIVES | COLOURS | SIZES
ONE, MANY = "<name>", "<names>"
BEFORE_MANY = PREPOSITIONS | POSSESSIVES | COLOURS | SIZES | NUMBERS | {"the", "some", "and", SPECIAL[END]}
DOUBLES = [
    *OBJECTS[1:],
    *(pair.split() for pair in ("bike motorcycle", "street road", "tub bathtub", "room bedroom", "room kitchen")),
    *(pair.split() for pair in ("room bathroom", "bathroom restroom", "water lake", "water river", "water ocean")),
]
"""A second word from one of these names the same thing twice, as in "a cat and a kitten"."""


class Grammar:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.names = (len(vocabulary), len(vocabulary) + 1)
        self._words = (*vocabulary.words, ONE, MANY)
        self.nouns = nouns = frozenset(vocabulary.nouns)
        twins = {word: self._twin(word) for word in vocabulary.words}
        self.twins = torch.tensor([*vocabulary.encode(twins.values()), *reversed(self.names)])
        """Each word in its other number, where that is regular and known; else the word."""
        self._plurals = {word for word in nouns if len(twins[word]) < len(word) and twins[word] in nouns}
        self._singulars = {twins[word] for word in self._plurals} - SAME_IN_PLURAL
        self._participles = {word for word in vocabulary.words if word.endswith(("ing", "ed"))} - nouns
        # A frequent word that never heads a phrase is an adjective wherever it follows an article.
        adjectives = set(vocabulary.words[len(SPECIAL) : FREQUENT]) - STOP_WORDS - nouns - {"close", "few", "next"}
        self._modifiers = (adjectives - NUMBERS) | COLOURS | SIZES | {"and", "very"}
        self._repeats = [[] if word in STOP_WORDS else vocabulary.encode([word, twins[word]]) for word in twins]
        self._repeats += [list(self.names)] * 2
        self._doubles: list[list[int]] = [[] for _ in self._words]
        for names in DOUBLES:
            tokens = [vocabulary.index[form] for name in names if name in twins for form in (name, twins[name])]
            for token in tokens:
                self._doubles[token] += tokens
        end, closers = {SPECIAL[END]}, (STOP_WORDS - {"and", "very", "other"}) | PREDICATES
        self._bans = {
            "end": self.mask(end),
            "closer": self.mask(closers | end),
            "closer of a noun": self.mask(closers | end | self._participles | {"and"}),
            "no object": self.mask((closers - ARTICLES - POSSESSIVES - PRONOUNS) | end),
            "plural": self.mask(self._plurals),
            "people": self.mask(PEOPLE | {"face", "faces", "skin"}),
            "reciprocal": self.mask(["each", "together"]),
            "no link": ~self.mask(PREPOSITIONS | LINKS | self._participles | end),
            "one name": torch.arange(len(self._words)) == self.names[0],
            "many names": torch.arange(len(self._words)) == self.names[1],
        }

    def mask(self, words: Iterable[str]) -> Tensor:
        return pad(self.vocabulary.mask(words), (0, 2))

    def _twin(self, word: str) -> str:
        forms = (f"{word}s", f"{word}es", word.removesuffix("s"), word.removesuffix("es"))
        return next((form for form in forms if form != word and len(form) > 2 and form in self.vocabulary.index), word)

    def _opening(self, words: list[str]) -> list[str]:
        """The words before the phrase in hand, up to its determiner or "of"."""
        end = len(words)
        while end and words[end - 1] in self.nouns:
            end -= 1
        start = end
        while start and words[start - 1] in self._modifiers:
            start -= 1
        return words[:start] if end - start < 4 else []

    def _broken_by(self, tokens: Tokens, name: Name | None) -> list[bool]:
        """Which of `_bans` hold after `tokens`."""
        words = [SPECIAL[END], *(self._words[token] for token in tokens)]
        last, (before, opener) = words[-1], ["", "", *self._opening(words)][-2:]
        counted = opener in NUMBERS or (opener == "of" and before in GROUPS)
        bare = last not in self.nouns
        misnumbered = (counted and last in self._singulars) or (opener == "a" and last in UNCOUNTED)
        uncounted_name = bool(name and not name.thing.article)
        holding = {
            "end": last in OPEN or len(tokens) < 2 or (last == "other" and words[-2] != "each"),
            # With the likely nouns banned, a model would else write "a large in front of".
            "closer": bare and last != "of" and (opener in ARTICLES | {"of"} or opener in NUMBERS - {"few"}),
            "closer of a noun": misnumbered,
            "no object": last == "of",
            "plural": opener == "a" or (opener == "of" and before in PORTIONS),
            "people": last in SKIN,  # No colour for a person's skin.
            "reciprocal": MANY not in words and SEVERAL.isdisjoint(words) and self._plurals.isdisjoint(words),
            # A name heads its phrase, which rules out "a teddy okapi" and "a toucan feeder".
            "no link": last in (ONE, MANY),
            "one name": counted or not (last in BEFORE_ONE or (uncounted_name and last in BEFORE_MANY)),
            "many names": last not in BEFORE_MANY,
        }
        return [holding[ban] for ban in self._bans]

    def penalties(self, shortlist: Tensor, name: Name | None) -> Callable[[Sequence[Tokens]], Tensor]:
        """From each beam's words to `RULED_OUT` for those of `shortlist` that may not follow them."""
        bans = RULED_OUT * torch.stack([mask[shortlist] for mask in self._bans.values()])
        column = {word: place for place, word in enumerate(shortlist.tolist())}

        def penalise(beams: Sequence[Tokens]) -> Tensor:
            scores = torch.tensor([self._broken_by(tokens, name) for tokens in beams], dtype=torch.float) @ bans
            said = [
                row * len(column) + column[word]
                for row, tokens in enumerate(beams)
                for place, token in enumerate(tokens, start=1)
                # Side by side, doubles make one name: "laptop computer".
                for word in self._repeats[token] + (self._doubles[token] if place < len(tokens) else [])
                if word in column
            ]
            return scores.flatten().index_fill_(0, torch.tensor(said, dtype=torch.long), RULED_OUT).view_as(scores)

        return penalise

    def covered_by(self, tokens: Sequence[int]) -> list[int]:
        """The words that would only repeat one of `tokens`."""
        return [word for token in tokens for word in self._repeats[token] + self._doubles[token]]

    def unsayable(self, name: Name | None) -> Tensor:
        """A name stands for its lookalikes and its own words, which then have no place beside it."""
        banned = pad(self.vocabulary.unsayable, (0, 2), value=name is None)
        if name:
            banned[name.forms] = True
            banned |= self.mask(set(tokenize(f"{name.thing.name} {name.thing.plural}")) - STOP_WORDS)
            banned[self.names[1]] = not name.may_be_several
        return banned

    def words(self, tokens: Sequence[int], name: Name | None) -> list[str]:
        """The tokens as words, with a many-word name as one."""
        words: list[str] = []
        for token in tokens:
            if name is None or token < len(self.vocabulary):
                words.append(self.vocabulary.words[token])
                continue
            start = len(words)
            while start and words[start - 1] in COLOURS | SIZES | {"and"}:
                start -= 1
            if set(name.thing.name.lower().split()) & (COLOURS | SIZES) and words[start - 1 : start] == ["a"]:
                del words[start:]  # Not "a brown black bear".
            if (token == self.names[1] or not name.thing.article) and words[start - 1 : start] == ["a"]:
                del words[start - 1]
            uncounted = not name.thing.article
            words.append(name.thing.name if token == self.names[0] or uncounted else name.thing.plural)
        return words

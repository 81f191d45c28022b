"""What a caption may not say: the filters of the beam search.

Masks cover the vocabulary and two more places, for the singular and the plural of a detected object's name.
"""

from collections.abc import Iterable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from noc.search import RULED_OUT, Filter, rule_out
from noc.text import ARTICLES, COLOURS, NUMBERS, PREPOSITIONS, SIZES, STOP_WORDS, tokenize, word_set
from noc.vision.naming import Name
from noc.vocabulary import END, UNKNOWN, Vocabulary

CLOSERS = word_set("it them him other up down out off outside inside around by together")
"""The stop words that can end a sentence."""
UNFINISHED = word_set("next front filled covered topped full holding wearing having carrying made couple")
PEOPLE = word_set("man men woman women person people boy boys girl girls child children kid kids guy lady baby couple")
SKIN = word_set("black white brown yellow red")
SEVERAL = word_set("and people men women children couple group herd pair bunch family")
PRONOUNS = word_set("it them him some each another other this that")
PREDICATES = word_set("sitting standing holding wearing laying lying")
FREQUENT = 1500
POSSESSIVES = word_set("his her its their")
LINKS = word_set("and with is are that sits stands rests lies flies swims hangs looks walks has")


class Grammar:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.names = (len(vocabulary), len(vocabulary) + 1)
        self._unsayable = self._mask(vocabulary.withheld)
        self._unsayable[UNKNOWN] = True
        self._nouns = self._mask(vocabulary.nouns)
        self._content = pad(vocabulary.content, (0, 2), value=True)
        self._open = self._mask((STOP_WORDS - CLOSERS) | SIZES | NUMBERS | UNFINISHED)
        self._skin, self._people = self._mask(SKIN), self._mask(PEOPLE | {"face", "faces", "skin"})
        # A frequent word that never heads a phrase is an adjective wherever it follows an article.
        frequent = self._mask(set(vocabulary.words[:FREQUENT]) - {"close", "few", "next"})
        self._inside_phrase = self._mask(COLOURS | SIZES | {"and"}) | (frequent & self._content & ~self._nouns)
        self._openers = self._mask(ARTICLES | (NUMBERS - {"few"}) | {"of"})
        self._a, self._of = self._mask(["a"]), self._mask(["of"])
        self._after_modifier = self._mask(STOP_WORDS - {"and", "very", "other"} | PREDICATES)
        self._after_of = self._after_modifier & ~self._mask(ARTICLES | POSSESSIVES | PRONOUNS)
        self._after_modifier[END] = self._after_of[END] = True
        self._plurals = self._nouns & self._mask(
            w for w in vocabulary.words if w[-1] == "s" and w[-2:] not in ("ss", "us", "is")
        )
        self._twins = torch.tensor([*map(self._twin, vocabulary.words), *reversed(self.names)])
        self._reciprocal, self._several = self._mask(["each", "together"]), self._mask(NUMBERS | SEVERAL)
        self._several[self.names[1]] = True
        self._several |= self._plurals
        participles = {word for word in vocabulary.words if word.endswith(("ing", "ed"))} - set(vocabulary.nouns)
        self._after_name = self._mask(PREPOSITIONS | LINKS | participles)
        self._after_name[END] = True
        self._before_one = self._mask(ARTICLES | POSSESSIVES | COLOURS | SIZES)
        self._before_many = self._mask(PREPOSITIONS | POSSESSIVES | COLOURS | SIZES | NUMBERS | {"the", "some", "and"})
        self._before_many[END] = True

    def _mask(self, words: Iterable[str]) -> Tensor:
        return pad(self._vocabulary.mask(words), (0, 2))

    def _twin(self, word: str) -> int:
        """The word in its other number, where that is regular and known; else the word."""
        forms = (f"{word}s", f"{word}es", word.removesuffix("s"), word.removesuffix("es"))
        index = self._vocabulary.index
        return index[next((form for form in forms if form != word and len(form) > 2 and form in index), word)]

    def filters(self, probabilities: Tensor, floor: float, name: Name | None) -> list[Filter]:
        """`floor` is the detector's probability, in either number, below which a noun is taken to be absent."""
        seen = pad(probabilities, (0, 2), value=1.0)
        banned = self._unsayable | (self._nouns & self._content & (torch.maximum(seen, seen[self._twins]) < floor))
        if name:
            banned[name.forms] = True
            banned |= self._mask(tokenize(name.thing.name)[-1:] + tokenize(name.thing.plural)[-1:])
            banned[self.names[1]] = not name.may_be_several
        else:
            banned[list(self.names)] = True
        penalties = RULED_OUT * banned
        filters: list[Filter] = [lambda _, scores: scores.add_(penalties)]
        filters += [self._repeats, self._headless, self._early_ends, self._misfits]
        return [*filters, partial(self._misplaced, name)] if name else filters

    def _repeats(self, history: Tensor, scores: Tensor) -> None:
        said = torch.cat([history, self._twins[history]], dim=1)
        scores.scatter_add_(1, said, RULED_OUT * self._content[said])

    def _headless(self, history: Tensor, scores: Tensor) -> None:
        """A phrase keeps its noun. With the likely nouns banned, a model would else write "a large in front of"."""
        opener = torch.full((len(history),), END)
        for tokens in history[:, -4:].T:
            opener = torch.where(self._openers[tokens], tokens, opener.masked_fill(~self._inside_phrase[tokens], END))
        after_of = self._of[history[:, -1]]
        rule_out(scores, after_of, self._after_of)
        rule_out(scores, self._openers[opener] & ~after_of, self._after_modifier)
        rule_out(scores, self._a[opener], self._plurals)

    def _early_ends(self, history: Tensor, scores: Tensor) -> None:
        scores[self._open[history[:, -1]] | (history.shape[1] < 3), END] = RULED_OUT

    def _misfits(self, history: Tensor, scores: Tensor) -> None:
        """No colour for a person's skin, and no "each other" for one thing alone."""
        rule_out(scores, self._skin[history[:, -1]], self._people)
        rule_out(scores, ~self._several[history].any(1), self._reciprocal)

    def _misplaced(self, name: Name, history: Tensor, scores: Tensor) -> None:
        """A name heads its phrase, which rules out "a teddy okapi" and "a toucan feeder"."""
        last = history[:, -1]
        one, many = self.names
        rule_out(scores, last >= one, ~self._after_name)
        scores[~(self._before_one[last] | (self._before_many[last] & (not name.thing.article))), one] = RULED_OUT
        scores[~self._before_many[last], many] = RULED_OUT

    def words(self, tokens: Sequence[int], name: Name | None) -> list[str]:
        """The tokens as words, with a many-word name as one."""
        words: list[str] = []
        for token in tokens:
            if name is None or token < len(self._vocabulary):
                words.append(self._vocabulary.words[token])
                continue
            start = len(words)
            while start and words[start - 1] in COLOURS | SIZES | {"and"}:
                start -= 1
            if set(name.thing.name.lower().split()) & (COLOURS | SIZES) and words[start - 1 : start] == ["a"]:
                del words[start:]  # Not "a brown brown bear".
            if (token == self.names[1] or not name.thing.article) and words[start - 1 : start] == ["a"]:
                del words[start - 1]
            uncounted = not name.thing.article
            words.append(name.thing.name if token == self.names[0] or uncounted else name.thing.plural)
        return words

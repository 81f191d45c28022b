"""What a system wants of a caption: a good grade first, then the object's name, and the words that people would use."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from operator import add

import torch
from torch import Tensor

from noc.perception.categories import Category
from noc.perception.vocabulary import Vocabulary
from noc.systems.verified.candidates import Items, Naming
from noc.systems.verified.evidence import Evidence
from noc.systems.verified.grader import Grades

NGRAMS = 3
"""The longest."""
STOP_WORD_RARITY, MAX_WORD_RARITY, MAX_RARITY = 0.3, 6, 7
FORCED = 100


@dataclass(frozen=True)
class Subject:
    """The object that a caption may name."""

    category: Category
    probability: float
    match: float
    """How well the picture matches any object category."""


@dataclass(frozen=True)
class Utility:
    """The weights of what is added to a caption's chance of being Good or better. Chosen on the validation splits."""

    excellent: float = 0.5
    """Of the chance that it is Excellent."""
    consensus: float = 0.4
    """Of its agreement with the candidates in the style of people's captions."""
    nouns_covered: float = 0.25
    """Of the share of the detected nouns' probability that it says."""
    own_model: float = 0.017
    """Of how much likelier the system's own language model finds it than the other system's does."""
    length: float = 0.005
    """Against the square of its distance from `usual_words`."""
    usual_words: int = 8
    name: float = 0.4
    """For saying the object's name. That gains more by its probability, and by its match above `usual_match`."""
    name_probability: float = 0.6
    name_match: float = 12
    usual_match: float = 0.14
    finalists: int = 3
    """How many of the best candidates the quality estimator then reviews."""
    review: float = 0.8
    """Of its chance of Good or better."""
    finalists_name: float = 1.5
    """The factor on a finalist's gain for the name, since the review favours safer words."""

    def terms(self, evidence: Evidence, grades: Grades, consensus: Tensor, model: int) -> dict[str, Tensor]:
        """Each (R,), under its name in `ScoreParts`, but for the name's. The utility is their sum.

        `model` is the place of the system's own among the evidence's likelihoods.
        """
        likelihoods = evidence.log_likelihoods
        return {
            "grade": grades.good.sigmoid() + self.excellent * grades.excellent.sigmoid(),
            "consensus": self.consensus * consensus,
            "coverage": self.nouns_covered * evidence.nouns_covered,
            "style": self.own_model * (likelihoods[:, model] - likelihoods[:, 1 - model]),
            "length": -self.length * (evidence.lengths - 1 - self.usual_words).square(),
        }

    def of_naming(self, candidates: Sequence[Items], subject: Subject, naming: Naming) -> Tensor:
        """(R,)"""
        forms = {subject.category.name, subject.category.plural}
        preferred = (
            self.name
            + self.name_probability * subject.probability
            + self.name_match * (subject.match - self.usual_match)
        )
        bonus = {"free": 0, "preferred": max(0, preferred), "forced": FORCED}[naming]
        return bonus * torch.tensor([not forms.isdisjoint(items) for items in candidates]).float()


class Consensus:
    """Agreement between captions over their n-grams, of which the rarer count more, as in CIDEr."""

    def __init__(self, vocabulary: Vocabulary, prior: Tensor) -> None:
        """`prior` (V,) is each word's log-odds of being in a caption."""
        rarities = torch.where(
            vocabulary.content, (-prior - 1).clamp(STOP_WORD_RARITY, MAX_WORD_RARITY), STOP_WORD_RARITY
        )
        self._rarities = dict(zip(vocabulary.words, rarities.tolist(), strict=True))

    def __call__(self, captions: Sequence[Sequence[str]], references: Sequence[int]) -> Tensor:
        """(R,) Each caption's mean cosine with those at the places `references`."""
        vectors, mean = [self._vector(words) for words in captions], Counter[Hashable]()
        for place in references:
            mean.update(vectors[place])
        sums = [sum(vector[ngram] * mean[ngram] for ngram in vector if ngram in mean) for vector in vectors]
        return torch.tensor(sums) / max(1, len(references)) / NGRAMS

    def _vector(self, words: Sequence[str]) -> Mapping[Hashable, float]:
        own = [self._rarities.get(word, MAX_WORD_RARITY) for word in words]
        vector: dict[Hashable, float] = {}
        ngrams: Sequence[Hashable] = words
        rarities = own
        for size in range(1, NGRAMS + 1):
            weights = dict(zip(ngrams, [one if one < MAX_RARITY else MAX_RARITY for one in rarities], strict=True))
            norm = math.hypot(*weights.values())
            vector |= {ngram: weight / norm for ngram, weight in weights.items()}
            ngrams, rarities = list(zip(ngrams, words[size:], strict=False)), list(map(add, rarities, own[size:]))
        return vector

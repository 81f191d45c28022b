"""Which words a picture's caption may use, and how far the detector's evidence favours each."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from noc.coco_objects import OBJECTS
from noc.grammar import Grammar
from noc.search import RULED_OUT, Choices
from noc.text import word_set
from noc.vision.naming import Name

SHORTLIST = 450
"""The detector's likeliest words join the stop words in a search. The others would hardly ever be chosen."""
FILLERS = word_set("top that lush each next bunch there")
"""These make the stock phrases: "on top of", "that is", "lush green", "next to each other"."""


@dataclass(frozen=True)
class GroundingSettings:
    """Chosen on validation and out-of-fold training pictures."""

    floor: float = 0.04
    """The detector's probability, in either number, below which a noun is taken to be absent."""
    seen: float = 2.0
    """Added to a content word's log-probability, times the detector's probability for it."""
    doubt: float = 1.5
    """Against a content word, times the chance that none of several describers would use it."""
    invention: float = 6.0
    """Against one of COCO's objects, times the same chance for all its names together."""
    filler: float = 0.7
    brevity: float = 1.1
    """See `Choices`. Half of it holds with a name: around an unfamiliar thing, more words are mostly invented."""
    novel: float = 0.1
    """The probability above which NOC has to say a noun that no paired caption holds."""

    @classmethod
    def none(cls) -> "GroundingSettings":
        """Likelihood alone, as in the papers."""
        return cls(0, 0, 0, 0, 0, brevity=0, novel=1)


class Grounding:
    def __init__(self, grammar: Grammar, settings: GroundingSettings | None = None) -> None:
        self.grammar, self.settings = grammar, settings or GroundingSettings()
        vocabulary = grammar.vocabulary
        self._content = pad(vocabulary.content, (0, 2))
        self._nouns = grammar.mask(vocabulary.nouns) & self._content
        novel = grammar.mask(vocabulary.unpaired)
        self._novel = novel & novel[grammar.twins] & self._nouns & ~grammar.mask(vocabulary.withheld)
        self._fillers = grammar.mask(FILLERS)
        objects = torch.stack([grammar.mask([names[0].split()[-1], *names]) for names in OBJECTS])
        self._objects = (objects | objects[:, grammar.twins]).float()

    def missed_novel_noun(self, probabilities: Tensor, said: Sequence[int]) -> list[int]:
        """Both numbers of the likeliest noun that no paired caption holds, if it is in sight and was not `said`."""
        seen, twins = pad(probabilities, (0, 2)) * self._novel, self.grammar.twins
        seen = torch.maximum(seen, seen[twins])
        seen[self.grammar.covered_by(said)] = 0
        best = int(seen.argmax())
        return sorted({best, int(twins[best])}) if seen[best] > self.settings.novel else []

    def choices(self, probabilities: Tensor, name: Name | None, required: Sequence[int] = ()) -> Choices:
        grammar, settings = self.grammar, self.settings
        seen = pad(probabilities, (0, 2))
        either = torch.maximum(seen, seen[grammar.twins])
        unmentioned = (1 - (self._objects @ seen).clamp(max=1)) ** 3
        bonus = settings.seen * seen - settings.filler * self._fillers
        bonus -= settings.doubt * (1 - either) ** 4 * self._content
        bonus -= settings.invention * unmentioned @ self._objects / self._objects.sum(0).clamp(min=1)
        absent = self._nouns & (either < settings.floor)
        bonus[absent | grammar.unsayable(name)] = RULED_OUT
        words = (~self._content).index_fill(0, seen.topk(min(SHORTLIST, len(seen))).indices, True).nonzero()[:, 0]
        required, brevity = (grammar.names, settings.brevity / 2) if name else (required, settings.brevity)
        return Choices(words, bonus[words], grammar.penalties(words, name), frozenset(required), brevity)

"""What a system is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, Self, TypeVar

from torch import Tensor

from noc.backbones.registry import load_backbone
from noc.decoding.decoder import Decoder
from noc.decoding.options import DecodingOptions
from noc.explanations import Candidate, ChosenBy, Scored, WordChoice
from noc.perception.entities.kinds import LandmarkKind
from noc.perception.recognition import Perception
from noc.perception.scene import Scene
from noc.perception.tags import Tagger
from noc.perception.vocabulary import Vocabulary
from noc.records import Tag
from noc.systems.registry import SYSTEMS
from noc.text import sentence

Part = TypeVar("Part")
Sentences = list[list[str]]
"""Captions as words, best first. A name of several words is one item."""


@dataclass(frozen=True)
class Sentence:
    """A caption's text, and those of its words that no paired training caption holds."""

    text: str
    novel_words: Sequence[str] = ()

    @classmethod
    def from_words(cls, words: Sequence[str], novel: Collection[str]) -> Self:
        """A name of several words is one item of `words`. A novel word that opens the caption takes its capital."""
        found = (word for word in dict.fromkeys(words) if word in novel)
        return cls(sentence(words), [sentence([word])[:-1] if word == words[0] else word for word in found])


class Trace(NamedTuple):
    """The stages of an `Explanation` that come before the confidence model."""

    concepts: list[Scored]
    candidates: list[Candidate]
    winner: str
    chosen_by: ChosenBy
    words: list[WordChoice] | None
    rewritten: str | None


@dataclass(frozen=True)
class Description:
    """What a system says of a scene, before the confidence model has scored it."""

    sentences: Iterable[Sentence]
    """Best first, and at least one. It is read once, and only as far as is needed."""
    tags: Sequence[Tag] = ()
    back_off: Sentence | None = None
    """What to show if the best sentence's confidence is under the threshold; without it, that sentence is shown."""
    plainer: Iterable[Sequence[Sentence]] = ()
    """Steps to try ahead of `back_off`, each with forms of the best sentence. It is read only as far as is needed."""
    trace: Callable[[], Trace] | None = None
    """How the system came to its best sentence. It is called only for an explanation."""

    @classmethod
    def from_words(
        cls,
        sentences: Iterable[Sequence[str]],
        tags: Sequence[Tag],
        novel: Collection[str],
        fallback: Sequence[str],
        backs_off: bool = False,
    ) -> Self:
        """`fallback` is said if a search finished no sentence."""
        found = [words for words in sentences if words] or [fallback]
        back_off = Sentence.from_words(fallback, novel) if backs_off else None
        return cls((Sentence.from_words(words, novel) for words in found), tags, back_off)


class System(ABC):
    """A captioner. It is built at its first use, from the weights folder."""

    writer: "Writer | None" = None

    def __init__(self, weights: "WeightsFolder") -> None:
        self.weights = weights

    @abstractmethod
    def describe(self, scene: Scene) -> Description: ...


class Writer(ABC):
    """What gives a system its sentences: a proposer with the verifier, or else the paper's own models."""

    @abstractmethod
    def sentences(self, scene: Scene) -> Sentences:
        """There may be none."""

    def sentences_about(self, scene: Scene, kind: LandmarkKind) -> Sentences:
        """First those with a noun that the name of such a landmark can replace."""
        return sorted(self.sentences(scene), key=kind.nouns.isdisjoint)

    def concept_logits(self, scene: Scene) -> Tensor:
        """(V,) What the tags are drawn from."""
        return scene.concept_logits

    def concepts(self, scene: Scene) -> list[Scored] | None:
        """The likeliest of the detections that the language model was given, if they are more than the nouns."""
        return None

    def candidates(self, scene: Scene, sentences: Sentences) -> list[Candidate]:
        """The `sentences` that it gave for the scene, best first, with any scores."""
        return [Candidate(caption=sentence(words)) for words in sentences]

    def word_choices(self, scene: Scene, words: list[str]) -> list[WordChoice] | None:
        """How the search came to each word of one of its sentences, if it can tell."""
        return None


class WeightsFolder:
    """A folder made by `noc train`. Each part is read at its first use, so one in training serves what it has."""

    def __init__(self, path: Path, device: str = "cpu") -> None:
        self.path = path
        self.vocabulary = Vocabulary.load(path / "vocabulary.json")
        self.backbone = load_backbone(self.vocabulary.backbone, device)
        self._parts: dict[Callable[[Self], Any], Any] = {}

    @property
    def is_verified(self) -> bool:
        """Whether it holds two proposers and a verifier, in place of the papers' own networks."""
        return self.vocabulary.is_verified

    @cached_property
    def perception(self) -> Perception:
        return Perception(self.path, self.vocabulary, self.backbone)

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(self.vocabulary, DecodingOptions().or_saved_in(self.path))

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(self.vocabulary, self.perception.categories)

    def shared(self, load: Callable[[Self], Part]) -> Part:
        """What `load` makes of this folder, made once for all the systems that ask."""
        if load not in self._parts:
            self._parts[load] = load(self)
        return self._parts[load]

    def system(self, name: str) -> System:
        return self.shared(resolve_name(SYSTEMS[name].implementation))

"""The two shipped captioners' sentences for one scene, best first. No search runs twice."""

from collections.abc import Callable
from functools import cached_property

from torch import Tensor

from noc.entities.kinds import KINDS
from noc.entities.rewrite import with_landmark, with_people
from noc.models import Models
from noc.novel.captioner import Drafts
from noc.scene import Scene
from noc.text import holds, tokenize
from noc.vision.naming import Name

Sentences = list[list[str]]


class Writer:
    def __init__(self, models: Models, scene: Scene) -> None:
        self._models, self._scene = models, scene
        self._nouns = models.grounding.grammar.nouns
        self._drafts: dict[Name | None, Drafts] = {}
        self._ranked: dict[Name | None, Sentences] = {}

    @cached_property
    def visual(self) -> Tensor:
        """NOC's own classifier's logits."""
        return self._models.noc.model.classifier(self._scene.features)

    def _drafted(self, name: Name | None) -> Drafts:
        if name not in self._drafts:
            self._drafts[name] = self._models.noc.drafts(self.visual, name)
        return self._drafts[name]

    def _reranked(self, name: Name | None) -> Sentences:
        if name not in self._ranked:
            pipeline, scene = self._models.pipeline, self._scene
            drafts = self._drafted(name) if pipeline.reranker.recurrent else None
            self._ranked[name] = pipeline.ranked(scene.features, scene.logits, name, drafts)
        return self._ranked[name]

    def noc(self) -> Sentences:
        return self._naming(lambda name: self._drafted(name).sentences, self._scene.name)

    def pipeline(self, entities: bool) -> Sentences:
        scene, name = self._scene, self._scene.name
        if entities and scene.landmark and not (scene.sighting and scene.sighting.taught):
            # The sentence is planned around the landmark, whose own name says more than "a campanile" would.
            kind = KINDS[scene.landmark.landmark.kind]
            name = self._models.namer.generic(kind.noun, kind.nouns) if kind.noun in kind.nouns else None
        found = self._naming(self._reranked, name)
        if entities and scene.people:
            names = [person.name for person in scene.people]
            found = [with_people(words, names, scene.faces, self._nouns) for words in found]
        if entities and scene.landmark:
            found = [with_landmark(words, scene.landmark.landmark, self._nouns) for words in found]
        return found

    def _naming(self, decode: Callable[[Name | None], Sentences], name: Name | None) -> Sentences:
        """Require the name, unless the models know it and the caption holds it anyway."""
        if name and name.thing.id and all(self._is_seen(word) for word in tokenize(name.thing.name)):
            forms, free = [tokenize(name.thing.name), tokenize(name.thing.plural)], decode(None)
            if any(holds(words, form) for words in free[:1] for form in forms):
                return free
        return decode(name) or decode(None)

    def _is_seen(self, word: str) -> bool:
        """Whether a search without the name has a fair chance to say the word."""
        index, twins = self._models.vocabulary.index, self._models.grounding.grammar.twins
        forms = [index[word], int(twins[index[word]])] if word in index else []
        return float(self._scene.logits[forms].sigmoid().sum()) > 0.1

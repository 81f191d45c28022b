"""The three forms of the pipeline that its paper compares, as systems."""

from collections.abc import Collection, Iterator
from functools import partial

from noc.perception.entities.kinds import LANDMARK_KINDS
from noc.perception.scene import Scene
from noc.systems.base import Description, Sentence, Sentences, System, WeightsFolder, Writer
from noc.systems.compositional.back_off import without_a_detail, without_the_relation
from noc.systems.compositional.entity_rewrite import with_landmark, with_people
from noc.systems.compositional.writer import GroundedPipeline
from noc.systems.explanation import trace_of
from noc.systems.proper_names import with_proper_name
from noc.systems.templates import concept_back_off, entity_back_off, of_image_type
from noc.systems.verified.evidence import load_composer
from noc.systems.verified.utility import Utility
from noc.systems.verified.verifier import VerifiedWriter

PIPELINE_UTILITY = Utility()


def load_writer(weights: WeightsFolder) -> Writer:
    if weights.is_verified:
        return VerifiedWriter(weights, load_composer, PIPELINE_UTILITY)
    return weights.shared(GroundedPipeline)


class BasicSystem(System):
    """The paper's Basic: detected words, a language model and re-ranking."""

    backs_off = False

    def __init__(self, weights: WeightsFolder) -> None:
        super().__init__(weights)
        self.writer: Writer = weights.shared(load_writer)
        self._nouns = frozenset(weights.vocabulary.nouns)

    def describe(self, scene: Scene) -> Description:
        tagger, proposed = self.weights.tagger, self._sentences(scene)
        topics, novel = tagger.topics(scene.concept_logits, scene.detection), tagger.novel_words(scene.detection)
        sentences = [words for words in of_image_type(proposed, scene) or proposed if words]
        template = self._entity_back_off(scene) or concept_back_off(scene, tagger, topics)
        template = with_proper_name(template, scene, self._nouns)
        named = [self._with_entities(words, scene) for words in sentences] or [template]
        return Description(
            (Sentence.from_words(words, novel) for words in named),
            tagger.tags(scene.concept_logits, scene.detection),
            Sentence.from_words(template, novel) if self.backs_off else None,
            self._plainer(sentences[0], scene, novel) if self.backs_off and sentences else (),
            partial(trace_of, self.writer, scene, topics, proposed, (sentences or named)[0], named[0]),
        )

    def _plainer(self, words: list[str], scene: Scene, novel: Collection[str]) -> Iterator[list[Sentence]]:
        """What is no photo has to say so in any form of the sentence."""
        for step in (without_a_detail, without_the_relation):
            forms = list(step(words, self._nouns))
            forms = of_image_type(forms, scene) if scene.image_type and scene.image_type.is_likely else forms
            distinct = dict.fromkeys(tuple(self._with_entities(form, scene)) for form in forms)
            yield [Sentence.from_words(form, novel) for form in distinct]

    def _entity_back_off(self, scene: Scene) -> list[str]:
        return []

    def _sentences(self, scene: Scene) -> Sentences:
        return self.writer.sentences(scene)

    def _with_entities(self, words: list[str], scene: Scene) -> list[str]:
        return with_proper_name(words, scene, self._nouns)


class BackOffSystem(BasicSystem):
    """The paper's Basic+Confi.: Basic, with something plainer in place of a caption of low confidence."""

    backs_off = True


class FullSystem(BackOffSystem):
    """The paper's Full: Basic+Confi., with the names of landmarks and people in its captions."""

    def _entity_back_off(self, scene: Scene) -> list[str]:
        return entity_back_off(scene)

    def _sentences(self, scene: Scene) -> Sentences:
        if scene.landmark and not (scene.detection and scene.detection.taught):
            # The sentence is planned around the landmark, whose own name says more than "a campanile" would.
            return self.writer.sentences_about(scene, LANDMARK_KINDS[scene.landmark.landmark.kind])
        return self.writer.sentences(scene)

    def _with_entities(self, words: list[str], scene: Scene) -> list[str]:
        if names := [person.name for person in scene.people]:
            words = with_people(words, names, scene.faces, self._nouns)
        if scene.landmark:
            words = with_landmark(words, scene.landmark.landmark, self._nouns, scene.landmark.is_sure)
        return super()._with_entities(words, scene)

"""NOC as a system."""

from functools import partial

from noc.explanations import WordChoice
from noc.perception.scene import Scene
from noc.systems.base import Description, Sentence, System, WeightsFolder, Writer
from noc.systems.explanation import trace_of
from noc.systems.novel.shares import word_choices
from noc.systems.novel.writer import GroundedNoc
from noc.systems.proper_names import with_proper_name
from noc.systems.templates import concept_back_off, image_type_caption, of_image_type
from noc.systems.verified.evidence import load_noc
from noc.systems.verified.offer import Offer
from noc.systems.verified.utility import Utility
from noc.systems.verified.verifier import VerifiedWriter

NOC_UTILITY = Utility()


class VerifiedNoc(VerifiedWriter):
    """A writer whose logits are a sum of two terms, so that each word has a share from either."""

    def word_choices(self, scene: Scene, words: list[str]) -> list[WordChoice]:
        ranking = self.ranking(scene)
        candidate = ranking.proposal.candidates[ranking.order[ranking.sentences.index(words)]]
        return word_choices(ranking.proposal, Offer.of(scene, self._weights), candidate)


class NocSystem(System):
    """The Novel Object Captioner. It has no back-off, so for what is no photo its caption has to give the type."""

    def __init__(self, weights: WeightsFolder) -> None:
        super().__init__(weights)
        self.writer: Writer = (
            VerifiedNoc(weights, load_noc, NOC_UTILITY) if weights.is_verified else weights.shared(GroundedNoc)
        )
        self._nouns = frozenset(weights.vocabulary.nouns)

    def describe(self, scene: Scene) -> Description:
        tagger, logits = self.weights.tagger, self.writer.concept_logits(scene)
        sentences = proposed = self.writer.sentences(scene)
        if image_type := image_type_caption(scene, tagger):
            sentences = [*of_image_type(sentences, scene), image_type]
        topics = tagger.topics(logits, scene.detection)
        sentences = [words for words in sentences if words] or [concept_back_off(scene, tagger, topics)]
        named, novel = (
            [with_proper_name(words, scene, self._nouns) for words in sentences],
            tagger.novel_words(scene.detection),
        )
        return Description(
            (Sentence.from_words(words, novel) for words in named),
            tagger.tags(logits, scene.detection),
            trace=partial(trace_of, self.writer, scene, topics, proposed, sentences[0], named[0]),
        )

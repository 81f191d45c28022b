"""The evidence for a caption in anyone's words: the verifier's, and what tells a rare word from a false one."""

from collections.abc import Sequence

import numpy as np

from noc.perception.image_types import IMAGE_TYPES
from noc.perception.scene import Scene
from noc.systems.base import WeightsFolder
from noc.systems.verified.evidence import EvidenceReader, Measures, product, unit
from noc.systems.verified.int8_proposer import Int8Proposer
from noc.systems.verified.likelihoods import Likelihoods, padded
from noc.systems.verified.offer import Offer
from noc.systems.verified.word_traits import Detections, highest

DETECTIONS = 100
"""How many of the likeliest detections can lend a word their support, as far as they mean the same."""
SYNONYM_TEMPERATURES = (0.07, 0.2)
MIN_PROBABILITY = 1e-6
ENDINGS = ("ing", "ed", "es", "s", "e")
TYPE_WORDS = frozenset().union(*(image_type.words for image_type in IMAGE_TYPES))


def stem(word: str) -> str:
    """A form that "perch", "perches", "perched" and "perching" share."""
    ending = next((end for end in ENDINGS if word.endswith(end) and len(word) - len(end) >= 3), "")
    word = word.removesuffix(ending)
    return (word[:-1] if len(word) >= 4 and word[-1] == word[-2] else word).removesuffix("e")


class OpenEvidenceReader(EvidenceReader):
    """Reads words outside the shortlist too, and compares each with its synonyms, its rivals and its prior."""

    def __init__(self, weights: WeightsFolder) -> None:
        super().__init__(weights)
        self._average = weights.perception.scene(weights.perception.concepts.centre)
        self._usual = weights.perception.concepts.prior.sigmoid().double().numpy()
        self._inflections: dict[str, list[int]] = {}
        for token in np.flatnonzero(self._words.content[: self._words.first_phrase]).tolist():
            self._inflections.setdefault(stem(weights.vocabulary.words[token]), []).append(token)

    def _measured(self, scene: Scene, captions: Sequence[Sequence[str]]) -> Measures:
        traits, found = self._words, self._words.detections(scene)
        unknown = padded([[*(word not in traits.vocabulary.index for word in words), 0] for words in captions])
        captions = [[self._known_form(word) for word in words] for words in captions]
        tokens, of_words, of_captions = super()._measured(scene, captions)
        content, vectors = traits.content[tokens, None], traits.vectors[tokens].astype(float)
        # It is kept with this scene, since the average one lasts and would gather prefixes without end.
        average = scene.once(self, lambda: Likelihoods(self._models[0], Offer.of(self._average, self._weights)))
        own, prior = of_words[0][..., 0], average.open(captions, self._average.concept_logits)
        likelihoods = np.dstack([own, prior[..., 0], own - prior[..., 0]])
        distinct, places = np.unique(tokens, return_inverse=True)
        weighted = -traits.prior[tokens, None] * content * vectors
        whole = weighted.sum(1, keepdims=True)
        rest = unit(whole - weighted)  # (R, T, D) The caption without each word.
        in_context = [(unit(whole) - rest) @ found.centred, np.einsum("rtd,rtd->rt", rest, vectors)]
        of_content = np.dstack([self._support(found, distinct)[places], *in_context]) * content
        lengths = np.array([[len(words) + 1] for words in captions])
        means = (likelihoods * (np.arange(tokens.shape[1]) < lengths)[..., None]).sum(1) / lengths
        return Measures(
            tokens,
            [*of_words, prior[..., 1:], likelihoods[..., 1:], of_content, unknown],
            [*of_captions, means, np.log(lengths), _image_type(scene, captions)],
        )

    def _known_form(self, word: str) -> str:
        vocabulary = self._words.vocabulary
        if word in vocabulary.index or (word,) in self._names.senses or stem(word) not in self._inflections:
            return word
        return vocabulary.words[self._inflections[stem(word)][0]]

    def _likelihoods(self, model: Int8Proposer, scene: Scene, captions: Sequence[Sequence[str]]) -> np.ndarray:
        return self._reading(model, scene).open(captions, scene.concept_logits)

    def _support(self, found: Detections, tokens: np.ndarray) -> np.ndarray:
        """(N, 8) For each of `tokens` (N,): the detections of its inflections, of its synonyms and of its rivals."""
        traits, seen = self._words, found.probabilities
        forms = [self._inflections.get(stem(traits.vocabulary.words[token]), [token]) for token in tokens.tolist()]
        inflected = np.log([seen[own].sum() + MIN_PROBABILITY for own in forms])
        usual = np.log([self._usual[own].sum() for own in forms])
        likeliest, vectors = highest(seen, DETECTIONS), traits.vectors[tokens].astype(float)
        distances = 1 - product(vectors, traits.vectors[likeliest].T)
        synonyms = [np.log(np.exp(-distances / each) @ seen[likeliest]) for each in SYNONYM_TEMPERATURES]
        near = traits.neighbours[tokens]
        cosines = np.einsum("nkd,d->nk", traits.vectors[near], found.centred)
        rivals = [
            vectors @ found.centred - cosines.max(1),
            cosines.mean(1),
            found.logits[tokens] - np.logaddexp.reduce(found.logits[near], axis=1),
            found.evidence[near].mean(1),
        ]
        return np.column_stack([inflected, inflected - usual, *synonyms, *rivals])


def _image_type(scene: Scene, captions: Sequence[Sequence[str]]) -> np.ndarray:
    """(R, 3) The chance that it is no photo, that again where the caption says its type, and whether it says any."""
    estimate = scene.image_type
    chance, own = (estimate.probability, estimate.type.words) if estimate else (0.0, frozenset[str]())
    return np.array(
        [[chance, chance * (not own.isdisjoint(words)), not TYPE_WORDS.isdisjoint(words)] for words in captions]
    )

"""The evidence for each word of a caption, and for the whole, whoever wrote it. The verifier's grader reads it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from noc.perception.scene import Scene
from noc.perception.vocabulary import END
from noc.systems.base import WeightsFolder
from noc.systems.compositional.composer import Composer
from noc.systems.novel.proposer import NocProposer
from noc.systems.verified.int8_proposer import Int8Proposer
from noc.systems.verified.likelihoods import Likelihoods, padded
from noc.systems.verified.object_names import ObjectNames
from noc.systems.verified.offer import Offer
from noc.systems.verified.shortlist import words_of
from noc.systems.verified.word_traits import MAX_WORDS, WordTraits
from noc.text import holds

NOC_FILE, COMPOSER_FILE = "noc-proposer.safetensors", "composer.safetensors"
WORD_EVIDENCE = 30
CAPTION_EVIDENCE = 12


def load_noc(weights: WeightsFolder) -> Int8Proposer:
    return Int8Proposer(NocProposer.load(weights.path / NOC_FILE))


def load_composer(weights: WeightsFolder) -> Int8Proposer:
    return Int8Proposer(Composer.load(weights.path / COMPOSER_FILE))


MODELS = (load_noc, load_composer)


@dataclass(frozen=True)
class Evidence:
    """For R captions, each of up to T words with its end."""

    words: Tensor
    """(R, T, WORD_EVIDENCE)"""
    tokens: Tensor
    """(R, T) In the vocabulary."""
    lengths: Tensor
    """(R,)"""
    captions: Tensor
    """(R, CAPTION_EVIDENCE)"""

    def __getitem__(self, rows: Tensor) -> Self:
        steps = int(self.lengths[rows].max())
        return type(self)(self.words[rows, :steps], self.tokens[rows, :steps], self.lengths[rows], self.captions[rows])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        rows = ([row for part in parts for row in getattr(part, field.name)] for field in fields(cls))
        return cls(*(pad_sequence(own, batch_first=True) if own[0].ndim else torch.stack(own) for own in rows))

    @property
    def log_likelihoods(self) -> Tensor:
        """(R, 2) Under each of `MODELS`."""
        return (self.words[..., [0, 2]] * self.mask[..., None]).sum(1)

    @property
    def nouns_covered(self) -> Tensor:
        """(R,) The share of the detected nouns' probability that each caption says."""
        return self.captions[:, 3]

    @property
    def mask(self) -> Tensor:
        """(R, T) False for padding."""
        return torch.arange(self.tokens.shape[1]) < self.lengths[:, None]


class Measures(NamedTuple):
    """The parts of an `Evidence`, each for one or more of its columns."""

    tokens: np.ndarray
    of_words: list[np.ndarray]
    of_captions: list[np.ndarray]


class EvidenceReader:
    """Measures captions against a scene, with the detectors, the text tower's vectors and both proposers.

    It reckons in double precision, so that what a caption gets in single precision does not depend on its batch.
    """

    def __init__(self, weights: WeightsFolder) -> None:
        self._weights, self._models = weights, [weights.shared(load) for load in MODELS]
        self._words, self._names = weights.shared(WordTraits), weights.shared(ObjectNames)

    def __call__(self, scene: Scene, captions: Sequence[Sequence[str]]) -> Evidence:
        """Each caption is a list of words, as `caption_words` gives them."""
        tokens, of_words, of_captions = self._measured(scene, [words[:MAX_WORDS] for words in captions])
        lengths = torch.tensor([len(words[:MAX_WORDS]) + 1 for words in captions])
        words, whole = np.dstack(of_words).astype(np.float32), np.column_stack(of_captions).astype(np.float32)
        return Evidence(torch.from_numpy(words), torch.from_numpy(tokens), lengths, torch.from_numpy(whole))

    def _measured(self, scene: Scene, captions: Sequence[Sequence[str]]) -> Measures:
        traits, offer = self._words, Offer.of(scene, self._weights)
        found = traits.detections(scene)
        tokens = padded([[*traits.vocabulary.encode(words), END] for words in captions])
        phrases = padded([traits.phrases(words) for words in captions])
        distinct, places = np.unique([tokens, phrases], return_inverse=True)
        vectors = traits.vectors[distinct].astype(float)
        cosines = np.einsum("nd,d->n", vectors, found.centred)[places]
        logits, content, prior = found.logits[tokens], traits.content[tokens], traits.prior[tokens]
        rivals = traits.rivals[tokens]
        of_words = [
            *(self._likelihoods(model, scene, captions) for model in self._models),
            logits * content,
            found.probabilities[tokens],
            prior * content,
            cosines[0] * content,
            (logits - (rivals * found.best_rivals).sum(2)) * rivals.any(2),
            phrases > 0,
            found.evidence[phrases],
            cosines[1],
            self._names.evidence(scene, captions),
            np.broadcast_to(np.arange(tokens.shape[1]).clip(max=15), tokens.shape),
            traits.classes[tokens],
        ]
        counts = np.zeros((len(tokens), len(distinct)))
        np.add.at(counts, (np.arange(len(tokens))[:, None], places[0]), 1)
        seen = (counts > 0) * found.of_words[distinct]  # (R, N)
        nouns = seen * traits.nouns[distinct]
        is_missed = (tokens[..., None] != found.likeliest_nouns).all(1)
        weighted = product(counts * -traits.prior[distinct] * traits.content[distinct], vectors)  # (R, D)
        first_name = float(offer.shortlist.name_probabilities[0, 0])
        forms = [words_of(offer.names[0].name), words_of(offer.names[0].plural)]
        of_picture = [first_name, found.best_match, found.of_words.sum(), found.of_words.max()]
        of_captions = [
            np.array([min(len(words) + 1, 20) for words in captions]),
            content.sum(1).clip(max=10),
            seen.sum(1),
            nouns.sum(1) / found.of_nouns.sum(),
            (is_missed * found.of_nouns[found.likeliest_nouns]).max(1),
            nouns.max(1),
            unit(weighted) @ found.centred,
            np.array([first_name * any(holds(words, form) for form in forms) for words in captions]),
            np.broadcast_to(of_picture, (len(tokens), len(of_picture))),
        ]
        return Measures(tokens, of_words, of_captions)

    def _likelihoods(self, model: Int8Proposer, scene: Scene, captions: Sequence[Sequence[str]]) -> np.ndarray:
        """(R, T, any number), of which the first is each word's log-probability."""
        return self._reading(model, scene).closed(captions)

    def _reading(self, model: Int8Proposer, scene: Scene) -> Likelihoods:
        return scene.once(model, lambda: Likelihoods(model, Offer.of(scene, self._weights)))


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of two matrices. NumPy's own would wake another pool of threads, which then spins on the backbone's cores."""
    return (torch.from_numpy(left) @ torch.from_numpy(right).double()).numpy()


def unit(vectors: np.ndarray) -> np.ndarray:
    """Along the last axis. Zeros stay as they are."""
    return vectors / np.sqrt(np.einsum("...d,...d", vectors, vectors))[..., None].clip(1e-12)

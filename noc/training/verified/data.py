"""What both proposers are trained from: the word table, the detector, and a shortlist for every picture."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from noc.perception.concepts import ConceptDetector
from noc.perception.objects import ObjectDetector
from noc.perception.vocabulary import SPECIAL, Vocabulary
from noc.progress import track
from noc.systems.verified.shortlist import Shortlist, Shortlister, WordTable
from noc.training.data import MAX_PRIOR
from noc.training.detector import LabelledImages, out_of_fold_logits, train_detector
from noc.training.loop import TrainingRun, fast_products
from noc.training.recipe import Recipe
from noc.training.scratch import save_scratch
from noc.training.verified.captions import Caption, CaptionedPictures

CHUNK = 1024
RIDGE = 0.1
"""The penalty of the regression from captions to pseudo-features, as a share of its inputs' mean variance."""
WORD_VECTOR_WEIGHT = 0.6
"""Of a word's given vector in its first embedding, beside the text tower's."""


@dataclass(frozen=True)
class ThreeSources:
    """The NOC paper's three sources: paired images and captions, images alone, and text alone."""

    paired: CaptionedPictures
    image_only: CaptionedPictures
    """Their captions serve as bags of labels."""
    text_only: CaptionedPictures


class ProposerData:
    """The sources as tensors. Each part is made, or read back from its checkpoint, when it is first needed.

    Pictures are numbered through the paired, the image-only and then the text-only source.
    """

    def __init__(
        self,
        run: TrainingRun,
        recipe: Recipe,
        sources: ThreeSources,
        vocabulary: Vocabulary,
        word_vectors: dict[str, Tensor],
        objects: ObjectDetector,
        encode: Callable[[Sequence[str], str], Tensor],
    ) -> None:
        self.recipe, self.sources, self.vocabulary, self.objects = recipe, sources, vocabulary, objects
        self._word_vectors, self._encode = word_vectors, encode
        self.groups = [*sources.paired.groups, *sources.image_only.groups, *sources.text_only.groups]
        self.features = torch.cat([sources.paired.features, sources.image_only.features])
        """(N, D) Of the real pictures."""
        texts = [(caption.text, caption.source) for group in self.groups for caption in group]
        self.run = run.given(vocabulary.words, texts, self.features, objects.offsets)

    def shares(self, groups: Sequence[Sequence[Caption]]) -> Tensor:
        """(B, V) For each group, the share of its captions that hold each content word and each phrase."""
        index, cells = self.vocabulary.index, Counter[int]()
        for row, group in enumerate(groups):
            for words in (caption.words for caption in group):
                spans = {*words, *map(" ".join, (*pairwise(words), *zip(words, words[1:], words[2:], strict=False)))}
                cells.update(row * len(index) + index[span] for span in spans if span in index)
        counts = torch.zeros(len(groups) * len(index))
        counts[torch.tensor(list(cells), dtype=torch.long)] = torch.tensor(list(cells.values()), dtype=torch.float)
        sizes = torch.tensor([len(group) for group in groups])[:, None]
        return counts.view(len(groups), -1) * self.vocabulary.content / sizes

    @cached_property
    def labels(self) -> Tensor:
        """(N, V) The `shares` of the real pictures."""
        return self.shares(self.groups[: len(self.features)])

    @cached_property
    def table(self) -> WordTable:
        recipe, words = self.recipe.proposer, self.vocabulary.words
        encoded = self._encode([f"a photo of {word}." for word in words[len(SPECIAL) :]], "words and phrases")
        common = min(recipe.common_words, self.vocabulary.first_phrase)
        table = WordTable(len(words), encoded.shape[1], recipe.dimensions, common)
        table.centre = encoded.mean(0)
        table.vectors[len(SPECIAL) :] = normalize(encoded - table.centre, dim=1)
        # Partly whitened, so that the finer distinctions between words count.
        variances, axes = torch.linalg.eigh(table.vectors.T @ table.vectors)
        kept = (axes * variances.clamp(min=1e-3) ** -0.25).flip(1)[:, : recipe.dimensions]
        table.projection = pad(kept, (0, recipe.dimensions - kept.shape[1]))
        table.find_neighbours(self.vocabulary)
        return table

    @cached_property
    def embedding(self) -> Tensor:
        """(V, E) The first embedding: the text tower knows how words look, and the given vectors their grammar."""
        words, known, size = self.vocabulary.words, self._word_vectors, self.recipe.proposer.dimensions
        generator = torch.Generator().manual_seed(0)
        mean = torch.stack(list(known.values())).mean(0)
        given = torch.stack([known.get(word.split()[-1], mean) for word in words]) - mean
        given[: len(SPECIAL)] = torch.randn(len(SPECIAL), len(mean), generator=generator)
        spread = normalize(given @ torch.randn(len(mean), size, generator=generator), dim=1)
        return normalize(self.table.embed(self.table.vectors) + WORD_VECTOR_WEIGHT * spread, dim=1)

    @cached_property
    def word_counts(self) -> Tensor:
        """(V,) The paired captions' uses of each word, plus one."""
        counts = Counter(word for caption in self.sources.paired.captions for word in (*caption.words, SPECIAL[0]))
        return torch.tensor([counts[word] + 1.0 for word in self.vocabulary.words])

    @cached_property
    def _blank_detector(self) -> ConceptDetector:
        detector = ConceptDetector(len(self.vocabulary), self.features.shape[1])
        detector.centre, detector.content = self.features.mean(0), self.vocabulary.content
        detector.prior = ((self.labels.sum(0) + 1 / 2) / len(self.labels)).clamp(max=MAX_PRIOR).logit()
        return detector.requires_grad_(False)

    @property
    def _labelled(self) -> LabelledImages:
        return LabelledImages(self.features, self.labels, len(self.features), one_style=True)

    @cached_property
    def detector(self) -> ConceptDetector:
        blank, vectors = self._blank_detector, self.table.vectors
        return train_detector(self.run, self.recipe.detector, self._labelled, blank, vectors, "Detector").cpu()

    @cached_property
    def shortlister(self) -> Shortlister:
        return Shortlister(self.table, self.vocabulary, self.objects)

    def shortlists_of(self, features: Tensor, logits: Tensor | None = None) -> Shortlist:
        """For `features` (B, D), with the detector's own `logits` (B, V) unless others are given."""
        with fast_products(self.run.mixed_precision):
            logits = self.detector(features).float() if logits is None else logits
        probabilities, rows = self.shortlister.likeliest_names(self.objects.matches(features))
        names = [[self.objects.categories[row] for row in own] for own in rows.tolist()]
        return self.shortlister(features, logits, probabilities, rows, names)

    @cached_property
    def shortlists(self) -> Shortlist:
        """Of every picture. A real one's come from a detector that never saw it, if the recipe has folds."""
        recipe = self.recipe.proposer
        run = self.run.given(self.recipe.detector, recipe.folds, recipe.common_words, recipe.dimensions)
        if (path := run.folder / f"shortlists-{run.inputs}.pt").exists():
            return Shortlist(*torch.load(path))
        if recipe.folds:
            blank, vectors = self._blank_detector, self.table.vectors
            logits = out_of_fold_logits(self.run, self.recipe.detector, self._labelled, blank, vectors, recipe.folds)
        else:
            logits = self.detector(self.features)
        real = zip(self.features.split(CHUNK), logits.cpu().split(CHUNK), strict=True)
        parts = [*real, *((features, None) for features in self._pseudo_features())]
        shortlists = Shortlist.joined([self.shortlists_of(*part) for part in track(parts, "Shortlists")])
        save_scratch(path, astuple(shortlists))
        return shortlists

    def _pseudo_features(self) -> list[Tensor]:
        """Features for the text-only pictures, in chunks: those predicted from their captions, plus a real residual."""

        def described(shares: Tensor) -> Tensor:
            weights = shares.sqrt() * -self._blank_detector.prior
            return normalize(weights.to_sparse() @ self.table.vectors, dim=1)

        inputs, centre = described(self.labels), self.features.mean(0)
        mean = inputs.mean(0)
        inputs -= mean
        gram = inputs.T @ inputs
        penalty = RIDGE * gram.diagonal().mean() * torch.eye(len(gram))
        weights = torch.linalg.solve(gram + penalty, inputs.T @ (self.features - centre))
        residuals, generator = self.features - inputs @ weights, torch.Generator().manual_seed(self.run.seed)
        groups, chunks = self.sources.text_only.groups, []
        for start in track(range(0, len(groups), CHUNK), "Pseudo-features"):
            predicted = (described(self.shares(groups[start : start + CHUNK])) - mean) @ weights
            noise = residuals[torch.randint(len(residuals), (len(predicted),), generator=generator)]
            chunks.append(normalize(predicted + noise, dim=1))
        return chunks

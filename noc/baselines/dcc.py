"""The Deep Compositional Captioner (Hendricks et al. 2016), with direct transfer."""

import torch
from torch import Tensor, nn

from noc.checkpoint import Stored
from noc.novel.model import LanguageModel, State, follow, previous_words
from noc.search import Step
from noc.vision.concepts import ConceptDetector


class Dcc(Stored):
    """softmax(W_I concepts + W_L [embedding; LSTM state] + b), over a frozen classifier and language model."""

    concept_words: Tensor

    def __init__(
        self, words: int, features: int, dimensions: int, hidden: int, concepts: int, sources: dict[str, int]
    ) -> None:
        """`sources` gives the known word that lends its weights to each name outside the vocabulary."""
        super().__init__(
            words=words, features=features, dimensions=dimensions, hidden=hidden, concepts=concepts, sources=sources
        )
        self.language = LanguageModel(words, dimensions, hidden).requires_grad_(False)
        self.classifier = ConceptDetector(concepts, features).requires_grad_(False)
        self.register_buffer("concept_words", torch.zeros(concepts, dtype=torch.long))
        self.from_image = nn.Linear(concepts, words, bias=False)
        self.from_language = nn.Linear(dimensions + hidden, words)

    def concepts(self, features: Tensor) -> Tensor:
        return self.classifier.probabilities(self.classifier(features))

    def concept_of(self, word: int) -> int:
        return self.concept_words.tolist().index(word)

    def forward(self, targets: Tensor, concepts: Tensor) -> Tensor:
        read, _ = self.language.read(self.language.embedding[previous_words(targets)], None, None)
        return self.from_language(read) + self.from_image(concepts)[:, None]

    @torch.no_grad()
    def transfer(self, novel: int, source: int) -> None:
        """Make the word `novel` follow the same words as `source`, and answer to its own concept as `source` does."""
        image, own, theirs = self.from_image.weight, self.concept_of(novel), self.concept_of(source)
        for weights in (self.from_language.weight, self.from_language.bias, image):
            weights[novel] = weights[source]
        image[novel, own] = image[source, theirs]
        image[novel, theirs] = image[source, own] = 0

    def stepper(self, concepts: Tensor) -> Step:
        offsets = self.from_image(concepts)
        state: State | None = None

        def step(history: Tensor, parents: Tensor) -> Tensor:
            nonlocal state
            vectors = self.language.embedding[history[:, -1:]]
            read, state = self.language.read(vectors, follow(state, parents), None)
            return (self.from_language(read[:, 0]) + offsets).log_softmax(1)

        return step

"""NOC's network: a language model and a visual classifier whose logits are summed."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from noc.checkpoint import Stored
from noc.vision.concepts import ConceptDetector
from noc.vocabulary import END

State = tuple[Tensor, Tensor]


class LanguageModel(nn.Module):
    """Section 3.2: frozen word vectors in, one LSTM, and the same vectors, transposed, out."""

    embedding: Tensor

    def __init__(self, words: int, dimensions: int, hidden: int) -> None:
        super().__init__()
        self.register_buffer("embedding", torch.zeros(words, dimensions))
        self.lstm = nn.LSTM(dimensions, hidden, batch_first=True)
        self.project = nn.Linear(dimensions + hidden, dimensions)
        self.bias = nn.Parameter(torch.zeros(words))

    def forward(self, vectors: Tensor, state: State | None, context: Tensor | None) -> tuple[Tensor, State]:
        """Read word vectors; return points in the embedding space, whose products with words are their logits."""
        inputs = vectors * vectors.shape[-1] ** 0.5 * 0.5
        if context is not None:
            inputs = inputs + context[:, None]
        outputs, state = self.lstm(inputs, state)
        return 4 * self.project(torch.cat([inputs, dropout(outputs, 0.15, self.training)], dim=-1)), state


class Conditioner(nn.Module):
    """Not in the paper: shows the LSTM what was detected, so that it can plan a sentence around it."""

    def __init__(self, words: int, dimensions: int, hidden: int) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.zeros(words, dimensions))
        self.mix = nn.Sequential(nn.Linear(dimensions, hidden), nn.GELU())
        self.outputs = nn.Linear(hidden, dimensions + 2 * hidden)
        self.sizes = (dimensions, hidden, hidden)

    def forward(self, probabilities: Tensor, embedding: Tensor) -> tuple[Tensor, State]:
        weights = ((probabilities + 1e-6).sqrt() - 0.1).relu()  # Thousands of faint words would add up to noise.
        summary = dropout(3 * weights @ (embedding + self.own), 0.1, self.training)
        context, output, cell = self.outputs(self.mix(summary)).split(self.sizes, dim=-1)
        return context, (output.tanh()[None].contiguous(), cell[None].contiguous())


class NocModel(Stored):
    def __init__(self, words: int, features: int, dimensions: int, hidden: int, conditioned: bool) -> None:
        super().__init__(words=words, features=features, dimensions=dimensions, hidden=hidden, conditioned=conditioned)
        self.language = LanguageModel(words, dimensions, hidden)
        self.classifier = ConceptDetector(words, features)
        self.conditioner = Conditioner(words, dimensions, hidden) if conditioned else None
        self.visual_weight = nn.Parameter(torch.tensor(1.0), requires_grad=conditioned)

    def begin(self, visual: Tensor | None) -> tuple[Tensor | None, State | None]:
        if visual is None or self.conditioner is None:
            return None, None
        return self.conditioner(self.classifier.probabilities(visual), self.language.embedding)

    def visual_term(self, visual: Tensor) -> Tensor:
        return self.visual_weight * self.classifier.evidence(visual)

    def forward(self, targets: Tensor, visual: Tensor | None = None) -> Tensor:
        """Logits for each of `targets`: f_LM, plus f_IM given the classifier's logits `visual` (equation 3)."""
        previous = torch.cat([torch.full_like(targets[:, :1], END), targets[:, :-1].clamp(min=0)], dim=1)
        context, state = self.begin(visual)
        points, _ = self.language(self.language.embedding[previous], state, context)
        offsets = self.language.bias if visual is None else (self.language.bias + self.visual_term(visual))[:, None]
        return points @ self.language.embedding.T + offsets

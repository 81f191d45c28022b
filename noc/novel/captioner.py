"""Decodes a caption from NOC's summed logits."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from noc.grammar import Grammar
from noc.novel.model import NocModel
from noc.search import beam_search
from noc.vision.naming import Name


@dataclass(frozen=True)
class DecodingSettings:
    """Chosen on the validation splits."""

    width: int = 5
    word_bonus: float = 0.3
    """Added to a sentence's log-likelihood for each word, since likelihood alone favours the shortest."""
    floor: float = 0.04


class NocCaptioner:
    def __init__(self, model: NocModel, grammar: Grammar, settings: DecodingSettings | None = None) -> None:
        self.model, self._grammar = model, grammar
        self.settings = settings or DecodingSettings()

    def caption(self, visual: Tensor, name: Name | None = None) -> list[str]:
        """The words for a picture with the classifier's logits `visual`; none if no sentence can be finished.

        `name` joins the vocabulary as two more rows of the tied embedding and of the summed logits, mixed from its
        stand-ins' rows, and the sentence has to hold it.
        """
        model, language = self.model, self.model.language
        visual = name.sighted(visual) if name else visual
        offsets = language.bias + model.visual_term(visual)
        if name:
            rows = normalize(name.weights @ language.embedding[name.stand_ins], dim=1)
            embedding = torch.cat([language.embedding, rows])
            offsets = torch.cat([offsets, offsets[name.stand_ins].logsumexp(1)])
            offsets[name.forms] = -torch.inf
        else:
            embedding, offsets = pad(language.embedding, (0, 0, 0, 2)), pad(offsets, (0, 2), value=-torch.inf)
        context, state = model.begin(visual[None])

        def step(history: Tensor, parents: Tensor) -> Tensor:
            nonlocal state
            state = (state[0][:, parents], state[1][:, parents]) if state else None
            points, state = language(embedding[history[:, -1:]], state, context)
            return torch.addmm(offsets, points[:, 0], embedding.T).log_softmax(1)

        filters = self._grammar.filters(model.classifier.probabilities(visual), self.settings.floor, name)
        found = beam_search(step, filters, self.settings.width, self._grammar.names if name else ())
        best = max(found, key=lambda h: h.log_likelihood + self.settings.word_bonus * len(h.tokens), default=None)
        return self._grammar.words(best.tokens, name) if best else []

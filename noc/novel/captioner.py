"""Decodes captions from NOC's summed logits."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from noc.grounding import Grounding
from noc.novel.model import NocModel, follow, previous_words
from noc.search import Choices, Hypothesis, Step, Tokens, beam_search, consensus
from noc.vision.naming import Name
from noc.vocabulary import END

WIDTH = 5
NOVEL_BOOST = 1.5
CONSENSUS = 4
"""The weight, beside a finished sentence's own score, of its agreement with the others."""


class Reading:
    """NOC's language model, looking at one picture and choosing among `words`.

    `name` joins the vocabulary as two more rows of the tied embedding and of the summed logits, mixed from its
    stand-ins' rows.
    """

    def __init__(self, model: NocModel, visual: Tensor, words: Tensor, name: Name | None = None) -> None:
        self._language = language = model.language
        self._words = words
        offsets = language.bias + model.visual_term(visual)
        self._name_rows = torch.zeros(2, language.embedding.shape[1])
        name_offsets = torch.full((2,), -torch.inf)
        if name:
            self._name_rows = normalize(name.weights @ language.embedding[name.stand_ins], dim=1)
            name_offsets = offsets[name.stand_ins].logsumexp(1)
            offsets[name.forms] = -torch.inf
        self._offsets, self._outputs = torch.cat([offsets, name_offsets])[words], self._vectors(words)
        self._context, self._state = model.begin(visual[None])

    def _vectors(self, tokens: Tensor) -> Tensor:
        known = len(self._language.embedding)
        rows = self._language.embedding[tokens.clamp(max=known - 1)]
        return torch.where(tokens[..., None] < known, rows, self._name_rows[(tokens - known).clamp(min=0)])

    def stepper(self) -> Step:
        state = self._state

        def step(history: Tensor, parents: Tensor) -> Tensor:
            nonlocal state
            points, state = self._language(self._vectors(history[:, -1:]), follow(state, parents), self._context)
            return torch.addmm(self._offsets, points[:, 0], self._outputs.T).log_softmax(1)

        return step

    def log_likelihoods(self, sentences: Sequence[Tokens]) -> Tensor:
        targets = pad_sequence([torch.tensor((*tokens, END)) for tokens in sentences], True, -1)
        state = follow(self._state, torch.zeros(len(targets), dtype=torch.long))
        points, _ = self._language(self._vectors(previous_words(targets)), state, self._context)
        each = (points @ self._outputs.T + self._offsets).log_softmax(2)
        chosen = each.gather(2, torch.searchsorted(self._words, targets)[..., None])[..., 0]
        return chosen.masked_fill(targets < 0, 0).sum(1)


@dataclass(frozen=True)
class Drafts:
    """The finished sentences of one search, best first, and the model that found them."""

    hypotheses: list[Hypothesis]
    sentences: list[list[str]]
    choices: Choices
    reading: Reading


@dataclass(frozen=True)
class NocCaptioner:
    model: NocModel
    grounding: Grounding

    def drafts(self, visual: Tensor, name: Name | None = None) -> Drafts:
        """For a picture with the classifier's logits `visual`. Each sentence holds `name`; there may be none."""
        drafts = self._search(name.sighted(visual) if name else visual, name)
        if name or not drafts.hypotheses:
            return drafts
        probabilities = self.model.classifier.probabilities(visual)
        if not (missed := self.grounding.missed_novel_noun(probabilities, drafts.hypotheses[0].tokens)):
            return drafts
        # The pairs taught the model to avoid this word, so the search is made to say it.
        raised = visual.index_add(0, torch.tensor(missed), torch.full((len(missed),), NOVEL_BOOST))
        forced = self._search(raised, None, missed)
        return forced if forced.hypotheses else drafts

    def _search(self, visual: Tensor, name: Name | None, required: Sequence[int] = ()) -> Drafts:
        choices = self.grounding.choices(self.model.classifier.probabilities(visual), name, required)
        reading = Reading(self.model, visual, choices.words, name)
        found = beam_search(reading.stepper(), choices, WIDTH)
        if found:
            scores = torch.tensor([hypothesis.score for hypothesis in found])
            scores += CONSENSUS * consensus([hypothesis.tokens for hypothesis in found], scores)
            found = [found[place] for place in scores.argsort(descending=True, stable=True)]
        return Drafts(found, [self.grounding.grammar.words(h.tokens, name) for h in found], choices, reading)

    def caption(self, visual: Tensor, name: Name | None = None) -> list[str]:
        return next(iter(self.drafts(visual, name).sentences), [])

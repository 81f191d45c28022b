"""The verifier, which grades any caption of a scene, and the writer that lets it choose among a proposer's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import torch
from torch import Tensor

from noc.decoding.search import BANNED
from noc.explanations import Candidate, Scored, ScoreParts
from noc.perception.scene import Scene
from noc.systems.base import Sentences, WeightsFolder, Writer
from noc.systems.verified.candidates import Naming, Proposal, propose, spelled
from noc.systems.verified.evidence import MODELS, Evidence, EvidenceReader
from noc.systems.verified.grader import Grader, Grades
from noc.systems.verified.int8_proposer import Int8Proposer
from noc.systems.verified.offer import Offer, load_shortlister
from noc.systems.verified.review import Reviewer
from noc.systems.verified.shortlist import NAMES, words_of
from noc.systems.verified.utility import Consensus, Subject, Utility
from noc.text import sentence

GRADER_FILE = "grader.safetensors"
CONCEPTS, MIN_CONCEPT_PROBABILITY = 12, 0.05
"""How many of the detections an explanation lists, and from what probability."""


class Verifier:
    """Checks each word of a caption against the picture, and predicts the caption's grade."""

    def __init__(self, weights: WeightsFolder) -> None:
        self._read, self._vectors = weights.shared(EvidenceReader), weights.shared(load_shortlister).table.vectors
        self._grader = Grader.load(weights.path / GRADER_FILE)

    def __call__(self, scene: Scene, captions: Sequence[Sequence[str]]) -> tuple[Evidence, Grades]:
        """Each caption is a list of words, as `caption_words` gives them."""
        evidence = self._read(scene, captions)
        return evidence, self._grader(evidence, self._vectors)


@dataclass(frozen=True)
class Ranking:
    """A proposal's R candidates, scored."""

    proposal: Proposal
    terms: dict[str, Tensor]
    scores: Tensor
    """(R,) The sum of the terms."""
    order: list[int]
    """The candidates' places in the proposal, best first."""
    sentences: Sentences
    """In that order."""


class VerifiedWriter(Writer):
    """Writes varied candidates with one system's proposer, and orders them by their utility."""

    def __init__(
        self,
        weights: WeightsFolder,
        load: Callable[[WeightsFolder], Int8Proposer],
        utility: Utility,
        naming: Naming = "preferred",
    ) -> None:
        """A name that the user taught is always forced."""
        self._weights, self._utility, self._naming = weights, utility, naming
        self._proposer = weights.shared(load)
        self._verifier, self._reviewer = weights.shared(Verifier), weights.shared(Reviewer)
        self._model, self._consensus = MODELS.index(load), Consensus(weights.vocabulary, self._proposer.model.prior)

    def sentences(self, scene: Scene) -> Sentences:
        return self.ranking(scene).sentences

    def concepts(self, scene: Scene) -> list[Scored]:
        offer, given = Offer.of(scene, self._weights), self.ranking(scene).proposal.columns
        _, of_words, _, of_names = given.evidence[0]
        # A longer name has its last word's evidence too, which would make any bear a likely "brown bear".
        is_word = torch.tensor([len(words_of(text)) == 1 for text in offer.texts])
        is_word[: offer.shortlist.names.start] = True
        probabilities = of_names.maximum(of_words * is_word) * (
            ~torch.from_numpy(offer.suppressed) & (given.biases[0] > BANNED / 2)
        )
        values, columns = probabilities[:-NAMES].topk(CONCEPTS)  # Without the names' plurals.
        found = zip(values.tolist(), columns.tolist(), strict=True)
        return [
            Scored(text=offer.texts[at], probability=round(p, 3)) for p, at in found if p >= MIN_CONCEPT_PROBABILITY
        ]

    def candidates(self, scene: Scene, sentences: Sentences) -> list[Candidate]:
        ranking = self.ranking(scene)
        return [
            Candidate(
                caption=sentence(words),
                score=round(float(ranking.scores[row]), 4),
                parts=ScoreParts(**{name: round(float(term[row]), 4) for name, term in ranking.terms.items()}),
            )
            for row, words in zip(ranking.order, ranking.sentences, strict=True)
        ]

    def ranking(self, scene: Scene) -> Ranking:
        return scene.once(self, lambda: self._ranked(scene))

    @torch.inference_mode()
    def _ranked(self, scene: Scene) -> Ranking:
        naming: Naming = "forced" if scene.detection and scene.detection.taught else self._naming
        naming = "free" if naming == "forced" and not scene.detection else naming
        offer = Offer.of(scene, self._weights)
        proposal = propose(self._proposer, offer, naming)
        if not (candidates := proposal.candidates):
            return Ranking(proposal, {}, torch.zeros(0), [], [])
        captions = [[word for item in items for word in words_of(item)] for items in candidates]
        consensus = self._consensus(captions, proposal.references)
        terms = self._utility.terms(*self._verifier(scene, captions), consensus, self._model)
        subject = Subject(
            offer.names[0], float(offer.shortlist.name_probabilities[0, 0]), float(scene.object_matches.max())
        )
        terms["name"] = self._utility.of_naming(candidates, subject, naming)
        finalists = reduce(torch.add, terms.values()).argsort(descending=True, stable=True)[: self._utility.finalists]
        reviews = self._reviewer(scene, [captions[row] for row in finalists.tolist()])
        terms["grade"][finalists] += self._utility.review * torch.tensor([one.good for one in reviews]).sigmoid()
        terms["name"][finalists] *= self._utility.finalists_name
        scores = reduce(torch.add, terms.values())
        order = scores.argsort(descending=True, stable=True).tolist()
        sentences = [spelled(candidates[row], self._weights.vocabulary.spellings) for row in order]
        return Ranking(proposal, terms, scores, order, sentences)

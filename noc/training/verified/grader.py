"""Fits the verifier's grader to graded captions of pictures that the proposers never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from noc.progress import track
from noc.systems.base import WeightsFolder
from noc.systems.verified.evidence import Evidence, EvidenceReader
from noc.systems.verified.grader import Grader, Grades
from noc.systems.verified.offer import load_shortlister
from noc.systems.verified.verifier import GRADER_FILE
from noc.systems.verified.word_traits import MAX_WORDS
from noc.text import caption_words
from noc.training.loop import TrainingRun, optimise, steps_for
from noc.training.verified.grades import UNLABELLED, GradedCaption


@dataclass(frozen=True)
class GraderSettings:
    """How the grader is trained."""

    epochs: float = 14
    batch: int = 256
    learning_rate: float = 6e-3
    weight_decay: float = 0.1
    word_weight: float = 0.7
    """Of the loss on a caption's words, beside that on its grade."""
    pairs: int = 16
    """How many choices between two captions join each batch."""
    pair_weight: float = 0.1
    judgement_weight: float = 0.3
    """Of a caption that people judged, which is mostly another picture's."""


GRADER = GraderSettings()
MIN_SPREAD = 0.05


@dataclass(frozen=True)
class GraderExamples:
    """The grader's training data: R graded captions."""

    evidence: Evidence
    levels: Tensor
    """(R, 3) Good, excellent and embarrassing, or `UNLABELLED`."""
    wrong: Tensor
    """(R, T) Likewise."""
    weights: Tensor
    """(R,)"""

    def __getitem__(self, rows: Tensor) -> "GraderExamples":
        evidence = self.evidence[rows]
        return GraderExamples(
            evidence, self.levels[rows], self.wrong[rows, : evidence.tokens.shape[1]], self.weights[rows]
        )


@torch.no_grad()
def read_evidence(
    weights: WeightsFolder,
    captions: Sequence[GradedCaption],
    features: Mapping[str, Tensor],
    reader: type[EvidenceReader] = EvidenceReader,
) -> Evidence:
    """For each caption, in their order. `features` has (D,) for each picture's name."""
    rows_of: dict[str, list[int]] = {}
    for row, one in enumerate(captions):
        rows_of.setdefault(one.image, []).append(row)
    read = weights.shared(reader)
    parts = [
        read(weights.perception.scene(features[image]), [caption_words(captions[row].caption) for row in rows])
        for image, rows in track(rows_of.items(), "Evidence")
    ]
    return Evidence.joined(parts)[torch.tensor([row for rows in rows_of.values() for row in rows]).argsort()]


def grader_examples(graded: Sequence[GradedCaption], evidence: Evidence) -> GraderExamples:
    wrong = torch.full(evidence.tokens.shape, float(UNLABELLED))
    for row, one in enumerate(graded):
        if one.wrong is not None:
            marks = [float(word in one.wrong) for word in caption_words(one.caption)[:MAX_WORDS]]
            wrong[row, : len(marks) + 1] = torch.tensor([*marks, 0])
    levels = torch.tensor([[one.good, one.excellent, one.embarrassing] for one in graded], dtype=torch.float)
    return GraderExamples(evidence, levels, wrong, torch.tensor([one.weight for one in graded], dtype=torch.float))


def grader_loss(grades: Grades, examples: GraderExamples) -> Tensor:
    """The cross-entropy of every label that is known, for a caption."""

    def summed(logits: Tensor, labels: Tensor) -> Tensor:
        known = (labels != UNLABELLED) * examples.weights[:, None]
        return binary_cross_entropy_with_logits(logits, labels.clamp(min=0), known, reduction="sum")

    levels = torch.stack([grades.good, grades.excellent, grades.embarrassing], dim=1)
    return (summed(levels, examples.levels) + GRADER.word_weight * summed(grades.wrong, examples.wrong)) / len(levels)


def train_grader(run: TrainingRun, examples: GraderExamples, vectors: Tensor, pairs: Evidence | None = None) -> Grader:
    """`vectors` (V, D) are those of the `WordTable` that the evidence was read with.

    In `pairs`, each even row is a caption that people preferred to the next.
    """
    torch.manual_seed(run.seed)
    model, evidence = Grader(vectors.shape[1]), examples.evidence
    standardise(model, evidence)
    by_length = evidence.lengths.argsort(stable=True)

    def loss_at(_: int) -> Tensor:
        # From a stretch of the captions in order of length, so that little is padding.
        places = torch.randint(len(by_length), ()) + torch.randint(1 + len(by_length) // 2, (GRADER.batch,))
        batch = examples[by_length[places % len(by_length)]]
        loss = grader_loss(model(batch.evidence, vectors), batch)
        if pairs is None:
            return loss
        rows = 2 * torch.randint(len(pairs.lengths) // 2, (GRADER.pairs,))
        preferred, other = model(pairs[torch.cat([rows, rows + 1])], vectors).good.chunk(2)
        return loss + GRADER.pair_weight * softplus(other - preferred).mean()

    optimiser = torch.optim.AdamW(
        model.parameters(), GRADER.learning_rate, weight_decay=GRADER.weight_decay, fused=True
    )
    steps = steps_for(GRADER.epochs, len(by_length), GRADER.batch)
    optimise(
        run.given(GRADER, evidence.words, examples.levels, examples.wrong, examples.weights, pairs and pairs.words),
        "Grader",
        model,
        optimiser,
        steps,
        loss_at,
    )
    return model.requires_grad_(False)


def standardise(model: Grader, evidence: Evidence) -> None:
    for name, values in (("word_moments", evidence.words[evidence.mask]), ("caption_moments", evidence.captions)):
        setattr(model, name, torch.stack([values.mean(0), values.std(0).clamp(min=MIN_SPREAD)]))


def train_verifier(
    weights: WeightsFolder,
    graded: Sequence[GradedCaption],
    pairs: Sequence[GradedCaption],
    features: Mapping[str, Tensor],
    run: TrainingRun,
) -> None:
    """Save a grader into the folder."""
    examples = grader_examples(graded, read_evidence(weights, graded, features))
    choices = read_evidence(weights, pairs, features) if pairs else None
    train_grader(run, examples, weights.shared(load_shortlister).table.vectors, choices).save(
        weights.path / GRADER_FILE
    )

"""Every measure of a set of captions, as `noc evaluate` reports them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

from noc.evaluation.estimate import RESAMPLES, Estimate, mean_of
from noc.evaluation.faults import faults
from noc.evaluation.hallucination import invented
from noc.evaluation.heldout import FIRST_EIGHT, Objects, heldout_f1
from noc.evaluation.naming import Labelled, naming_scores
from noc.evaluation.overlap import METRICS, Scorer


@dataclass(frozen=True)
class Scorecard:
    pictures: int
    scores: dict[str, Estimate | float | None]
    """In per cent. None for a measure that could not be taken."""
    notes: list[str] = field(default_factory=list)


def against_references(
    captions: Sequence[str],
    references: Sequence[Sequence[str]],
    score: Scorer,
    held_out: Objects = FIRST_EIGHT,
    metrics: Sequence[str] = METRICS,
) -> Scorecard:
    scores: dict[str, Estimate | float | None] = {**score(captions, references, metrics)}
    for name, synonyms in (("Invented objects", True), ("Invented objects, without synonyms", False)):
        scores[name] = mean_of([bool(invented(c, r, synonyms)) for c, r in zip(captions, references, strict=True)])
    scores["Faults of form"] = mean_of([bool(faults(caption)) for caption in captions])
    found = heldout_f1(captions, references, held_out)
    scores["Held-out F1"] = found.mean if found else None
    scores |= {f"F1 {name}": found.f1.get(name) if found else None for name in held_out}
    notes = sorted(score.notes)
    if absent := [name for name in held_out if not found or name not in found.f1]:
        notes.append(f"No reference mentions {', '.join(absent)}, so the held-out F1 leaves that out.")
    if len(captions) < 100:
        notes.append("CIDEr weighs words by their rarity among the references, and means little on so few pictures.")
    notes.append(f"pycocoevalcap {version('pycocoevalcap')}; 95% intervals from {RESAMPLES} resamples of the pictures.")
    return Scorecard(len(captions), scores, notes)


def against_labels(captions: Sequence[str], labels: Sequence[Labelled]) -> Scorecard:
    found = naming_scores(captions, [label.names for label in labels])
    scores: dict[str, Estimate | float | None] = {
        "Pictures named": found.photos,
        "Objects described": found.described,
        "Accuracy": found.accuracy,
        "F1": found.f1,
        "Faults of form": mean_of([bool(faults(caption)) for caption in captions]),
    }
    return Scorecard(len(captions), scores)

"""Encodes the object vocabulary and the knowledge base with the backbone's text tower."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch
from torch import Tensor

from noc.checkpoint import save_checkpoint
from noc.entities.knowledge import Landmark
from noc.training.prompts import PromptEncoder
from noc.training.wordnet import Candidate
from noc.vision.catalogue import write_catalogue

# Chosen on the validation splits; docs/model-card.md has the method.
REQUESTED_BONUS = 0.01
MENTION_BONUS = 0.001
HUB_PENALTY = 0.2
HUB_PICTURES = 10


def object_offsets(candidates: Sequence[Candidate], vectors: Tensor, ordinary: Tensor) -> Tensor:
    """Raise familiar things, and lower those that match many of the `ordinary` photos."""
    requested = torch.tensor([candidate.requested for candidate in candidates]).float()
    mentions = torch.tensor([candidate.mentions for candidate in candidates]).float().log1p()
    hubness = torch.cat(
        [(rows @ ordinary.T).topk(min(HUB_PICTURES, len(ordinary))).values[:, -1] for rows in vectors.split(1024)]
    )
    return REQUESTED_BONUS * (requested - 1) + MENTION_BONUS * mentions - HUB_PENALTY * (hubness - hubness.mean())


def save_objects(folder: Path, candidates: Sequence[Candidate], encode: PromptEncoder, ordinary: Tensor) -> None:
    vectors = encode([candidate.prompt for candidate in candidates], "objects")
    # Of the things that share a name, captions mean the one that ordinary photos show best.
    shown = torch.cat([(rows @ ordinary.T).topk(min(3, len(ordinary))).values.mean(1) for rows in vectors.split(1024)])
    ranked = sorted(
        zip(candidates, shown.tolist(), strict=True), key=lambda pair: pair[1] + 0.01 * bool(pair[0].mentions)
    )
    meant = {candidate.thing.name: candidate.thing.id for candidate, _ in ranked}
    things = [replace(c.thing, everyday=meant[c.thing.name] == c.thing.id) for c in candidates]
    tensors = {"vectors": vectors, "offsets": object_offsets(candidates, vectors, ordinary)}
    save_checkpoint(folder / "objects.safetensors", tensors, {})
    write_catalogue(folder / "objects.csv", things)


def save_landmarks(folder: Path, landmarks: Sequence[Landmark], encode: PromptEncoder) -> None:
    vectors = encode([landmark.prompt for landmark in landmarks], "landmarks")
    save_checkpoint(folder / "landmarks.safetensors", {"vectors": vectors}, {"landmarks": list(map(asdict, landmarks))})

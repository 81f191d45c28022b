"""Landmark recognition, behind a high threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor
from torch.nn.functional import pad

from noc.checkpoint import load_checkpoint
from noc.entities.knowledge import Landmark

# Chosen on the validation splits; docs/model-card.md has the method.
LEAST_MATCH = 0.13
LEAST_SHARE = 0.55
SHARPNESS = 150.0


@dataclass(frozen=True)
class Recognised:
    landmark: Landmark
    score: float


class LandmarkRecogniser:
    def __init__(self, landmarks: Sequence[Landmark], vectors: Tensor, offsets: Tensor) -> None:
        """`offsets` are added to the cosines: up for famous places, down for those that match ordinary photos."""
        self.landmarks, self.vectors, self.offsets = landmarks, vectors, offsets

    @classmethod
    def load(cls, folder: Path) -> "LandmarkRecogniser":
        """The file holds the entries as they were when `noc train landmarks` encoded them."""
        tensors, config = load_checkpoint(folder / "landmarks.safetensors")
        entries = [Landmark(**{**entry, "aliases": tuple(entry["aliases"])}) for entry in config["landmarks"]]
        return cls(entries, tensors["vectors"], tensors["offsets"])

    def __call__(self, features: Tensor) -> Recognised | None:
        return self.each(features[None])[0]

    def each(self, features: Tensor) -> list[Recognised | None]:
        """Each picture's best landmark, if it outscores all the others together with the chance that there is none."""
        matches = pad(features @ self.vectors.T + self.offsets, (0, 1), value=LEAST_MATCH)
        shares, rows = (SHARPNESS * matches).softmax(1).max(1)
        return [
            Recognised(self.landmarks[row], share) if row < len(self.landmarks) and share >= LEAST_SHARE else None
            for share, row in zip(shares.tolist(), rows.tolist(), strict=True)
        ]

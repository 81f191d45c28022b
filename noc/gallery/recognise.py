"""Finds a user's own object or landmark in a picture: by its photos if it has any, else by its name."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from noc.gallery.store import Entry

# Chosen on the validation splits; docs/model-card.md has the method.
LEAST_LIKENESS = 0.45
"""The cosine to the mean of an entry's photos, after the average picture is taken from both."""
LEAST_MATCH = 0.11
HEAD_START = 0.01
"""By how much a user's name may trail the best built-in one and still win."""


def recognise(entries: Sequence[Entry], features: Tensor, centre: Tensor, rival: float) -> tuple[Entry, float] | None:
    """The entry that the picture shows, with a score. `rival` is the cosine of the best built-in name."""
    scored = [(entry, _score(entry, features, centre, rival)) for entry in entries]
    return max((pair for pair in scored if pair[1] >= 0.5), key=lambda pair: pair[1], default=None)


def _score(entry: Entry, features: Tensor, centre: Tensor, rival: float) -> float:
    margin = 150 * (torch.tensor(entry.text_vector) @ features - max(LEAST_MATCH, rival - HEAD_START))
    if not entry.photo_vectors:
        return float(margin.sigmoid())
    likeness = normalize(prototype(entry) - centre, dim=0) @ normalize(features - centre, dim=0)
    return float((12 * (likeness - LEAST_LIKENESS) + margin.clamp(0, 2)).sigmoid())


def prototype(entry: Entry) -> Tensor:
    """The vector whose nearest built-in name says what sort of thing the entry is."""
    return torch.tensor(entry.photo_vectors).mean(0) if entry.photo_vectors else torch.tensor(entry.text_vector)

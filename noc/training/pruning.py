"""The paper's pruning loop (section 2.3): keep only the landmarks that can be told apart and from everything else."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from noc.entities.knowledge import Landmark
from noc.entities.landmarks import LandmarkRecogniser


@dataclass(frozen=True)
class Pruned:
    kept: list[Landmark]
    reasons: dict[str, str]
    """Why each entry that is gone was dropped or merged, by its id."""


def prune(
    landmarks: Sequence[Landmark],
    vectors: Tensor,
    ordinary: Tensor,
    labelled: Sequence[tuple[str, Tensor]] = (),
    most_alarms: int = 2,
    most_alike: float = 0.97,
) -> Pruned:
    """Merge lookalikes, then drop what fires wrongly, round after round, since a dropped entry's photos go to others.

    `ordinary` are features of photos with no landmark; `labelled` are landmark ids with the features of a photo.
    """
    kept = dict(enumerate(landmarks))
    reasons: dict[str, str] = {}
    merged_into: dict[str, str] = {}
    for first, second in ((vectors @ vectors.T).triu(1) > most_alike).nonzero().tolist():
        if first in kept and second in kept:
            gone = kept.pop(second)
            reasons[gone.id] = f"cannot be told from {kept[first].id}"
            if (gone.city, gone.country) == (kept[first].city, kept[first].country):
                kept[first] = replace(kept[first], aliases=(*kept[first].aliases, gone.title, *gone.aliases))
                merged_into[gone.id] = kept[first].id
                reasons[gone.id] += ", and is merged into it"
            else:  # Two places that look alike to the model: naming either would be a guess.
                reasons[kept.pop(first).id] = f"cannot be told from {gone.id}"
    photos = [(merged_into.get(label, label), features) for label, features in labelled]
    while kept and (wrong := _misfiring(kept, vectors, ordinary, photos, most_alarms)):
        reasons |= wrong
        kept = {row: landmark for row, landmark in kept.items() if landmark.id not in wrong}
    return Pruned(list(kept.values()), reasons)


def _misfiring(
    kept: Mapping[int, Landmark], vectors: Tensor, ordinary: Tensor, photos: Sequence[tuple[str, Tensor]], most: int
) -> dict[str, str]:
    recogniser = LandmarkRecogniser(list(kept.values()), vectors[torch.tensor(list(kept))])
    alarms = Counter(found.landmark.id for found in recogniser.each(ordinary) if found)
    wrong = {key: f"fires on {count} ordinary photos" for key, count in alarms.items() if count > most}
    named = [(label, found.landmark.id) for label, features in photos if (found := recogniser(features))]
    right = Counter(key for label, key in named if key == label)
    for key, count in Counter(key for label, key in named if key != label).items():
        if count > max(1, right[key]):
            wrong[key] = f"fires on {count} photos of other landmarks"
    return wrong

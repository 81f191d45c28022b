"""Names the people whom the operator has enrolled, and nobody else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class FaceMatchingSettings:
    """Distances between dlib's face embeddings. They were fixed before any measurement."""

    same_person: float = 0.6
    """Under this, dlib's model takes two faces for one person. Enrolment uses it to drop outliers."""
    max_named: float = 0.45
    """The far stricter distance for naming, since a wrong name is worse than none."""
    score_margin: float = 0.05
    """A match scores one half this far inside `same_person`."""
    logit_scale: float = 20


FACE_MATCHING = FaceMatchingSettings()


@dataclass(frozen=True)
class PersonMatch:
    """An enrolled person whom a face matches, by their gallery id."""

    id: str
    score: float


def consistent_faces(photos: Sequence[np.ndarray]) -> list[int | None]:
    """For each photo's embeddings, which face is the person common to the photos; None for an outlier photo.

    All are None when no one person stands out: when nobody is in more than half of the photos, or two people are.
    """
    faces = np.concatenate(photos)
    distances = [_distances(faces, photo) for photo in photos]
    nearest = np.stack([rows.min(1) for rows in distances], axis=1)
    support = (nearest < FACE_MATCHING.same_person).sum(1)
    anchor = int(np.lexsort((nearest.clip(max=FACE_MATCHING.same_person).sum(1), -support))[0])
    rivals = (support == support[anchor]) & (_distances(faces, faces[[anchor]])[:, 0] >= FACE_MATCHING.same_person)
    alongside = np.concatenate([np.full(len(photo), len(photo) > 1) for photo in photos])
    if 2 * support[anchor] <= len(photos) or (rivals & alongside).any():
        return [None] * len(photos)
    return [
        int(rows[anchor].argmin()) if rows[anchor].min() < FACE_MATCHING.same_person else None for rows in distances
    ]


def match_people(faces: np.ndarray, enrolled: Mapping[str, np.ndarray]) -> list[PersonMatch]:
    """The enrolled people among `faces` (faces, 128), in the faces' order, each at most once."""
    ids = list(enrolled)
    distances = _distances(faces, np.stack([enrolled[person].mean(0) for person in ids]))
    logits = FACE_MATCHING.logit_scale * (FACE_MATCHING.same_person - FACE_MATCHING.score_margin - distances)
    return [
        PersonMatch(ids[person], float(1 / (1 + np.exp(-logits[face, person]))))
        for face, person in enumerate(distances.argmin(1))
        if distances[face, person] < FACE_MATCHING.max_named and distances[:, person].argmin() == face
    ]


def _distances(faces: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(faces, others) Euclidean distances."""
    return np.linalg.norm(np.subtract(faces[:, None], others, dtype=float), axis=-1)

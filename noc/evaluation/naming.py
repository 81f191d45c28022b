"""The measures of the NOC paper's Table 5."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from noc.text import holds, plural_of, tokenize


@dataclass(frozen=True)
class Naming:
    """In per cent."""

    photos: float
    """Photos whose caption names their object."""
    described: float
    """Objects that are named for at least one of their photos."""
    accuracy: float
    """The share of an object's photos that name it, averaged over objects."""
    f1: float


def naming_scores(captions: Sequence[str], objects: Sequence[tuple[str, ...]]) -> Naming:
    """`objects` holds the names of each caption's object; any counts, as whole words, in either number."""
    sentences = [tokenize(caption) for caption in captions]
    rows = []
    for names in dict.fromkeys(objects):
        phrases = [tokenize(form) for name in names for form in (name, plural_of(name))]
        said = [any(holds(words, phrase) for phrase in phrases) for words in sentences]
        right = sum(says and shown == names for says, shown in zip(said, objects, strict=True))
        rows.append((right, sum(said), objects.count(names)))
    return Naming(
        photos=100 * sum(right for right, _, _ in rows) / len(captions),
        described=100 * mean(right > 0 for right, _, _ in rows),
        accuracy=100 * mean(right / shown for right, _, shown in rows),
        f1=100 * mean(2 * right / (said + shown) for right, said, shown in rows),
    )

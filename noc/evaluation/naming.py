"""The measures of the NOC paper's Table 5."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from noc.errors import NocError
from noc.evaluation.estimate import Estimate, mean_of
from noc.rows import read_rows
from noc.text import holds, plural_of, tokenize


@dataclass(frozen=True)
class Labelled:
    image: str
    names: tuple[str, ...]
    """The object's name, then its synonyms."""
    novel: bool
    sense: str
    """Its WordNet id, if the table has one."""


def read_labels(path: Path) -> list[Labelled]:
    """A table of `image` and `object`, with `synonyms` between semicolons and `novel` (0 or 1) if it has them."""
    labels: dict[str, Labelled] = {}
    for line, row in read_rows(path, ("image", "object")):
        if not row["image"] or not tokenize(row["object"]):
            raise NocError(f"{path}, line {line}: a row needs an image and an object")
        names = tuple(name.strip() for name in (row["object"], *row.get("synonyms", "").split(";")) if tokenize(name))
        novel = row.get("novel", "").lower() not in ("0", "0.0", "false", "no")
        label = Labelled(row["image"], names, novel, row.get("wnid", ""))
        if labels.setdefault(label.image, label) != label:
            raise NocError(f"{path}, line {line}: {label.image} already has another object")
    if not labels:
        raise NocError(f"{path} has no rows")
    return list(labels.values())


@dataclass(frozen=True)
class Naming:
    """In per cent."""

    photos: Estimate
    """Photos whose caption names their object."""
    described: float
    """Objects that are named for at least one of their photos."""
    accuracy: float
    """The share of an object's photos that name it, averaged over objects."""
    f1: float


def naming_scores(captions: Sequence[str], objects: Sequence[tuple[str, ...]]) -> Naming:
    """`objects` holds the names of each caption's object; any counts, as whole words, in either number."""
    sentences = [tokenize(caption) for caption in captions]
    rows, named = [], []
    for names in dict.fromkeys(objects):
        phrases = [tokenize(form) for name in names for form in (name, plural_of(name))]
        said = [any(holds(words, phrase) for phrase in phrases) for words in sentences]
        own = [says for says, shown in zip(said, objects, strict=True) if shown == names]
        named += own
        rows.append((sum(own), sum(said), len(own)))
    return Naming(
        photos=mean_of(named),
        described=100 * fmean(right > 0 for right, _, _ in rows),
        accuracy=100 * fmean(right / shown for right, _, shown in rows),
        f1=100 * fmean(2 * right / (said + shown) for right, said, shown in rows),
    )

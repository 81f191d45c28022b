"""What a captioner says about a picture. `noc caption` writes one record a line, and the API answers with the same."""

from collections.abc import Sequence

from pydantic import BaseModel

from noc.errors import NocError

BASELINES = ("dcc", "lrcn", "fang")
SYSTEMS = ("noc", "compositional", "compositional-confidence", "compositional-basic", *BASELINES)
DEFAULT_SYSTEMS = SYSTEMS[:2]
THRESHOLD = 0.25
"""The confidence below which the pipeline backs off, as in its paper."""


def check_systems(systems: Sequence[str]) -> None:
    if unknown := [system for system in systems if system not in SYSTEMS]:
        raise NocError(f"there is no system named {unknown[0]!r}; choose from {', '.join(SYSTEMS)}")


class Tag(BaseModel, frozen=True):
    name: str
    score: float
    novel: bool
    """No paired training caption holds this name."""
    meaning: str | None = None


class Entity(BaseModel, frozen=True):
    id: str
    name: str
    kind: str
    """landmark or person."""
    score: float
    place: str | None = None


class Alternative(BaseModel, frozen=True):
    caption: str
    confidence: float


class Record(BaseModel, frozen=True):
    image: str
    system: str
    caption: str
    confidence: float
    """The estimated probability that a rater calls the generated caption Excellent or Good."""
    backed_off: bool
    generated_caption: str | None = None
    """The sentence that `confidence` scored, where `caption` is a back-off."""
    model: str
    tags: list[Tag]
    entities: list[Entity]
    novel_words: list[str]
    """The words and names in `caption` that no paired training caption holds, spelt as they stand there."""
    alternatives: list[Alternative] | None = None
    """The next best captions, where they were asked for."""

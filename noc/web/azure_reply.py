"""The pipeline's record as Azure's ImageDescription: see ComputerVision.json, v3.2, in Azure/azure-rest-api-specs."""

import io
import uuid
from collections.abc import Collection
from typing import TYPE_CHECKING

from PIL import Image
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from noc.images import FORMATS, load_image
from noc.records import Record

if TYPE_CHECKING:
    from noc.engine import Engine

MOST_CANDIDATES = 10


class ImageCaption(BaseModel):
    text: str
    confidence: float


class ImageDescriptionDetails(BaseModel):
    tags: list[str]
    captions: list[ImageCaption]


class ImageMetadata(BaseModel):
    width: int
    height: int
    format: str


class ImageDescription(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    description: ImageDescriptionDetails
    request_id: str
    metadata: ImageMetadata
    model_version: str


def describe(data: bytes, candidates: int, excluded: Collection[str], engine: "Engine") -> ImageDescription:
    """`excluded` holds the kinds of entity that no caption may name."""
    picture = load_image(data)

    def record_of(system: str) -> Record:
        # Azure never backs off: its callers get the sentence, and judge by its confidence.
        return engine.records("", picture, [system], 0, alternatives=min(candidates, MOST_CANDIDATES) - 1)[0]

    record = record_of("compositional")
    if any(entity.kind in excluded for entity in record.entities):
        record = record_of("compositional-confidence")
    scored = [
        (record.caption, record.confidence),
        *((one.caption, one.confidence) for one in record.alternatives or []),
    ]
    captions = [ImageCaption(text=_phrase(text, record), confidence=confidence) for text, confidence in scored]
    captions.sort(key=lambda caption: -caption.confidence)
    return ImageDescription(
        description=ImageDescriptionDetails(tags=[tag.name for tag in record.tags], captions=captions),
        request_id=str(uuid.uuid4()),
        metadata=_metadata(data, picture),
        model_version=record.model,
    )


def _phrase(caption: str, record: Record) -> str:
    """As Azure writes a caption, for use inside a sentence: no full stop, and a capital only for a name."""
    names = (*(entity.name for entity in record.entities), *(tag.name for tag in record.tags))
    starts_with_name = any(caption.startswith(f"{name} ") for name in names)
    return (caption if starts_with_name else caption[:1].lower() + caption[1:]).removesuffix(".")


def _metadata(data: bytes, picture: Image.Image) -> ImageMetadata:
    """The upright size of the original, from its header. `picture` is upright, but reduced."""
    with Image.open(io.BytesIO(data), formats=FORMATS) as stored:
        (width, height), kind = stored.size, "JPEG" if stored.format == "MPO" else stored.format or ""
    if (width - height) * (picture.width - picture.height) < 0:
        width, height = height, width
    return ImageMetadata(width=width, height=height, format=kind.title())

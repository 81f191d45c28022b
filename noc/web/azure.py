"""`POST /vision/v3.2/describe`: the compositional pipeline in the shape of Azure's Describe Image.

The shape is that of ComputerVision.json, stable/v3.2, in Azure/azure-rest-api-specs.
"""

import io
import uuid
from collections.abc import Collection
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from PIL import Image
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from noc.engine import Engine
from noc.images import FORMATS, load_image
from noc.records import Record
from noc.web.access import ApiKey
from noc.web.azure_errors import RESPONSES, ArgumentError, AzureRoute
from noc.web.photos import LIMITS, OPENAPI_BODY, photo_in
from noc.web.queue import CaptionQueue

MOST_CANDIDATES = 10
MODEL_VERSIONS = ("latest", "2021-04-01", "2021-05-01")
ENTITY_KINDS = {"celebrities": "person", "landmarks": "landmark"}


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


def router(engine: Engine, queue: CaptionQueue, key: ApiKey) -> APIRouter:
    routes = APIRouter(route_class=AzureRoute, dependencies=[Depends(key)], tags=["Captions"])

    @routes.post(
        "/vision/v3.2/describe",
        summary="Caption a photo, as Azure's Describe Image does",
        description=f"The compositional pipeline's captions, most confident first.\n\n{LIMITS}",
        responses=RESPONSES,
        openapi_extra=OPENAPI_BODY,
    )
    async def describe_image(
        request: Request,
        candidates: Annotated[
            int, Query(alias="maxCandidates", ge=1, description=f"At most {MOST_CANDIDATES} are given.")
        ] = 1,
        exclude: Annotated[
            tuple[str, ...],
            Query(alias="descriptionExclude", description="Celebrities (enrolled people), Landmarks, or both."),
        ] = (),
        language: Annotated[str, Query(description="Only en.")] = "en",
        version: Annotated[
            str, Query(alias="model-version", description=f"{', '.join(MODEL_VERSIONS)}: all the same model.")
        ] = "latest",
    ) -> ImageDescription:
        if language.lower() != "en":
            raise ArgumentError("NotSupportedLanguage", "captions are in English only, so language must be en")
        if version not in MODEL_VERSIONS:
            raise ArgumentError("InvalidModel", f"model-version must be one of {', '.join(MODEL_VERSIONS)}")
        excluded = _excluded_kinds(exclude)
        queue.check()
        async with photo_in(request) as photo:
            return await queue.run(lambda: describe(engine, photo.file.read(), candidates, excluded))

    return routes


def describe(engine: Engine, data: bytes, candidates: int, excluded: Collection[str]) -> ImageDescription:
    """`excluded` holds the kinds of entity that no caption may name."""
    picture = load_image(data)

    def record_of(system: str) -> Record:
        # Azure never backs off: its callers get the sentence, and judge by its confidence.
        return engine.records("", picture, [system], 0, alternatives=min(candidates, MOST_CANDIDATES) - 1)[0]

    record = record_of("compositional")
    if any(entity.kind in excluded for entity in record.entities):
        record = record_of("compositional-confidence")
    scored = [(one.caption, one.confidence) for one in (record, *(record.alternatives or []))]
    captions = [ImageCaption(text=_phrase(text, record), confidence=confidence) for text, confidence in scored]
    captions.sort(key=lambda caption: -caption.confidence)
    return ImageDescription(
        description=ImageDescriptionDetails(tags=[tag.name for tag in record.tags], captions=captions),
        request_id=str(uuid.uuid4()),
        metadata=_metadata(data, picture),
        model_version=record.model,
    )


def _excluded_kinds(values: Collection[str]) -> set[str]:
    names = {name.strip().lower() for value in values for name in value.split(",")} - {""}
    if not names <= ENTITY_KINDS.keys():
        raise ArgumentError("BadArgument", "descriptionExclude takes Celebrities, Landmarks, or both with a comma")
    return {ENTITY_KINDS[name] for name in names}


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

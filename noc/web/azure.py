"""`POST /vision/v3.2/describe`: the compositional pipeline in the shape of Azure's Describe Image."""

from collections.abc import Collection
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from noc.web.access import ApiKey
from noc.web.azure_errors import RESPONSES, ArgumentError, AzureRoute
from noc.web.azure_reply import MOST_CANDIDATES, ImageDescription, describe
from noc.web.photos import LIMITS, OPENAPI_BODY, photo_in
from noc.web.queue import CaptionQueue

MODEL_VERSIONS = ("latest", "2021-04-01", "2021-05-01")
ENTITY_KINDS = {"celebrities": "person", "landmarks": "landmark"}


def router(queue: CaptionQueue, key: ApiKey) -> APIRouter:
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
            return await queue.run(lambda: partial(describe, photo.file.read(), candidates, excluded))

    return routes


def _excluded_kinds(values: Collection[str]) -> set[str]:
    names = {name.strip().lower() for value in values for name in value.split(",")} - {""}
    if not names <= ENTITY_KINDS.keys():
        raise ArgumentError("BadArgument", "descriptionExclude takes Celebrities, Landmarks, or both with a comma")
    return {ENTITY_KINDS[name] for name in names}

"""`POST /api/describe`."""

import threading
from typing import Annotated

from fastapi import APIRouter, File, HTTPException, UploadFile
from pydantic import BaseModel
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from noc.engine import Engine
from noc.images import MAX_BYTES, ImageError, ImageTooLargeError, load_image
from noc.records import Record

PATH = "/api/describe"
MOST_WAITING = 8


class Description(BaseModel):
    records: list[Record]


class BodyLimit:
    """Refuses an oversized request to the API before it is read; the multipart framing gets a little room."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._limited = app, RequestBodyLimitMiddleware(app, MAX_BYTES + 100_000)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._limited if scope.get("path", "").endswith(PATH) else self._app)(scope, receive, send)


def router(engine: Engine) -> APIRouter:
    routes = APIRouter()
    places = threading.BoundedSemaphore(MOST_WAITING)
    refusals = {
        400: "The file is no picture, or is damaged.",
        413: "The file is over 50 MB or 200 megapixels.",
        503: "Too many photos are waiting; try again after Retry-After seconds.",
    }

    @routes.post(
        PATH,
        response_model_exclude_none=True,
        responses={status: {"description": why} for status, why in refusals.items()},
    )
    def describe(image: Annotated[UploadFile, File(description="A photo.")]) -> Description:
        """Both systems' captions, with confidences, tags and entities. The photo is not kept."""
        if not places.acquire(blocking=False):
            raise HTTPException(503, refusals[503], {"Retry-After": "2"})
        try:
            return Description(records=engine.records(image.filename or "", load_image(image.file.read(MAX_BYTES + 1))))
        except ImageError as error:
            raise HTTPException(413 if isinstance(error, ImageTooLargeError) else 400, str(error)) from error
        finally:
            places.release()

    return routes

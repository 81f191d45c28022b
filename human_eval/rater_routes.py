"""The rater page and the JSON routes behind it."""

import asyncio
import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from limits import RateLimitItem, parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from pydantic import BaseModel, Field, ValidationError

from db.engine import Database
from human_eval import assignment
from human_eval.errors import HumanEvalError
from human_eval.preview import preview_screens
from human_eval.raters import MAX_ID
from human_eval.screens import Done, Screen
from human_eval.settings import Settings, describe
from human_eval.slots import Record
from human_eval.tasks import QUESTIONS
from human_eval.turns import TurnQueue

STATIC = Path(__file__).parent.parent / "static"
DEFAULT_JOIN_LIMIT = "1000/minute"
_ASSETS = {"rate.css": "text/css"} | dict.fromkeys(["rate.js", "views.js", "connection.js"], "text/javascript")
# There is no frame-ancestors rule, since some crowd platforms show a study in a frame.
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'"
_IMAGE_PATH = re.compile(r"[0-9a-f]{32}/[0-9a-f]{32}\.jpg")

_Id = Annotated[str, Field(max_length=MAX_ID, pattern=r"^[^\x00-\x1f]*[^\x00-\x20][^\x00-\x1f]*$")]
_Body = TypeVar("_Body", bound=BaseModel)
_Result = TypeVar("_Result")


class _Decline(BaseModel):
    rater: _Id


class _Join(_Decline):
    consent: Annotated[bool, Field(strict=True)] = False
    platform: dict[Literal["STUDY_ID", "SESSION_ID"], _Id] = {}


class _Answer(BaseModel):
    assignment: _Id
    answers: dict[str, str]
    seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


class _Report(BaseModel):
    assignment: _Id
    problem: Annotated[str, Field(min_length=1, max_length=600, pattern=r"^[^\x00]*$")]


def router(database: Database) -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    routes.add_api_route("/rate/assets/{name}", _asset)
    join_limit, joins = _join_limit(), MovingWindowRateLimiter(MemoryStorage())
    # Raters queue for threads of their own, so that neither they nor the demo can use up the other's.
    workers = ThreadPoolExecutor(1 if database.is_sqlite else 4, thread_name_prefix="raters")
    turns = TurnQueue(database, workers)

    async def work(job: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(workers, job)

    def find(key: str) -> tuple[Record, Settings]:
        with database.read() as session:
            study = assignment.study_by_key(session.connection(), key)
        return study, Settings.model_validate(study.settings)

    async def take_turn(request: Request, key: str, action: assignment.Action) -> Response:
        reply = await asyncio.wrap_future(turns.submit(key, bearer_token(request), action))
        return JSONResponse(_as_json(reply, request, key))

    @routes.get("/rate/{key}")
    def page(key: str) -> Response:
        try:
            find(key)
            status = 200
        except HumanEvalError as error:
            status = error.status  # The page itself explains what is wrong.
        return FileResponse(STATIC / "rate.html", status, headers={"Content-Security-Policy": _POLICY})

    @routes.get("/api/rate/{key}")
    def introduction(key: str) -> Response:
        study, settings = find(key)
        return JSONResponse(
            settings.model_dump(include={"title", "instructions", "consent", "invitation_only"})
            | settings.platform.model_dump(include={"id_parameter", "require_id"})
            | {"questions": {task: asdict(QUESTIONS[task]) for task in study.tasks}}
        )

    @routes.post("/api/rate/{key}/join")
    async def join(request: Request, key: str) -> Response:
        if not joins.hit(join_limit, request.client.host if request.client else "", key[:32]):
            detail = {"detail": "Too many people are joining from your network. Try again in a minute."}
            return JSONResponse(detail, 429, {"Retry-After": str(join_limit.get_expiry())})
        body = await _read(request, _Join)
        if not body.consent:
            raise HumanEvalError("Taking part needs your consent.", 422)
        platform = {str(name): value for name, value in body.platform.items()}
        return JSONResponse({"token": await work(lambda: assignment.join(database, key, body.rater, platform))})

    @routes.post("/api/rate/{key}/decline")
    async def decline(request: Request, key: str) -> Response:
        body = await _read(request, _Decline)
        _, settings = await work(lambda: find(key))
        completion = settings.completion("no_consent", body.rater)
        return JSONResponse({"completion": asdict(completion)} if completion else {})

    @routes.get("/api/rate/{key}/next")
    async def next_item(request: Request, key: str) -> Response:
        return await take_turn(request, key, assignment.Visit.next)

    @routes.post("/api/rate/{key}/answer")
    async def answer(request: Request, key: str) -> Response:
        body = await _read(request, _Answer)
        return await take_turn(request, key, lambda visit: visit.answer(body.assignment, body.answers, body.seconds))

    @routes.post("/api/rate/{key}/report")
    async def report(request: Request, key: str) -> Response:
        body = await _read(request, _Report)
        return await take_turn(request, key, lambda visit: visit.report(body.assignment, body.problem))

    @routes.post("/api/rate/{key}/finish")
    async def finish(request: Request, key: str) -> Response:
        return await take_turn(request, key, assignment.Visit.stop_waiting)

    @routes.get("/api/rate/{key}/preview")
    def preview(request: Request, key: str) -> Response:
        screens = preview_screens(database, key, bearer_token(request))
        return JSONResponse({"screens": [_as_json(screen, request, key) for screen in screens]})

    @routes.get("/api/rate/{key}/image/{name}")
    def image(key: str, name: str) -> Response:
        if not _IMAGE_PATH.fullmatch(f"{key}/{name}") or not (file := database.image_folder(key) / name).is_file():
            raise HumanEvalError("There is no such image.", 404)
        # Not a FileResponse, whose date would tell the images of one batch from another's.
        return Response(file.read_bytes(), 200, {"Cache-Control": "private, max-age=86400, immutable"}, "image/jpeg")

    return routes


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def _asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HumanEvalError("There is no such file.", 404)
    return FileResponse(STATIC / name, media_type=_ASSETS[name], headers={"Cache-Control": "no-cache"})


def _join_limit() -> RateLimitItem:
    try:
        return parse(os.environ.get("NOC_JOIN_LIMIT") or DEFAULT_JOIN_LIMIT)
    except ValueError:
        raise HumanEvalError(f"NOC_JOIN_LIMIT must look like {DEFAULT_JOIN_LIMIT}.") from None


async def _read(request: Request, model: type[_Body]) -> _Body:
    """Unlike FastAPI's own validation, this never echoes the body, which may hold a rater's id."""
    try:
        return model.model_validate_json(await request.body())
    except ValidationError as error:
        raise HumanEvalError(describe(error), 422) from None


def _as_json(reply: Screen | Done, request: Request, key: str) -> dict[str, Any]:
    fields = {name: value for name, value in asdict(reply).items() if value is not None}
    folder = f"{request.scope.get('root_path', '')}/api/rate/{key}/image/"
    return fields | {name: folder + fields[name] for name in ("image", "preload") if name in fields}

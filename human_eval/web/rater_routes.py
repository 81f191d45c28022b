"""The rater page and the JSON routes behind it."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.routing import APIRoute
from limits import RateLimitItem, parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from pydantic import BaseModel, Field, JsonValue, ValidationError

from db.engine import Database
from human_eval.config import StudyEnvironment
from human_eval.errors import HumanEvalError
from human_eval.questions.base import Question
from human_eval.rating import arrival, assignment
from human_eval.rating.assignment import Action, Turn
from human_eval.rating.preview import preview_screens
from human_eval.rating.raters import MAX_ID
from human_eval.rating.screens import Arrival, Done, Screen
from human_eval.rating.turns import TurnQueue
from human_eval.settings import Settings, asked_questions, describe
from human_eval.storage.slots import Record
from human_eval.web.space import is_ephemeral

STATIC = Path(__file__).parents[2] / "static"
DEFAULT_JOIN_LIMIT = "1000/minute"
_ASSETS = {"rate.css": "text/css"} | {script.name: "text/javascript" for script in STATIC.glob("*.js")}
# There is no frame-ancestors rule, since some crowd platforms show a study in a frame.
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'"
_IMAGE_PATH = re.compile(r"[0-9a-f]{32}/[0-9a-f]{32}\.jpg")

_Id = Annotated[str, Field(max_length=MAX_ID, pattern=r"^[^\x00-\x1f]*[^\x00-\x20][^\x00-\x1f]*$")]
_Body = TypeVar("_Body", bound=BaseModel)
_Result = TypeVar("_Result")


class _VisitorBody(BaseModel):
    rater: _Id


class _JoinBody(_VisitorBody):
    consent: Annotated[bool, Field(strict=True)] = False
    platform: dict[Literal["STUDY_ID", "SESSION_ID"], _Id] = {}
    random_id: bool | None = None
    background: dict[str, JsonValue] = {}


class _AnswerBody(BaseModel):
    assignment: _Id
    answers: dict[str, JsonValue]
    seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


class _ReportBody(BaseModel):
    assignment: _Id
    problem: Annotated[str, Field(min_length=1, max_length=600, pattern=r"^[^\x00]*$")]
    finish: bool = False


class _RefusalMarkingRoute(APIRoute):
    """A route that marks its refusals, so that the page can tell them from a proxy's passing errors."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def marked(request: Request) -> Response:
            try:
                return await handle(request)
            except HumanEvalError as refusal:
                return JSONResponse({"detail": str(refusal)}, refusal.status, {"Noc-Refusal": "1"})

        return marked


class _Handlers:
    """The handlers of the rater's routes, with the threads and the join limit that they share."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._join_limit, self._joins = _join_limit(), MovingWindowRateLimiter(MemoryStorage())
        # Raters queue for threads of their own, so that neither they nor the demo can use up the other's.
        self._workers = ThreadPoolExecutor(1 if database.is_sqlite else 4, thread_name_prefix="raters")
        self._turns = TurnQueue(database, self._workers)

    def page(self, key: str) -> Response:
        try:
            self._find(key)
            status = 200
        except HumanEvalError as error:
            status = error.status  # The page itself explains what is wrong.
        page = (STATIC / "rate.html").read_text("utf-8")
        page = page.replace('id="ephemeral" hidden', 'id="ephemeral"') if is_ephemeral() else page
        return HTMLResponse(page, status, {"Content-Security-Policy": _POLICY})

    def introduction(self, key: str) -> Response:
        study, settings = self._find(key)
        return JSONResponse(
            settings.model_dump(include={"title", "instructions", "consent", "invitation_only"})
            | settings.platform.model_dump(include={"id_parameter", "require_id"})
            | {"platform": settings.platform_kind}
            | {"questions": {task: _question_fields(one) for task, one in asked_questions(study).items()}}
            | {"background": {name: _question_fields(one) for name, one in settings.background_questions.items()}}
        )

    async def arrive(self, request: Request, key: str) -> Response:
        body = await _read(request, _VisitorBody)
        return JSONResponse(_fields(await self._work(lambda: arrival.arrive(self._database, key, body.rater))))

    async def join(self, request: Request, key: str) -> Response:
        if not self._joins.hit(self._join_limit, request.client.host if request.client else "", key[:32]):
            detail = {"detail": "Too many people are joining from your network. Try again in a minute."}
            return JSONResponse(detail, 429, {"Retry-After": str(self._join_limit.get_expiry())})
        body = await _read(request, _JoinBody)
        if not body.consent:
            raise HumanEvalError("Taking part needs your consent.", 422)
        platform: dict[str, str | bool] = {str(name): value for name, value in body.platform.items()}
        if body.random_id is not None:
            platform[arrival.RANDOM_ID] = body.random_id
        token = await self._work(lambda: assignment.join(self._database, key, body.rater, platform, body.background))
        return JSONResponse({"token": token})

    async def decline(self, request: Request, key: str) -> Response:
        body = await _read(request, _VisitorBody)
        _, settings = await self._work(lambda: self._find(key))
        completion = settings.completion("no_consent", body.rater)
        return JSONResponse({"completion": asdict(completion)} if completion else {})

    async def next(self, request: Request, key: str) -> Response:
        return await self._take_turn(request, key, Turn.next)

    async def answer(self, request: Request, key: str) -> Response:
        body = await _read(request, _AnswerBody)
        return await self._take_turn(
            request, key, lambda turn: turn.answer(body.assignment, body.answers, body.seconds)
        )

    async def report(self, request: Request, key: str) -> Response:
        body = await _read(request, _ReportBody)
        return await self._take_turn(request, key, lambda turn: turn.report(body.assignment, body.problem, body.finish))

    async def finish(self, request: Request, key: str) -> Response:
        return await self._take_turn(request, key, Turn.stop_waiting)

    def preview(self, request: Request, key: str) -> Response:
        screens = preview_screens(self._database, key, bearer_token(request))
        return JSONResponse({"screens": [_as_json(screen, request, key) for screen in screens]})

    def image(self, key: str, name: str) -> Response:
        file = self._database.image_folder(key) / name
        if not _IMAGE_PATH.fullmatch(f"{key}/{name}") or not file.is_file():
            raise HumanEvalError("There is no such image.", 404)
        # Not a FileResponse, whose date would tell the images of one batch from another's.
        return Response(file.read_bytes(), 200, {"Cache-Control": "private, max-age=86400, immutable"}, "image/jpeg")

    async def _work(self, job: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._workers, job)

    def _find(self, key: str) -> tuple[Record, Settings]:
        with self._database.read() as session:
            study = assignment.study_by_key(session.connection(), key)
        return study, Settings.model_validate(study.settings)

    async def _take_turn(self, request: Request, key: str, action: Action) -> Response:
        reply = await asyncio.wrap_future(self._turns.submit(key, bearer_token(request), action))
        return JSONResponse(_as_json(reply, request, key))


def router(database: Database) -> APIRouter:
    routes, handlers = APIRouter(include_in_schema=False, route_class=_RefusalMarkingRoute), _Handlers(database)
    routes.get("/rate/assets/{name}")(_asset)
    routes.get("/rate/{key}")(handlers.page)
    routes.get("/api/rate/{key}")(handlers.introduction)
    routes.post("/api/rate/{key}/arrive")(handlers.arrive)
    routes.post("/api/rate/{key}/join")(handlers.join)
    routes.post("/api/rate/{key}/decline")(handlers.decline)
    routes.get("/api/rate/{key}/next")(handlers.next)
    routes.post("/api/rate/{key}/answer")(handlers.answer)
    routes.post("/api/rate/{key}/report")(handlers.report)
    routes.post("/api/rate/{key}/finish")(handlers.finish)
    routes.get("/api/rate/{key}/preview")(handlers.preview)
    routes.get("/api/rate/{key}/image/{name}")(handlers.image)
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
        return parse(StudyEnvironment().join_limit or DEFAULT_JOIN_LIMIT)
    except ValueError:
        raise HumanEvalError(f"NOC_JOIN_LIMIT must look like {DEFAULT_JOIN_LIMIT}.") from None


async def _read(request: Request, model: type[_Body]) -> _Body:
    """Unlike FastAPI's own validation, this never echoes the body, which may hold a rater's id."""
    try:
        return model.model_validate_json(await request.body())
    except ValidationError as error:
        raise HumanEvalError(describe(error), 422) from None


def _question_fields(question: Question) -> dict[str, Any]:
    """What the page needs in order to ask a question."""
    return {
        "kind": question.item_kind,
        "prompt": question.prompt,
        "guidance": question.guidance,
        "options": [asdict(option) for option in question.options],
        "shows_object": question.shows_object,
        "required": question.required,
        "widget": question.widget,
    }


def _fields(reply: Screen | Done | Arrival) -> dict[str, Any]:
    return {name: value for name, value in asdict(reply).items() if value is not None}


def _as_json(reply: Screen | Done, request: Request, key: str) -> dict[str, Any]:
    fields = _fields(reply)
    folder = f"{request.scope.get('root_path', '')}/api/rate/{key}/image/"
    return fields | {name: folder + fields[name] for name in ("image", "preload") if name in fields}

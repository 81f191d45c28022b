"""Add the raters' and the analysts' pages to a FastAPI application."""

import logging

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from human_eval import rater_routes
from human_eval.admin_auth import SIGN_IN, AdminAuth, admin_token, check_csrf
from human_eval.errors import HumanEvalError
from human_eval.storage import open_database

MAX_RATER_BODY = 16_000
MAX_ADMIN_BODY = 2_000_000_000
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}

logger = logging.getLogger(__name__)


def install(app: FastAPI) -> None:
    """Open the database and add /rate, /api/rate and /admin. Other routes are untouched. Call it before mounting /.

    Raises `HumanEvalError` when the database cannot be opened. `app.state.database` is the database.
    """
    from human_eval.admin import pages

    database = app.state.database = open_database()
    auth = AdminAuth(admin_token(database.home))
    logging.getLogger("uvicorn.access").addFilter(_hide_rater_id)
    app.add_middleware(_Gate, auth=auth)
    app.add_exception_handler(HumanEvalError, _explain)
    app.add_exception_handler(OperationalError, _apologise)
    app.include_router(rater_routes.router(database))
    app.include_router(auth.router())
    app.include_router(pages.router(database), dependencies=[Depends(check_csrf)], include_in_schema=False)


class _Gate:
    """What must happen before a body is read: the admin's sign-in and the limits on size."""

    def __init__(self, app: ASGIApp, auth: AdminAuth) -> None:
        self._app, self._auth = app, auth
        self._small = RequestBodyLimitMiddleware(app, MAX_RATER_BODY)
        self._large = RequestBodyLimitMiddleware(app, MAX_ADMIN_BODY)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = _route_path(scope) if scope["type"] == "http" else ""
        is_admin = f"{path}/".startswith("/admin/")
        if not is_admin and not path.startswith(("/rate/", "/api/rate/")):
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in (_HEADERS | {"X-Frame-Options": "SAMEORIGIN"} if is_admin else _HEADERS).items():
                    headers.setdefault(name, value)
            await send(message)

        handler: ASGIApp = self._small
        if is_admin and path != SIGN_IN:
            handler = self._auth.refusal(Request(scope)) or self._large
        await handler(scope, receive, send_with_headers)


def _route_path(scope: Scope) -> str:
    """The path as the router sees it: without the sub-path of a proxy."""
    path, root = scope["path"], scope.get("root_path", "")
    return path.removeprefix(root) if path.startswith(f"{root}/") else path


def _hide_rater_id(record: logging.LogRecord) -> bool:
    """A platform puts the rater's id in the link's query, and whoever has the id can answer in their name."""
    record.args = tuple(
        part.partition("?")[0] if isinstance(part, str) and "/rate/" in part else part for part in record.args or ()
    )
    return True


async def _explain(_request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, getattr(error, "status", 400))


async def _apologise(_request: Request, error: Exception) -> Response:
    logger.error("The database failed: %s", getattr(error, "orig", error))
    detail = {"detail": "The server cannot use its database at the moment, so this was not saved."}
    return JSONResponse(detail, 503, {"Retry-After": "5"})

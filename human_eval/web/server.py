"""Add the raters' and the analysts' pages to a FastAPI application."""

import logging
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from human_eval.errors import HumanEvalError
from human_eval.storage import open_database
from human_eval.storage.failures import describe_failure, is_disk_full
from human_eval.web import rater_routes
from human_eval.web.admin import links, pages
from human_eval.web.admin.auth import AdminAuth, admin_token
from human_eval.web.admin.error_pages import ErrorPages
from human_eval.web.admin.forms.fields import FieldError
from human_eval.web.space import warn_operator

MAX_RATER_BODY = 128_000
MAX_ADMIN_BODY = 2_000_000_000
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}
_CLIENT_CLOSED = 499  # As nginx logs it.

logger = logging.getLogger(__name__)


def install(app: FastAPI) -> None:
    """Open the database and add /rate, /api/rate and /admin. Other routes are untouched. Call it before mounting /.

    Raises `HumanEvalError` when the database cannot be opened. `app.state.database` is the database.
    """
    database = app.state.database = open_database()
    auth = AdminAuth(database, admin_token(database.home))
    app.add_middleware(_StudyMiddleware, auth=auth, home=database.home)
    app.include_router(rater_routes.router(database))
    app.include_router(auth.router())
    app.include_router(pages.router(database), include_in_schema=False)
    warn_operator()


class _StudyMiddleware:
    """ASGI middleware around the studies' routes: the admin's sign-in, size limits, headers and error replies."""

    def __init__(self, app: ASGIApp, auth: AdminAuth, home: Path) -> None:
        self._app, self._auth = app, auth
        self._large = RequestBodyLimitMiddleware(app, MAX_ADMIN_BODY)
        self._open = _ErrorReplies(RequestBodyLimitMiddleware(app, MAX_RATER_BODY), home, for_admin=False)
        self._guarded = _ErrorReplies(self._admin, home, for_admin=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = links.route_path(scope) if scope["type"] == "http" else ""
        is_admin = f"{path}/".startswith(f"{links.HOME}/")
        if not is_admin and not path.startswith(("/rate/", "/api/rate/")):
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in (_HEADERS | {"X-Frame-Options": "SAMEORIGIN"} if is_admin else _HEADERS).items():
                    headers.setdefault(name, value)
            await send(message)

        handler: ASGIApp = self._guarded if is_admin and path != links.SIGN_IN else self._open
        if is_admin and links.from_browser(Request(scope)):
            handler = ErrorPages(handler)
        await handler(scope, receive, send_with_headers)

    async def _admin(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = await self._auth.refusal(Request(scope)) or self._large
        await handler(scope, receive, send)


class _ErrorReplies:
    """ASGI middleware that answers the errors a user can understand, from a route or from the sign-in before it."""

    def __init__(self, app: ASGIApp, home: Path, for_admin: bool) -> None:
        self._app, self._home, self._for_admin = app, home, for_admin

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except Exception as error:
            if (reply := self._reply(error)) is None:
                raise
            await reply(scope, receive, send)

    def _reply(self, error: Exception) -> Response | None:
        if is_disk_full(error, self._home):
            failure = describe_failure(error, self._home)  # It names a path on the server.
            logger.error("%s", failure)
            return _unavailable(failure if self._for_admin else "The server's disk is full, so this was not saved.")
        if isinstance(error, OperationalError):
            logger.error("The database failed: %s", error.orig)
            return _unavailable("The server cannot use its database at the moment, so this was not saved.")
        if isinstance(error, HumanEvalError):
            field = {"field": error.field} if isinstance(error, FieldError) and error.field else {}
            return JSONResponse({"detail": str(error)} | field, error.status)
        return Response(status_code=_CLIENT_CLOSED) if isinstance(error, ClientDisconnect) else None


def _unavailable(detail: str) -> Response:
    return JSONResponse({"detail": detail}, 503, {"Retry-After": "5"})

"""The server's log, which holds nothing that opens a door or identifies a person."""

import logging
import os
import re
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

SECRET_VARIABLES = ("NOC_ADMIN_TOKEN", "NOC_API_KEY")
_RANDOM_KEY = "[0-9a-f]{32,}"  # Study keys, and the tokens and ids that the server makes.

logger = logging.getLogger("noc.requests")


class RedactingFormatter(logging.Formatter):
    """A traceback can quote a secret, as in the path of a study's images."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        secrets = filter(None, (os.environ.get(name, "").strip() for name in SECRET_VARIABLES))
        self._secrets = re.compile("|".join([*map(re.escape, secrets), _RANDOM_KEY]))

    def format(self, record: logging.LogRecord) -> str:
        return self._secrets.sub("[hidden]", super().format(record))


def start_logging(every_request: bool) -> None:
    """Log to standard error: the server's start and stop, warnings, and the requests that failed or all of them."""
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("uvicorn.error").setLevel(logging.INFO)
    logger.setLevel(logging.INFO if every_request else logging.WARNING)


class RequestLog:
    """Names a request by its route's pattern, since real paths and queries hold study keys and raters' ids."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            level, milliseconds = (
                logging.WARNING if status >= 400 else logging.INFO,
                1000 * (time.perf_counter() - start),
            )
            logger.log(level, "%s %s %d %.0f ms", scope["method"], _pattern(scope), status, milliseconds)


def _pattern(scope: Scope) -> str:
    if pattern := getattr(scope.get("route"), "path", ""):
        return pattern
    # The admin pages refuse a stranger before any route is chosen.
    is_admin = scope["path"].removeprefix(scope.get("root_path", "")).startswith("/admin")
    return "/admin/..." if is_admin else "(no route)"

"""Who may use /admin: a script with the token as a Bearer header, or a browser that has signed in with it.

For the admin pages, `check_csrf` runs before each route. A form that posts must carry

    <input type="hidden" name="csrf_token" value="{{ request.state.csrf_token }}">

and a script in a page sends the same value as an `X-CSRF-Token` header. A GET must change nothing. To sign out, post
such a form to /admin/logout. Links start with `request.scope["root_path"]`, so that they work under a sub-path.
"""

import hashlib
import hmac
import os
import secrets
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from filelock import FileLock
from itsdangerous import TimestampSigner

from human_eval.errors import HumanEvalError
from human_eval.rater_routes import STATIC, bearer_token

COOKIE = "noc_admin"
SESSION_SECONDS = 12 * 3600
SIGN_IN = "/admin/login"


def admin_token(home: Path) -> str:
    """NOC_ADMIN_TOKEN, else a token that is made at first use and kept where only this user can read it."""
    if token := os.environ.get("NOC_ADMIN_TOKEN", "").strip():
        return token
    file = home / "admin-token"
    with FileLock(home / "admin-token.lock"):
        file.touch(mode=0o600)
        if not file.read_text().strip():
            file.write_text(secrets.token_hex(24) + "\n")
        return file.read_text().strip()


class AdminAuth:
    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self._signer = TimestampSigner(token, salt="admin session", digest_method=hashlib.sha256)

    def refusal(self, request: Request) -> Response | None:
        """None for an admin; for anybody else, the reply. It needs no body, so that a stranger's is never read."""
        cookie = request.cookies.get(COOKIE, "")
        request.state.csrf_token = hmac.new(self._token, f"csrf {cookie}".encode(), "sha256").hexdigest()
        request.state.by_cookie = not self._is_token(bearer_token(request))
        if not request.state.by_cookie or self._signer.validate(cookie, max_age=SESSION_SECONDS):
            return None
        if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
            return RedirectResponse(_root(request) + SIGN_IN, 303)
        detail = {"detail": "Sign in at /admin, or send `Authorization: Bearer TOKEN`."}
        return JSONResponse(detail, 401, {"WWW-Authenticate": "Bearer"})

    def router(self) -> APIRouter:
        routes = APIRouter(include_in_schema=False)

        @routes.get(SIGN_IN)
        def sign_in_page() -> Response:
            return HTMLResponse(_sign_in_page())

        @routes.post(SIGN_IN)
        def sign_in(request: Request, token: Annotated[str, Form()] = "") -> Response:
            if not self._is_token(token.strip()):
                return HTMLResponse(_sign_in_page().replace('role="alert" hidden', 'role="alert"'), 401)
            response = RedirectResponse(f"{_root(request)}/admin", 303)
            response.set_cookie(
                COOKIE,
                self._signer.sign(secrets.token_hex(16)).decode(),
                max_age=SESSION_SECONDS,
                path=f"{_root(request)}/admin",
                secure=request.url.scheme == "https",
                httponly=True,
                samesite="lax",
            )
            return response

        @routes.post("/admin/logout", dependencies=[Depends(check_csrf)])
        def sign_out(request: Request) -> Response:
            response = RedirectResponse(_root(request) + SIGN_IN, 303)
            response.delete_cookie(COOKIE, path=f"{_root(request)}/admin")
            return response

        return routes

    def _is_token(self, offered: str) -> bool:
        return hmac.compare_digest(offered.encode(), self._token)


async def check_csrf(request: Request) -> None:
    """Refuse a change that rests on the cookie alone, which another site could have made the browser send."""
    if not request.state.by_cookie or request.method in ("GET", "HEAD"):
        return
    # Starlette keeps the first parse of a form, so its limit of 1,000 files would also bind the route.
    offered = request.headers.get("X-CSRF-Token") or (await request.form(max_files=100_000)).get("csrf_token")
    if not isinstance(offered, str) or not hmac.compare_digest(offered.encode(), request.state.csrf_token.encode()):
        raise HumanEvalError("This form is out of date. Go back, reload the page and try again.", 403)


def _root(request: Request) -> str:
    return request.scope.get("root_path", "")


def _sign_in_page() -> str:
    return (STATIC / "sign-in.html").read_text(encoding="utf-8")

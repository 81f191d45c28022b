"""The admin pages' templates, which build on the report's."""

import time
from typing import Any

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from human_eval.reports import html
from human_eval.web.admin import links
from human_eval.web.space import is_ephemeral

_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; script-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'"
)

templates = html.templates.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader(f"human_eval.{package}") for package in ("web.admin", "reports")])
)
# A dictionary of its own, since an overlay shares the report's.
templates.filters = templates.filters | {
    "utc": lambda seconds: time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))
}


def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    csrf_token = getattr(request.state, "csrf_token", None)  # Only an admin's request has one.
    values["ephemeral"] = is_ephemeral()
    page = templates.get_template(template).render(values, admin=links.link(request), csrf_token=csrf_token)
    return HTMLResponse(page, status, {"Content-Security-Policy": _POLICY})

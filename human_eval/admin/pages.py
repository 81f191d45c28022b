"""The routes under /admin. `human_eval.server` mounts them behind the sign-in and the CSRF check."""

import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import jinja2
from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, StreamingResponse

from db.engine import Database
from db.models import State, Study
from human_eval import studies
from human_eval.admin import forms
from human_eval.analysis.files import write_csv
from human_eval.errors import HumanEvalError
from human_eval.export import as_exported, export_study
from human_eval.importing import set_excluded
from human_eval.preview import preview_link
from human_eval.reports import html
from human_eval.reports.findings import analyse
from human_eval.reports.layout import slug
from human_eval.results import Results, load_results
from human_eval.tasks import QUESTIONS

MAX_FILES = 100_000
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'"
)
_templates = html.templates.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader(f"human_eval.{package}") for package in ("admin", "reports")])
)

Download = Literal["export.zip", "report.html", "tables.xlsx", "judgements.csv", "payments.csv"]
Field = Annotated[str, Form()]


def router(database: Database) -> APIRouter:
    routes = APIRouter(prefix="/admin")

    def find(number: int) -> Study:
        """Addresses hold a study's number, since its name may hold any character."""
        if study := next((study for study in studies.list_studies(database) if study.id == number), None):
            return study
        raise HumanEvalError("There is no such study.", 404)

    @routes.get("")
    @routes.get("/")
    def index(request: Request) -> Response:
        listed = [(study, studies.progress(database, study.name)) for study in studies.list_studies(database)]
        return _page(request, "index.html", studies=listed[::-1], questions=QUESTIONS)

    @routes.get("/forms.js")
    def script() -> Response:
        return FileResponse(Path(__file__).with_name("forms.js"), media_type="text/javascript")

    @routes.post("/studies")
    async def create(request: Request) -> Response:
        async with request.form(max_files=MAX_FILES) as form:
            stored = await run_in_threadpool(forms.create_from, database, form)
        done = f"Created {stored.study.name}: {stored.items:,} item(s) on {stored.images:,} image(s)."
        return _stored(request, stored.study, "\n".join([done, *stored.notes]))

    @routes.post("/imports")
    async def import_(request: Request) -> Response:
        async with request.form() as form:
            imported = await run_in_threadpool(forms.import_from, database, form)
        return _stored(request, imported.study, imported.describe())

    @routes.get("/studies/{number}")
    def show(request: Request, number: int, baseline: str = "", page: Annotated[int, Query(ge=1)] = 1) -> Response:
        study = find(number)
        results = load_results(database, study.name)
        findings = analyse(results, baseline or None)
        public = os.environ.get("NOC_PUBLIC_URL") or str(request.base_url)
        return _page(
            request,
            "study.html",
            **html.context(results, findings, page),
            progress=studies.progress(database, study.name),
            problems=studies.problems(database, study.name),
            link=studies.rater_link(study, public),
            preview=preview_link(study, public),
            invitation_only=study.settings.get("invitation_only"),
            systems=sorted(set(findings.quality["system"])),
            baseline=baseline,
            page=page,
            pages=math.ceil(len(findings.raters) / html.RATERS_A_PAGE),
        )

    @routes.post("/studies/{number}/state")
    def change_state(request: Request, number: int, state: Annotated[State, Form()]) -> Response:
        studies.set_state(database, find(number).name, state)
        return _back(request, number)

    @routes.post("/studies/{number}/raters")
    def switch_rater(
        request: Request, number: int, rater: Field, excluded: Annotated[bool, Form()], baseline: Field = ""
    ) -> Response:
        set_excluded(database, find(number).name, rater, excluded)
        return _back(request, number, f"?{urlencode({'baseline': baseline})}" * bool(baseline) + "#raters")

    @routes.post("/studies/{number}/images")
    def switch_image(request: Request, number: int, image: Field, withdrawn: Annotated[bool, Form()]) -> Response:
        studies.withdraw_image(database, find(number).name, image, withdrawn)
        return _back(request, number, "#problems")

    @routes.get("/studies/{number}/files/{file}")
    def download(number: int, file: Download, baseline: str = "") -> Response:
        study = find(number)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=database.home) as scratch:
            # The open file outlives its folder, so nothing is left behind if the download breaks off.
            made = _make(load_results(database, study.name), file, Path(scratch), baseline or None).open("rb")
        headers = {"Content-Disposition": f'attachment; filename="{slug(study.name) or "study"}-{file}"'}

        def chunks() -> Iterator[bytes]:
            with made:
                yield from iter(lambda: made.read(2**20), b"")

        return StreamingResponse(chunks(), headers=headers, media_type="application/octet-stream")

    return routes


def _make(results: Results, file: Download, folder: Path, baseline: str | None) -> Path:
    if file in ("judgements.csv", "payments.csv"):
        write_csv(results.roster if file == "payments.csv" else as_exported(results.judgements), folder / file)
        return folder / file
    export_study(results, folder / "export", baseline)
    if file == "export.zip":
        return Path(shutil.make_archive(str(folder / "export"), "zip", folder / "export"))
    return folder / "export" / file


def _admin(request: Request) -> str:
    return f"{request.scope.get('root_path', '')}/admin"


def _page(request: Request, template: str, **values: Any) -> Response:
    page = _templates.get_template(template).render(values, admin=_admin(request), csrf_token=request.state.csrf_token)
    return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY})


def _back(request: Request, number: int, place: str = "") -> Response:
    return RedirectResponse(f"{_admin(request)}/studies/{number}{place}", 303)


def _stored(request: Request, study: Study, message: str) -> Response:
    """A script gets the outcome as JSON; a browser that runs none goes on to the study."""
    if "text/html" in request.headers.get("Accept", ""):
        return _back(request, study.id)
    return JSONResponse({"study": study.name, "page": f"{_admin(request)}/studies/{study.id}", "detail": message})

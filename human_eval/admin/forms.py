"""The two forms that bring files in: a new study, and an import."""

import tempfile
from pathlib import Path

from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile

from db.engine import Database
from human_eval.admin import uploads
from human_eval.analysis.files import parse_mapping, read_judgements
from human_eval.creation import Source, Stored, create_study
from human_eval.errors import HumanEvalError
from human_eval.importing import Imported, import_judgements
from human_eval.settings import Quota, Settings, describe


def create_from(database: Database, form: FormData) -> Stored:
    quota = Quota(**{name: _whole(form, name) for name in ("raters_per_item", "items_per_rater") if name in form})
    code = _text(form, "completion_code")
    try:
        settings = Settings.model_validate(
            {
                "instructions": _text(form, "instructions"),
                "codes": {"completed": code} if code else {},
                "checks": {"generate": _text(form, "checks") or 0},
            }
        )
    except ValidationError as error:
        raise HumanEvalError(describe(error)) from error
    with tempfile.TemporaryDirectory(prefix=".upload-", dir=database.home) as scratch:
        folder = Path(scratch, "captions")
        captions = uploads.save_table(_file(form, "captions"), folder, ("image", "system", "caption"))
        objects = None
        if _files(form, "objects"):
            objects = uploads.save_table(_file(form, "objects"), Path(scratch, "objects"), ("image", "object"))
        uploads.place_photos(_files(form, "photos"), captions)
        source = Source(captions, objects, allow_gaps="allow_gaps" in form, within=folder)
        tasks = [str(task) for task in form.getlist("task")]
        return create_study(database, _text(form, "name"), source, tasks, quota, settings)


def import_from(database: Database, form: FormData) -> Imported:
    columns, answers = (
        parse_mapping(filter(str.strip, _text(form, name).splitlines())) for name in ("columns", "answers")
    )
    with tempfile.TemporaryDirectory(prefix=".upload-", dir=database.home) as scratch:
        path = uploads.save(_file(form, "judgements"), Path(scratch))
        judgements = read_judgements(
            path, dict(columns), {theirs: ours for ours, theirs in answers}, _text(form, "task") or None
        )
    return import_judgements(database, _text(form, "name"), judgements)


def _text(form: FormData, name: str) -> str:
    value = form.get(name)
    return value.strip() if isinstance(value, str) else ""


def _whole(form: FormData, name: str) -> int:
    try:
        return int(_text(form, name))
    except ValueError:
        raise HumanEvalError(f"{name.replace('_', ' ').capitalize()} must be a whole number.") from None


def _files(form: FormData, name: str) -> list[UploadFile]:
    """A browser sends a file input that was left empty as a file with no name."""
    return [value for value in form.getlist(name) if isinstance(value, UploadFile) and value.filename]


def _file(form: FormData, name: str) -> UploadFile:
    if not (files := _files(form, name)):
        raise HumanEvalError(f"Choose a {name} file.")
    return files[0]

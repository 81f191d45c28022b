"""Write a study's judgements, tables and report into a folder."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from human_eval.analysis.files import write_csv
from human_eval.errors import HumanEvalError
from human_eval.reports import html, text
from human_eval.reports.findings import Findings, analyse
from human_eval.reports.layout import lay_out
from human_eval.reports.methods import methods
from human_eval.reports.summary import FORMAT, summarise
from human_eval.reports.workbook import write_workbook
from human_eval.results import Results

SUMMARY = "summary.json"


def export_study(results: Results, out: Path, baseline: str | None = None) -> Findings:
    """Write every file, replacing those of an earlier export and no others. A failure leaves `out` as it was."""
    findings = analyse(results, baseline)
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=out) as scratch:
            _write(results, findings, Path(scratch))
            _install(Path(scratch), out)
    except OSError as error:
        raise HumanEvalError(f"The export cannot be written to {out}: {error.strerror}.") from error
    return findings


def as_exported(rows: pd.DataFrame) -> pd.DataFrame:
    """Stored judgements with `winner` added, and `image_file` pointing into the export."""
    answer, system, other = (rows[column].to_numpy(object) for column in ("answer", "system", "other_system"))
    table = rows.assign(image_file=rows["image_file"].map(lambda file: file and f"images/{file}"))
    table["seconds"] = table["seconds"].round(3)
    winner = np.select([other == "", answer == "first", answer == "second"], ["", system, other], answer)
    table.insert(table.columns.get_loc("object"), "winner", pd.Categorical(winner))
    return table


def _write(results: Results, findings: Findings, folder: Path) -> None:
    judgements, tables = as_exported(results.judgements), lay_out(findings)
    write_csv(judgements, folder / "judgements.csv")
    write_csv(as_exported(results.set_aside), folder / "set-aside.csv")
    write_csv(findings.raters.round(2), folder / "raters.csv")
    write_workbook(folder / "tables.xlsx", tables, findings.raters, judgements)
    paragraph = methods(results, findings)
    files = {
        "report.html": html.report(results, findings),
        "tables.md": text.markdown_document(results.study.name, paragraph, tables),
        "tables.tex": text.latex_document(results.study.name, paragraph, tables),
    }
    for table in tables:
        files |= {f"tables/{table.name}.csv": text.csv(table), f"tables/{table.name}.tex": text.latex(table)}
    summary = summarise(results, findings) | {"files": list(files)}
    files[SUMMARY] = json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    for name in ("tables", "images"):
        (folder / name).mkdir()
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8", newline="")
    for name in {*results.judgements["image_file"].unique(), *results.set_aside["image_file"].unique()} - {""}:
        if (results.image_folder / name).exists():  # A lost picture is no reason to withhold the judgements.
            shutil.copyfile(results.image_folder / name, folder / "images" / name)


def _install(scratch: Path, out: Path) -> None:
    earlier = _earlier_files(out)
    names = [path.relative_to(scratch) for path in sorted(scratch.rglob("*"))]
    if earlier is None and (taken := [name for name in names if (out / name).is_file()]):
        raise HumanEvalError(f"{out / taken[0]} is not from an export, and would be overwritten. Name another folder.")
    for stale in out.glob("tables/*"):
        if f"tables/{stale.name}" in (earlier or ()):
            stale.unlink()
    for name in names:
        if (scratch / name).is_dir():
            (out / name).mkdir(exist_ok=True)
        else:
            (scratch / name).replace(out / name)


def _earlier_files(out: Path) -> list[str] | None:
    """What an earlier export wrote here, or None if the folder holds no export."""
    try:
        summary = json.loads((out / SUMMARY).read_bytes())
        return summary["files"] if summary["format"] == FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        return None

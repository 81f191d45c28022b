"""`noc score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from noc.cli.options import Device, Output, ShippedConfidence, Weights, check_output, finish, writing
from noc.cli.table_options import Column, Constant, Encoding
from noc.files.images import ImageError, load_image
from noc.files.pairs import read_pairs
from noc.files.tables.options import TableOptions
from noc.patches import import_torch
from noc.progress import track
from noc.startup import loading

commands = typer.Typer()


@commands.command()
def score(
    pairs: Annotated[
        Path, typer.Argument(metavar="PAIRS", help="A table of image and caption: JSON, CSV, TSV or XLSX.")
    ],
    output: Output = None,
    column: Column = None,
    constant: Constant = None,
    encoding: Encoding = "utf-8",
    weights: Weights = None,
    device: Device = "auto",
    shipped_confidence: ShippedConfidence = False,
) -> None:
    """Write each row back as a line of JSON, in order, with the confidence in its caption and its words added."""
    check_output(output)
    lines = read_pairs(pairs, TableOptions.parse(column, constant, encoding))
    rows_of: dict[Path, list[int]] = {}
    for row, pair in enumerate(lines):
        if pair.caption is not None:
            rows_of.setdefault(pair.picture, []).append(row)
    with loading():
        import_torch()
        from noc.captioner import Captioner

        captioner = Captioner(weights, device=device, shipped_confidence=shipped_confidence, preload=False)
    results: dict[int, dict[str, object]] = {}
    for picture, rows in track(rows_of.items(), "Scoring"):
        try:
            scores = captioner.scores(load_image(picture), [lines[row].caption or "" for row in rows])
            results |= {row: score.model_dump(exclude_none=True) for row, score in zip(rows, scores, strict=True)}
        except ImageError as error:
            results |= {row: {"error": str(error)} for row in rows}
    with writing(output) as file:
        for row, pair in enumerate(lines):
            stale = ("confidence", "word_support", "error") if row in results else ()
            fields = {key: value for key, value in pair.fields.items() if key not in stale}
            print(json.dumps(fields | results.get(row, {})), file=file)
    finish(sum("error" in result for result in results.values()), f"{len(lines)} lines' pictures")

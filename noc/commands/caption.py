"""`noc caption` and `noc score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from noc.commands.options import Device, Output, ShippedConfidence, Weights, tell, writing
from noc.errors import NocError
from noc.folders import find_pictures
from noc.images import SUFFIXES, ImageError, load_image
from noc.pairs import read_pairs
from noc.progress import track
from noc.records import DEFAULT_SYSTEMS, SYSTEMS, THRESHOLD, check_systems

commands = typer.Typer()


@commands.command()
def caption(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, and folders to search for photos.")],
    system: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(SYSTEMS)}. Repeat for more. Default: the first two.")
    ] = None,
    output: Output = None,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="The pipeline backs off below this.")] = THRESHOLD,
    weights: Weights = None,
    device: Device = "cpu",
    shipped_confidence: ShippedConfidence = False,
) -> None:
    """Caption photos: JSON Lines, one record for each photo and system. Exits with 1 if any file is unreadable."""
    systems = list(dict.fromkeys(system or DEFAULT_SYSTEMS))
    check_systems(systems)
    _check_output(output)
    pictures = find_pictures(paths)
    from noc.engine import Engine

    engine = Engine(weights, device, shipped_confidence)
    engine.warm_up()
    failed = 0
    with writing(output) as file:
        for path in track(pictures, "Captioning"):
            try:
                records = engine.records(str(path), load_image(path), systems, threshold)
                lines = [record.model_dump(exclude_none=True) for record in records]
            except ImageError as error:
                lines = [{"image": str(path), "error": str(error)}]
                failed += 1
            print(*map(json.dumps, lines), sep="\n", file=file, flush=True)
    _finish(failed, f"{len(pictures)} files")


@commands.command()
def score(
    pairs: Annotated[Path, typer.Argument(metavar="PAIRS.jsonl", help='Lines of {"image": ..., "caption": ...}.')],
    output: Output = None,
    weights: Weights = None,
    device: Device = "cpu",
    shipped_confidence: ShippedConfidence = False,
) -> None:
    """Write each line back, in order, with the confidence in its caption added."""
    _check_output(output)
    lines = read_pairs(pairs)
    rows_of: dict[Path, list[int]] = {}
    for row, pair in enumerate(lines):
        if pair.caption is not None:
            rows_of.setdefault(pair.picture, []).append(row)
    from noc.engine import Engine

    engine = Engine(weights, device, shipped_confidence)
    results: dict[int, dict[str, float | str]] = {}
    for picture, rows in track(rows_of.items(), "Scoring"):
        try:
            values = engine.confidences(load_image(picture), [lines[row].caption or "" for row in rows])
            results |= {row: {"confidence": value} for row, value in zip(rows, values, strict=True)}
        except ImageError as error:
            results |= {row: {"error": str(error)} for row in rows}
    with writing(output) as file:
        for row, pair in enumerate(lines):
            stale = ("confidence", "error") if row in results else ()
            fields = {key: value for key, value in pair.fields.items() if key not in stale}
            print(json.dumps(fields | results.get(row, {})), file=file)
    _finish(sum("error" in result for result in results.values()), f"{len(lines)} lines' pictures")


def _check_output(output: Path | None) -> None:
    """`--output *.jpg` would otherwise overwrite the first photo."""
    if output and output.suffix.lower() in SUFFIXES:
        raise NocError(f"--output takes a JSON Lines file, and {output} has a picture's name")


def _finish(failed: int, of: str) -> None:
    if failed:
        tell(f'{failed} of {of} could not be read; their records have an "error" that says why.')
        raise typer.Exit(1)

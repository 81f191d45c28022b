"""`noc caption`."""

import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated, TextIO

import typer
from tqdm import tqdm

from noc.batch import cluster
from noc.batch.jobs import Job, Result, Runner, Setup
from noc.batch.outputs import ResumableTable, SidecarWriter, parsed, stored
from noc.batch.resume import ResumePlan, resuming
from noc.batch.workers import on_this_machine
from noc.cli.options import Device, ShippedConfidence, Weights, check_output, finish, system_choices, tell, writing
from noc.config import BATCH_SIZE, THRESHOLD
from noc.files.atomic import is_stream
from noc.files.caption_table import HEADER, csv_rows
from noc.files.folders import find_pictures
from noc.progress import track_stream
from noc.systems.registry import DEFAULT_SYSTEMS, check_systems

commands = typer.Typer()


@commands.command()
def caption(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, and folders to search for photos.")],
    system: Annotated[
        list[str] | None,
        typer.Option(help=f"{system_choices()}. Repeat for more. Default: {' and '.join(DEFAULT_SYSTEMS)}."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="The file to write: CSV if it ends in .csv. Default: standard output.")
    ] = None,
    sidecars: Annotated[
        bool, typer.Option("--sidecars", help="Also add each photo's caption and keywords to an XMP file beside it.")
    ] = False,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="The pipeline backs off below this.")] = THRESHOLD,
    weights: Weights = None,
    device: Device = "auto",
    shipped_confidence: ShippedConfidence = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace --output, and do not go on with it.")] = False,
    batch_size: Annotated[int, typer.Option(min=1, max=1024, help="Photos for each backbone pass.")] = BATCH_SIZE,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on a Ray cluster: auto, HOST:PORT, or local for a new one."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="Processes that caption. Default: one for each core, or for each GPU on Ray."),
    ] = None,
) -> None:
    """Caption photos: JSON Lines or CSV, one record for each photo and system. Exits with 1 if any file is unreadable.

    Run again with the same --output, it adds only what is missing or has changed.
    """
    systems = tuple(dict.fromkeys(system or DEFAULT_SYSTEMS))
    check_systems(systems)
    check_output(output)
    is_csv = bool(output and output.suffix.lower() == ".csv")
    table = ResumableTable(output) if output and is_csv and not is_stream(output) else None
    if table and not (overwrite := overwrite or not table.path.exists()):
        table.check_unedited()
    if ray:
        cluster.require_ray()
    jobs = [Job(image, image, systems) for image in map(str, find_pictures(paths))]
    setup, sidecar_writer = Setup(weights, device, shipped_confidence, threshold, batch_size), SidecarWriter(_warn)
    with ExitStack() as stack:
        if ray:
            runner: Runner = cluster.RayRunner(ray, setup, workers, _warn)
        else:
            resumes = bool(output and output.is_file() and not overwrite)
            runner = stack.enter_context(on_this_machine(setup, jobs, workers, resumes, _warn))
        takers: list[Callable[[str], object]] = []
        if output and not is_stream(output):
            version, signature, details = runner.models()
            records = table.records if table else output
            plan = stack.enter_context(resuming(records, jobs, version, f"{signature} {threshold}", overwrite, details))
            if table:
                plan = table.follow(plan)
                takers.append(partial(_append, stack.enter_context(records.open("a", encoding="utf-8", newline=""))))
            _explain(plan, len(jobs), output)
            if sidecars:
                sidecar_writer.resume(stored(records), {job.image for job in jobs}, systems, plan)
            file: TextIO = stack.enter_context(output.open("a", encoding="utf-8", newline=""))
        else:
            plan, file = ResumePlan(jobs), stack.enter_context(writing(output))
            if is_csv:
                file.write(HEADER)
        takers.append(lambda lines: _append(file, csv_rows(parsed(lines)) if is_csv else lines))
        if sidecars:
            takers.append(lambda lines: sidecar_writer.add(parsed(lines)))
        results = stack.enter_context(closing(runner.results(plan.jobs)))
        failed = _write(results, takers, len(jobs), done=len(jobs) - len(plan.jobs))
    if sidecars:
        tell(sidecar_writer.summary())
    finish(plan.failed + failed, f"{len(jobs)} files")
    if sidecar_writer.failed:
        raise typer.Exit(1)


def _write(results: Iterable[Result], takers: Iterable[Callable[[str], object]], total: int, done: int) -> int:
    """Hand each photo's lines to the `takers` as they come, and count the photos that could not be read."""
    failed = 0
    for result in track_stream(results, "Captioning", total, done):
        for take in takers:
            take(result.lines)
        failed += result.failed
    return failed


def _warn(message: str) -> None:
    """On a line of its own, above the progress bar."""
    tqdm.write(message, sys.stderr)


def _append(file: TextIO, text: str) -> None:
    file.write(text)
    file.flush()


def _explain(plan: ResumePlan, photos: int, output: Path) -> None:
    if plan.set_aside:
        tell(f"{output} was made with other {' and '.join(plan.changed)}. It is now {plan.set_aside}; starting anew.")
    if done := photos - len(plan.jobs):
        tell(f"{output} already holds {done} of the {photos} files. To start anew, pass --overwrite.")
    if plan.others:
        tell(f"{output} also holds {plan.others} records of other photos or systems, which stay.")

"""`noc caption` on one core and on two, and on ten times the photos: python -m benchmarks.batch PHOTO_FOLDER

It needs Linux, and fails if the records differ or a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import psutil
import typer

from noc.files.folders import find_pictures
from noc.files.images import load_image
from noc.systems.registry import DEFAULT_SYSTEMS

MIN_SPEED_UP = 1.7
MAX_GROWTH = 0.1
READINGS = 8
"""Of the memory, evenly spread over a run's photos. Each takes time from the cores that are being timed."""


class Run(NamedTuple):
    """What one `noc caption` wrote and took."""

    records: bytes
    overall: float
    """Photos a second, from the command's start to its exit."""
    steady: float
    """The same from the first record to the last."""
    megabytes: float
    """The highest PSS of all its processes together, so that shared pages count once."""


def fill(folder: Path, sources: list[Path], count: int) -> Path:
    """Each round through `sources` crops them a little more, so that the captioner never sees a picture twice."""
    folder.mkdir()
    for number, source in enumerate(islice(cycle(sources), count)):
        picture = load_image(source)
        picture.crop((number // len(sources), 0, *picture.size)).save(folder / f"{number:06}.jpg", quality=90)
    return folder


def megabytes(process: psutil.Process) -> float:
    with suppress(psutil.Error):  # One has just ended.
        return sum(one.memory_full_info().pss for one in (process, *process.children(recursive=True))) / 1e6
    return 0


def caption(folder: Path, cores: list[int]) -> Run:
    output, photos = folder.with_name(f"{folder.name}-{len(cores)}.jsonl"), len(list(folder.iterdir()))
    command = ["taskset", "-c", ",".join(map(str, cores)), sys.executable, "-m", "noc.cli", "caption", folder]
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    times: dict[int, float] = {}
    readings: list[float] = []
    began = time.perf_counter()
    process = psutil.Popen([*command, "--output", output], env=environment, stderr=subprocess.PIPE, text=True)
    while process.poll() is None:
        now = time.perf_counter()
        if output.exists() and (done := output.read_bytes().count(b"\n") // len(DEFAULT_SYSTEMS)):
            times.setdefault(done, now)
            if done > len(readings) * photos / READINGS:
                readings.append(megabytes(process))
        time.sleep(0.1)
    seconds = time.perf_counter() - began
    if process.returncode:
        sys.exit(f"noc caption failed: {process.stderr.read()}")
    first, last, peak = min(times), max(times), max(readings)
    run = Run(output.read_bytes(), photos / seconds, (last - first) / (times[last] - times[first]), peak)
    print(f"{photos:6} {len(cores):5} {seconds:7.1f} {run.overall:15.2f} {run.steady:16.2f} {peak:7.0f}", flush=True)
    return run


def main(folder: Path, photos: int = 30) -> None:
    """All runs are made from the same `photos` pictures. Run `noc caption` once before, to convert the backbone."""
    sources, cores = find_pictures([folder])[:photos], sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        sys.exit("This needs two cores.")
    print("photos cores seconds photos a second without start-up peak MB")
    with tempfile.TemporaryDirectory() as scratch:
        small = caption(fill(Path(scratch, "small"), sources, photos), cores)
        large = fill(Path(scratch, "large"), sources, 10 * photos)
        two, one = caption(large, cores), caption(large, cores[:1])
    overall, steady, growth = two.overall / one.overall, two.steady / one.steady, two.megabytes / small.megabytes - 1
    print(f"Two cores against one: {overall:.2f} times; {steady:.2f} without start-up (target: {MIN_SPEED_UP})")
    print(f"Ten times the photos: {growth:+.1%} memory (limit: {MAX_GROWTH:+.0%})")
    if one.records != two.records:
        sys.exit("The records of one core and of two differ.")
    if min(overall, steady) < MIN_SPEED_UP or growth > MAX_GROWTH:
        sys.exit("The records are the same, but a target is missed.")
    print("The records are the same, byte for byte.")


if __name__ == "__main__":
    typer.run(main)

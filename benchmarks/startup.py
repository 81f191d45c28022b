"""How long the commands take to start, against another checkout: python -m benchmarks.startup [CHECKOUT]"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated

import httpx
import psutil
import typer

HERE = Path(__file__).parents[1]
PHOTO = HERE / "noc/web/demo/example_photos/komodo-dragon.jpg"
MAX_WAIT_SECONDS = 1800
"""A first start may have to download the backbone."""

Figures = dict[str, float]
"""Seconds, unless the name gives another unit."""


def python(module: str, *arguments: object) -> list[str]:
    """What a command's script does. It takes the package from the folder that it runs in."""
    return [sys.executable, "-c", f"from {module} import main; main()", *map(str, arguments)]


def run_command(name: str, command: list[str], checkout: Path, home: Path) -> Figures:
    """From the start of the interpreter to its exit."""
    began = time.perf_counter()
    done = subprocess.run(command, cwd=checkout, env=os.environ | {"NOC_HOME": str(home)}, capture_output=True)
    if done.returncode:
        sys.exit(f"{name} failed in {checkout}:\n{done.stderr.decode()}")
    return {name: time.perf_counter() - began}


def run_server(demo: bool, checkout: Path, home: Path) -> Figures:
    """Until `/healthz` answers, and on through first requests, where any work that was merely put off would show."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    name, command = "noc-app" + ("" if demo else " --no-demo"), python("app", "--port", port)
    environment = os.environ | {"NOC_HOME": str(home), "NOC_ADMIN_TOKEN": (token := os.urandom(16).hex())}
    with tempfile.TemporaryFile("w+") as log, httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
        began = time.perf_counter()
        server = psutil.Popen([*command, *name.split()[1:]], cwd=checkout, env=environment, stdout=log, stderr=log)
        try:
            while not _is_ready(client):
                if server.poll() is not None or time.perf_counter() - began > MAX_WAIT_SECONDS:
                    log.seek(0)
                    sys.exit(f"{name} did not become ready in {checkout}:\n{log.read()}")
                time.sleep(0.02)
            figures = {f"{name}, to /healthz": time.perf_counter() - began}
            if demo:
                client.get("/").raise_for_status()
                client.post("/api/describe", files={"image": PHOTO.read_bytes()}).raise_for_status()
                figures[f"{name}, to its first page and caption"] = time.perf_counter() - began
            else:
                client.get("/admin", headers={"Authorization": f"Bearer {token}"}).raise_for_status()
                figures[f"{name}, to its first admin page"] = time.perf_counter() - began
            family = [server, *server.children(recursive=True)]
            return figures | {f"{name}, MB resident": sum(process.memory_info().rss for process in family) / 1e6}
        finally:
            if server.poll() is None:
                server.terminate()
                server.wait()


def _is_ready(client: httpx.Client) -> bool:
    try:
        return client.get("/healthz").is_success
    except httpx.TransportError:
        return False


CASES: dict[str, Callable[[Path, Path], Figures]] = {
    "app": partial(run_server, True),
    "no-demo": partial(run_server, False),
    "caption": partial(run_command, "noc caption, one photo", python("noc.cli", "caption", PHOTO)),
    "noc": partial(run_command, "noc --help", python("noc.cli", "--help")),
    "human-eval": partial(run_command, "human-eval --help", python("human_eval.cli", "--help")),
}


def main(
    other: Annotated[Path | None, typer.Argument(exists=True, help="Another checkout, such as a release's.")] = None,
    runs: Annotated[int, typer.Option(min=1)] = 3,
    case: Annotated[list[str] | None, typer.Option(help=f"Only these, of {', '.join(CASES)}.")] = None,
    warm_up: Annotated[bool, typer.Option(help="Caption a photo first, which fills the caches.")] = True,
) -> None:
    """The checkouts take turns, with this environment's libraries, and each server starts with an empty `NOC_HOME`."""
    checkouts = [HERE, *filter(None, [other])]

    def measure(name: str, checkout: Path) -> Figures:
        with tempfile.TemporaryDirectory() as home:
            return CASES[name](checkout, Path(home))

    for checkout in checkouts if warm_up else ():
        measure("caption", checkout)
    print(f"{f'Medians of {runs}, in seconds':46}{'here':>8}" + (f"{'other':>8}{'share':>8}" if other else ""))
    for name in case or CASES:
        found: dict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in checkouts])
        for _ in range(runs):
            for column, checkout in enumerate(checkouts):
                for figure, value in measure(name, checkout).items():
                    found[figure][column].append(value)
        for figure, columns in found.items():
            medians = [median(values) for values in columns]
            cells = "".join(f"{value:8.{0 if 'MB' in figure else 2}f}" for value in medians)
            print(f"{figure:46}{cells}" + (f"{medians[0] / medians[1]:8.0%}" if other else ""), flush=True)


if __name__ == "__main__":
    typer.run(main)

"""Options and output that several commands share. `noc-app` imports this before it starts its captioner."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, TextIO

import typer

from noc.errors import NocError
from noc.files.atomic import replacing, writing_to

Device = Annotated[str, typer.Option(help="Where the backbone runs: cpu, cuda, or auto for a GPU if there is one.")]
Weights = Annotated[Path | None, typer.Option(help="A folder made by `noc train`, in place of the shipped weights.")]
ShippedConfidence = Annotated[
    bool, typer.Option("--shipped-confidence", help="Ignore a confidence model that was refitted under NOC_HOME.")
]
Output = Annotated[Path | None, typer.Option(help="The file to write. Default: standard output.")]


@contextmanager
def writing(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file, which keeps what it held until the new text is whole."""
    if path is None:
        with writing_to("standard output"):
            yield sys.stdout
            sys.stdout.flush()
    else:
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            yield file


def system_choices() -> str:
    """For the help of `--system`. A fault in `systems.toml` is reported when one of its systems is asked for."""
    from noc.systems.registry import HUB_PREFIX, SYSTEMS, listed_systems

    listed = SYSTEMS
    with suppress(NocError):
        listed = listed_systems()
    return f"{', '.join(listed)}, or {HUB_PREFIX}OWNER/MODEL"


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def check_output(output: Path | None) -> None:
    """`--output *.jpg` would otherwise overwrite the first photo."""
    from noc.files.images import SUFFIXES

    if output and output.suffix.lower() in SUFFIXES:
        raise NocError(f"--output takes a JSON Lines file, and {output} has a picture's name")


def finish(failed: int, of: str) -> None:
    if failed:
        tell(f'{failed} of {of} could not be read or captioned; their records have an "error" that says why.')
        raise typer.Exit(1)

"""`noc evaluate`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from noc.coco import Captioned, read_pictures, read_results, results_json
from noc.commands.options import Device, Weights, tell, writing
from noc.errors import NocError
from noc.images import ImageError, load_image
from noc.progress import track
from noc.records import SYSTEMS, THRESHOLD, check_systems

commands = typer.Typer()


class Eight(StrEnum):
    first = "first"
    second = "second"


@commands.command()
def evaluate(
    references: Annotated[
        Path,
        typer.Argument(
            help="Captions in COCO's or Karpathy's format; or, for Table 5, a CSV file of image and object."
        ),
    ],
    results: Annotated[Path | None, typer.Option(help="The captions to score, in COCO's results format.")] = None,
    system: Annotated[str | None, typer.Option(help=f"Or a system to run: {', '.join(SYSTEMS)}.")] = None,
    images: Annotated[Path | None, typer.Option(help="The pictures' folder. Default: beside the references.")] = None,
    output: Annotated[Path | None, typer.Option(help="Save the system's captions in COCO's results format.")] = None,
    split: Annotated[str | None, typer.Option(help="Of a Karpathy file. Default for a system: test.")] = None,
    held_out: Annotated[Eight, typer.Option(help="Which of the NOC paper's sets of eight objects.")] = Eight.first,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="The pipeline backs off below this.")] = THRESHOLD,
    weights: Weights = None,
    device: Device = "auto",
) -> None:
    """Score a system, or anyone's captions, with intervals."""
    from noc.evaluation.heldout import FIRST_EIGHT, SECOND_EIGHT
    from noc.evaluation.naming import read_labels
    from noc.evaluation.overlap import Scorer
    from noc.evaluation.scorecard import against_labels, against_references

    if bool(results) == bool(system) or (output and results):
        raise NocError("give either --results FILE, or --system NAME with or without --output")
    if output and output.exists():
        read_results(output)  # Nothing but an earlier results file is overwritten.
    labels = {label.image: label for label in read_labels(references)} if references.suffix.lower() == ".csv" else {}
    pictures = [Captioned(image, image) for image, label in labels.items() if label.novel]
    pictures = pictures if labels else read_pictures(references, split or (system and "test"))
    if not pictures:
        raise NocError(f"{references} marks no object as novel; remove that column to score them all")
    if system:
        captions = _run(system, _files(pictures, references, images), threshold, weights, device)
    elif results:
        given = {key: text for key, text in read_results(results).items() if key not in labels or labels[key].novel}
        pictures, captions = _matched(given, pictures, references)
    if output:
        with writing(output) as file:
            print(results_json(dict(zip((picture.id for picture in pictures), captions, strict=True))), file=file)
    if labels:
        card = against_labels(captions, [labels[picture.name] for picture in pictures])
    else:
        with Scorer() as score:
            eight = FIRST_EIGHT if held_out == Eight.first else SECOND_EIGHT
            card = against_references(captions, [picture.captions for picture in pictures], score, eight)
    if as_json:
        print(json.dumps(asdict(card), indent=1))
        return
    print(f"{'Pictures':36}{card.pictures}")
    for name, value in card.scores.items():
        print(f"{name:36}{'missing' if value is None else f'{value:.1f}' if isinstance(value, float) else value}")
    print(*card.notes, sep="\n")


def _matched(given: dict[str, str], pictures: list[Captioned], source: Path) -> tuple[list[Captioned], list[str]]:
    known = {picture.name: picture for picture in pictures} | {str(picture.id): picture for picture in pictures}
    if strangers := [key for key in given if key not in known]:
        raise NocError(f"{source} lacks {len(strangers)} of the results' images, {strangers[0]} among them")
    if not given:
        raise NocError(f"the results have no caption for a novel object of {source}")
    if len(given) < len(pictures):
        tell(f"The results cover {len(given)} of the {len(pictures)} pictures; only those are scored.")
    return [known[key] for key in given], list(given.values())


def _files(pictures: Sequence[Captioned], references: Path, images: Path | None) -> list[Path]:
    """`coco/test.json` describes the pictures in `coco/test/`, or else those in `coco/`."""
    namesake = references.with_name(references.name.partition(".")[0])
    folder = images or (namesake if (namesake / pictures[0].name).exists() else references.parent)
    files = [folder / picture.name for picture in pictures]
    if missing := [file for file in files if not file.is_file()]:
        raise NocError(f"{len(missing)} pictures are missing, {missing[0]} among them; name their folder with --images")
    return files


def _run(system: str, files: Sequence[Path], threshold: float, weights: Path | None, device: str) -> list[str]:
    check_systems([system])
    from noc.engine import Engine

    engine, captions = Engine(weights, device), []
    for file in track(files, "Captioning"):
        try:
            captions.append(engine.records("", load_image(file), [system], threshold)[0].caption)
        except ImageError as error:
            raise NocError(f"{file}: {error}") from error
    return captions

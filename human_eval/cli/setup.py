"""`human-eval create` and `add`."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from human_eval.cli.common import (
    PRESET_NAMES,
    AsJson,
    BaseUrl,
    Budget,
    Columns,
    CompletionCode,
    Constants,
    Encoding,
    IdenticalPairs,
    KeptOut,
    ListsPresets,
    Name,
    connect,
    settings_from_flags,
    table_options,
)
from human_eval.errors import HumanEvalError

if TYPE_CHECKING:
    from human_eval.setup.creation import AddedItems

commands = typer.Typer()

Captions = Annotated[Path | None, typer.Option(help="A table of image, system, caption: JSON, CSV, TSV or XLSX.")]
Objects = Annotated[Path | None, typer.Option(help="A table of image, object, meaning and, if you like, synonyms.")]
Systems = Annotated[list[str] | None, typer.Option("--system", help="Use only this system. Repeat for more.")]
AllowGaps = Annotated[bool, typer.Option("--allow-gaps", help="Accept images that some system has no caption for.")]
Sample = Annotated[bool, typer.Option("--sample", help="Keep three images an object, as the NOC paper does.")]
Seed = Annotated[int, typer.Option(help="For --random, --sample, --human and generated checks.")]
Results = Annotated[
    list[str] | None, typer.Option(metavar="SYSTEM=FILE...", help="Each system's captions, in COCO's results format.")
]
Annotations = Annotated[Path | None, typer.Option(metavar="FILE", help="COCO's or Karpathy's file of those images.")]
Images = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder of the images.")]
Human = Annotated[bool, typer.Option("--human", help="Add one reference of each image, as the system `human`.")]
Random = Annotated[int | None, typer.Option(metavar="N", help="Take N images at random, by --seed.")]
_SEVERAL_RESULTS = {"allow_extra_args": True}  # One --results may be followed by several files.


@commands.command(cls=ListsPresets, context_settings=_SEVERAL_RESULTS)
def create(
    context: typer.Context,
    name: Name,
    captions: Captions = None,
    task: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"A question of the settings, or {PRESET_NAMES}. Repeat for more."),
    ] = None,
    results: Results = None,
    annotations: Annotations = None,
    images: Images = None,
    human: Human = False,
    random: Random = None,
    objects: Objects = None,
    raters_per_item: Annotated[int, typer.Option(help="Judgements of each item, by different raters.")] = 3,
    items_per_rater: Annotated[int, typer.Option(help="The most items that one rater judges.")] = 50,
    lease_seconds: Annotated[float, typer.Option(help="How long an unanswered item stays with its rater.")] = 600,
    settings: Annotated[Path | None, typer.Option(help="A TOML file of texts, questions, practice and more.")] = None,
    completion_code: CompletionCode = None,
    require_id: Annotated[
        bool, typer.Option("--require-id", help="Turn away links without the platform's id.")
    ] = False,
    budget: Budget = None,
    identical_pairs: IdenticalPairs = None,
    kept_out: KeptOut = None,
    columns: Columns = None,
    constants: Constants = None,
    encoding: Encoding = "utf-8",
    systems: Systems = None,
    allow_gaps: AllowGaps = False,
    sample: Sample = False,
    seed: Seed = 0,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Make a study of a captions file or of COCO results, and print the raters' link."""
    from human_eval.settings import Quota, read_settings, validate_settings
    from human_eval.setup.creation import Source, create_study
    from human_eval.setup.settings_file import as_values, merged
    from human_eval.setup.studies import rater_link

    options = table_options(columns, constants, encoding)
    coco = (_by_system(context, results), annotations, images, human, random)
    source = Source(captions, objects, systems or (), allow_gaps, sample, seed, None, options, *coco)
    quota = Quota(raters_per_item, items_per_rater, lease_seconds)
    flags = settings_from_flags(completion_code, require_id or None, budget, identical_pairs, kept_out)
    chosen = validate_settings(merged(as_values(read_settings(settings)), flags))
    added = create_study(connect(), name, source, task or (), quota, chosen)
    url = rater_link(added.study, base_url)
    _print_notes(added)
    advice = chosen.id_advice()
    if as_json:
        if advice:
            print(f"Note: {advice}", file=sys.stderr)
        counts = {"images": added.images, "items": added.items, "identical": added.identical}
        print(json.dumps({"study": name, "key": added.study.key, "url": url, **counts}))
        return
    wanted = added.items * raters_per_item
    needed = max(raters_per_item, -(-wanted // items_per_rater))
    print(f"Created {name}: {added.items:,} items on {added.images:,} images.")
    print(f"It takes {wanted:,} judgements, from at least {needed:,} rater{'' if needed == 1 else 's'}.")
    if chosen.invitation_only:
        print("Raters need personal links: make them with `human-eval invite`.")
    else:
        print(f"Start `noc-app --no-demo`, and send raters to\n\n  {url}\n")
    if advice:
        print(advice)


@commands.command(context_settings=_SEVERAL_RESULTS)
def add(
    context: typer.Context,
    name: Name,
    captions: Captions = None,
    results: Results = None,
    annotations: Annotations = None,
    images: Images = None,
    human: Human = False,
    random: Random = None,
    objects: Objects = None,
    columns: Columns = None,
    constants: Constants = None,
    encoding: Encoding = "utf-8",
    systems: Systems = None,
    allow_gaps: AllowGaps = False,
    sample: Sample = False,
    seed: Seed = 0,
) -> None:
    """Add images to a study, or another system's captions of its images."""
    from human_eval.setup.creation import Source, add_items

    options = table_options(columns, constants, encoding)
    coco = (_by_system(context, results), annotations, images, human, random)
    source = Source(captions, objects, systems or (), allow_gaps, sample, seed, None, options, *coco)
    added = add_items(connect(), name, source)
    _print_notes(added)
    print(f"Added {added.items:,} items on {added.images:,} images to {name}, which is {added.study.state}.")


def _by_system(context: typer.Context, results: list[str] | None) -> dict[str, Path]:
    """A file that is given no system is named after itself."""
    if context.args and not results:
        context.fail(f"Got unexpected extra argument(s) ({' '.join(context.args)})")
    files: dict[str, Path] = {}
    for entry in [*(results or ()), *context.args]:
        system, equals, file = (part.strip() for part in entry.partition("="))
        if os.path.isfile(entry) and not os.path.isfile(file):  # noqa: PTH113 (Path's raises for a very long name.)
            system, file = Path(entry.removesuffix(".gz")).stem, entry
        elif not (system and equals and file):
            raise HumanEvalError(f"--results takes SYSTEM=FILE, as in blip=blip.json; {entry!r} is not that or a file.")
        if system in files:
            raise HumanEvalError(f"--results gives the system {system!r} twice. Name each file's, as SYSTEM=FILE.")
        files[system] = Path(os.path.expanduser(file))  # noqa: PTH111 (Path's raises for an unknown user.)
    return files


def _print_notes(added: "AddedItems") -> None:
    for note in added.notes:
        print(f"Note: {note}", file=sys.stderr)

"""The `human-eval` command. Each command imports what it needs, so that none waits for the others' libraries."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from human_eval import analysis_cli
from human_eval.errors import HumanEvalError
from human_eval.tasks import Task

if TYPE_CHECKING:
    from db.engine import Database
    from human_eval.creation import Stored

app = typer.Typer(
    help="Run human studies of image captions, and turn their judgements into tables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The study's name.")]
Captions = Annotated[Path, typer.Option(help="A table of image, system, caption: JSON Lines, CSV, TSV or XLSX.")]
Objects = Annotated[Path | None, typer.Option(help="A table of image, object, meaning and, if you like, synonyms.")]
Systems = Annotated[list[str] | None, typer.Option("--system", help="Use only this system. Repeat for more.")]
AllowGaps = Annotated[bool, typer.Option("--allow-gaps", help="Accept images that some system has no caption for.")]
Sample = Annotated[bool, typer.Option("--sample", help="Keep three images an object, as the NOC paper does.")]
Seed = Annotated[int, typer.Option(help="For sampling and generated checks.")]
BaseUrl = Annotated[
    str | None, typer.Option(help="The address that raters reach the server at. Default: NOC_PUBLIC_URL, else local.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Raters = Annotated[
    list[str], typer.Argument(metavar="RATER...", help="Platform ids, invited names, or pseudonyms from an export.")
]


@app.command()
def create(
    name: Name,
    captions: Captions,
    task: Annotated[list[Task], typer.Option(help="What raters are asked. Repeat for more.")],
    objects: Objects = None,
    raters_per_item: Annotated[int, typer.Option(help="Judgements of each item, by different raters.")] = 3,
    items_per_rater: Annotated[int, typer.Option(help="The most items that one rater judges.")] = 50,
    lease_seconds: Annotated[float, typer.Option(help="How long an unanswered item stays with its rater.")] = 600,
    settings: Annotated[Path | None, typer.Option(help="A TOML file of texts, codes, practice and checks.")] = None,
    completion_code: Annotated[str | None, typer.Option(help="The code that Prolific gave your study.")] = None,
    systems: Systems = None,
    allow_gaps: AllowGaps = False,
    sample: Sample = False,
    seed: Seed = 0,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Check a captions file, make a study of it and print the raters' link."""
    from human_eval.creation import Source, create_study
    from human_eval.settings import Quota, read_settings
    from human_eval.studies import rater_link

    source = Source(captions, objects, systems or (), allow_gaps, sample, seed)
    quota, chosen = Quota(raters_per_item, items_per_rater, lease_seconds), read_settings(settings, completion_code)
    stored = create_study(_database(), name, source, task, quota, chosen)
    url = rater_link(stored.study, base_url)
    _print_notes(stored)
    if as_json:
        counts = {"images": stored.images, "items": stored.items, "identical": stored.identical}
        print(json.dumps({"study": name, "key": stored.study.key, "url": url, **counts}))
        return
    wanted = stored.items * raters_per_item
    needed = max(raters_per_item, -(-wanted // items_per_rater))
    print(f"Created {name}: {stored.items:,} items on {stored.images:,} images.")
    print(f"It takes {wanted:,} judgements, from at least {needed:,} raters.")
    if chosen.invitation_only:
        print("Raters need personal links: make them with `human-eval invite`.")
    else:
        print(f"Start `noc-app --no-demo`, and send raters to\n\n  {url}\n")


@app.command()
def add(
    name: Name,
    captions: Captions,
    objects: Objects = None,
    systems: Systems = None,
    allow_gaps: AllowGaps = False,
    sample: Sample = False,
    seed: Seed = 0,
) -> None:
    """Add images to a study, or another system's captions of its images."""
    from human_eval.creation import Source, add_items

    stored = add_items(_database(), name, Source(captions, objects, systems or (), allow_gaps, sample, seed))
    _print_notes(stored)
    print(f"Added {stored.items:,} items on {stored.images:,} images to {name}, which is {stored.study.state}.")


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the studies."""
    from human_eval.studies import list_studies, progress

    database = _database()
    studies = [progress(database, study.name) for study in list_studies(database)]
    if as_json:
        print(json.dumps([asdict(study) for study in studies]))
    elif studies:
        rows = [
            (
                one.study,
                one.state,
                ", ".join(one.tasks),
                f"{one.judgements:,} of {one.judgements_wanted:,}",
                one.imported,
            )
            for one in studies
        ]
        _print_table(("study", "state", "tasks", "judgements", "imported"), rows)
    else:
        print("There are no studies yet. `human-eval create` makes one.")


@app.command("progress")
def progress_(name: Name, base_url: BaseUrl = None, as_json: AsJson = False) -> None:
    """Show how far a study has come, its link, and the problems that raters have reported."""
    from human_eval.studies import get_study, problems, progress, rater_link

    database = _database()
    now, reports = progress(database, name), problems(database, name)
    url = rater_link(get_study(database, name), base_url) if now.tasks else None
    if as_json:
        print(json.dumps(asdict(now) | {"url": url, "reports": [asdict(report) for report in reports]}))
        return
    lines = {
        "state": now.state,
        "link": url,
        "judgements": f"{now.judgements:,} of {now.judgements_wanted:,} ({now.leased:,} more in progress)",
        "items": f"{now.items_complete:,} of {now.items:,} complete",
        "raters": f"{now.raters:,} joined, {now.raters_finished:,} finished, {now.raters_excluded:,} excluded",
        "time left": now.seconds_left and f"about {now.seconds_left / 60:,.0f} min at the present pace",
        "identical pairs": now.identical,
        "surplus answers": now.surplus,
        "imported": now.imported,
    }
    for label, value in lines.items():
        if value:
            print(f"{label:<16}{value}")
    if reports:
        rows = [(report.image, report.report, "yes" if report.withdrawn else "") for report in reports]
        _print_table(("reported image", "problem", "withdrawn"), rows)


@app.command()
def preview(name: Name, base_url: BaseUrl = None) -> None:
    """Print a link that shows the study as raters see it, and stores nothing."""
    from human_eval.preview import preview_link
    from human_eval.studies import get_study

    print(preview_link(get_study(_database(), name), base_url))


@app.command()
def pause(name: Name) -> None:
    """Hand out no items for now. Answers in progress still count."""
    _set_state(name, "paused")


@app.command()
def resume(name: Name) -> None:
    """Open a paused or closed study again."""
    _set_state(name, "open")


@app.command()
def close(name: Name) -> None:
    """End a study. Raters who have answered get their completion code."""
    _set_state(name, "closed")


@app.command()
def invite(
    name: Name,
    people: Annotated[list[str], typer.Argument(metavar="PERSON...", help="A name for each link.")],
    base_url: BaseUrl = None,
) -> None:
    """Print a personal link for each person. Run it again to see the same links."""
    from human_eval import raters

    for person, link in raters.invite(_database(), name, people, base_url).items():
        print(f"{person}\t{link}")


@app.command("raters")
def raters_(name: Name, as_json: AsJson = False) -> None:
    """List a study's raters, with their counts, checks and speed."""
    from human_eval.raters import list_raters

    raters = list_raters(_database(), name)
    if as_json:
        print(json.dumps([asdict(rater) for rater in raters]))
        return
    rows = [
        (
            rater.invited_as or rater.external_id,
            rater.answered,
            f"{rater.checks_passed} of {rater.checks_passed + rater.checks_failed}",
            "" if rater.mean_seconds is None else f"{rater.mean_seconds:.1f}",
            f"excluded: {rater.excluded_reason}" if rater.excluded else "finished" if rater.finished else "",
        )
        for rater in raters
    ]
    _print_table(("rater", "items", "checks passed", "s/item", "state"), rows)


@app.command()
def exclude(name: Name, who: Raters) -> None:
    """Stop counting raters' judgements and reopen their slots. Nothing is deleted."""
    _set_excluded(name, who, True)
    print(f"Excluded {', '.join(who)}. `human-eval readmit` undoes that.")


@app.command()
def readmit(name: Name, who: Raters) -> None:
    """Count excluded raters' judgements again, wherever others have not filled their slots."""
    _set_excluded(name, who, False)
    print(f"Readmitted {', '.join(who)}.")


@app.command()
def withdraw(
    name: Name,
    image: Annotated[str, typer.Argument(help="As the captions file gave it.")],
    undo: Annotated[bool, typer.Option("--undo", help="Show the image again.")] = False,
) -> None:
    """Stop showing an image to raters. Its judgements are kept."""
    from human_eval.studies import withdraw_image

    items = withdraw_image(_database(), name, image, not undo)
    print(f"{'Restored' if undo else 'Withdrew'} {items:,} item(s) that show {image}.")


@app.command()
def backup(out: Annotated[Path, typer.Option(help="A new folder.")]) -> None:
    """Copy the database and the studies' images, while raters go on."""
    from human_eval.storage import back_up

    back_up(_database(), out)
    print(f"Backed up to {out}.")


@app.command("admin-token")
def admin_token_() -> None:
    """Print the token that opens /admin."""
    from human_eval.admin_auth import admin_token

    print(admin_token(_database().home))


app.add_typer(analysis_cli.commands)


def main() -> None:
    try:
        app()
    except (HumanEvalError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        from sqlalchemy.exc import OperationalError

        if not isinstance(error, OperationalError):
            raise
        sys.exit(f"Error: the database failed, and this change was not saved: {error.orig}")


def _database() -> "Database":
    from human_eval.storage import open_database

    return open_database()


def _set_state(name: str, state: str) -> None:
    from db.models import State
    from human_eval.studies import set_state

    set_state(_database(), name, State(state))
    print(f"{name} is {state}.")


def _set_excluded(name: str, who: Sequence[str], excluded: bool) -> None:
    from human_eval.importing import set_excluded
    from human_eval.results import pseudonym, rater_keys
    from human_eval.storage import find_study

    database = _database()
    with database.read() as session:
        study = find_study(session, name)
        known = rater_keys(session, study)
    aliases = {rater: rater if rater in known else pseudonym(study, rater) for rater in who}
    if unknown := [rater for rater, alias in aliases.items() if alias not in known]:
        raise HumanEvalError(f"{name!r} has no rater {', '.join(map(repr, unknown))}. Nothing was changed.")
    for alias in aliases.values():
        set_excluded(database, name, alias, excluded)


def _print_notes(stored: "Stored") -> None:
    for note in stored.notes:
        print(f"Note: {note}", file=sys.stderr)


def _print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        # Raters wrote some of this text, so it may neither be read as markup nor steer the terminal.
        table.add_row(*(Text("".join(char if char.isprintable() else " " for char in str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


if __name__ == "__main__":
    main()

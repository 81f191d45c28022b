"""What several commands share: options, the database and printed tables."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand, TyperOption

if TYPE_CHECKING:
    from db.engine import Database
    from noc.files.tables.options import TableOptions

Name = Annotated[str, typer.Argument(metavar="NAME", help="The study's name.")]
BaseUrl = Annotated[
    str | None, typer.Option(help="The address that raters reach the server at. Default: NOC_PUBLIC_URL, else local.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="OURS=THEIRS", help="The file's name for a column, such as image=file_name."),
]
Constants = Annotated[
    list[str] | None,
    typer.Option("--constant", metavar="OURS=VALUE", help="One value for every row, such as system=mine."),
]
Encoding = Annotated[str, typer.Option(help="The file's encoding, such as windows-1252.")]
CompletionCode = Annotated[str | None, typer.Option(help="The code that Prolific gave your study.")]
Budget = Annotated[int | None, typer.Option(metavar="PAIRS", help="Rate only so many pairs, spread evenly.")]
IdenticalPairs = Annotated[
    Literal["rate", "tie"] | None, typer.Option(help="Have pairs of identical captions rated, or count them as ties.")
]
KeptOut = Annotated[
    list[str] | None,
    typer.Option("--exclude-raters-of", metavar="STUDY", help="Keep that study's raters out. Repeat for more."),
]
PRESET_NAMES = "<presets>"


class ListsPresets(TyperCommand):
    """A command whose options' help holds `PRESET_NAMES`. Only showing that help imports the questions."""

    def format_help(self, context: Any, formatter: Any) -> None:
        from human_eval.questions.registry import PRESETS

        for option in self.params:
            if isinstance(option, TyperOption) and option.help:
                option.help = option.help.replace(PRESET_NAMES, ", ".join(PRESETS))
        super().format_help(context, formatter)


def connect() -> "Database":
    from human_eval.storage import open_database

    return open_database()


def confirm(yes: bool, warning: str) -> None:
    """Ask before something that cannot be undone. Only a terminal can be asked."""
    from human_eval.errors import HumanEvalError

    if not yes and not (sys.stdin.isatty() and typer.confirm(f"{warning} Go on?")):
        raise HumanEvalError("Nothing was changed." if sys.stdin.isatty() else f"{warning} To go on, add --yes.")


def table_options(columns: list[str] | None, constants: list[str] | None, encoding: str) -> "TableOptions":
    from human_eval.errors import table_errors
    from noc.files.tables.options import TableOptions

    with table_errors():
        return TableOptions.parse(columns, constants, encoding)


def settings_from_flags(
    code: str | None,
    require_id: bool | None,
    budget: int | None,
    identical_pairs: str | None,
    kept_out: list[str] | None,
) -> dict[str, Any]:
    """The flags that were given, as the keys of a settings file."""
    keys = {
        ("codes", "completed"): code,
        ("platform", "require_id"): require_id,
        ("budget", "pairs"): budget,
        ("exclude", "raters_of"): kept_out or None,
    }
    tables: dict[str, Any] = {table: {key: value} for (table, key), value in keys.items() if value is not None}
    return tables | ({"identical_pairs": identical_pairs} if identical_pairs else {})


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        # Raters wrote some of this text, so it may neither be read as markup nor steer the terminal.
        table.add_row(*(Text("".join(char if char.isprintable() else " " for char in str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)

"""The `noc` command."""

import sys

import typer

from noc.commands import caption, gallery, train
from noc.errors import NocError

TRAINING_PACKAGES = ("nltk", "pycocoevalcap")

app = typer.Typer(
    help="Caption photos, teach new names, and train the models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(caption.commands)
app.add_typer(train.commands)
app.add_typer(gallery.objects, name="objects")
app.add_typer(gallery.entities, name="entities")


def main() -> None:
    try:
        app()
    except (NocError, OSError) as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        if (error.name or "").split(".")[0] not in TRAINING_PACKAGES:
            raise
        sys.exit('Error: training needs an extra: run pip install ".[train]" in the checkout')


if __name__ == "__main__":
    main()

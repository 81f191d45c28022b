"""The `noc` command. `noc-app` shares its options, and so importing this package loads none of its commands."""

import os
import sys
import warnings

from noc.errors import NocError
from noc.files.atomic import NO_ROOM, writing_to
from noc.startup import exit_quickly, loading

EXTRAS = {"nltk": "train", "pycocoevalcap": "eval"}


def main() -> None:
    # Pillow warns of each large picture and each odd tag, which the decoder has its own answers to.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    exit_quickly()
    try:
        with loading():
            from noc.cli.program import app
        try:
            app()
        finally:
            _flush_output()
    except (NocError, OSError) as error:
        if isinstance(error, OSError) and error.errno in NO_ROOM and not error.filename:  # Our own files are named.
            sys.exit(f"Error: cannot write standard output, or a file in the temporary folder ({error.strerror})")
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        if not (extra := EXTRAS.get((error.name or "").split(".")[0])):
            raise
        sys.exit(f'Error: this command needs an extra: run pip install ".[{extra}]" in the checkout')


def _flush_output() -> None:
    """Left to the interpreter's exit, a failure would not be reported as one."""
    with writing_to("standard output"):
        try:
            sys.stdout.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The exit would try again.
            raise

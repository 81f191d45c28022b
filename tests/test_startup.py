"""What each way in imports when it starts, and what its start and exit leave as it was."""

import gc
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import pytest
from typer.testing import CliRunner

import noc
from human_eval.cli import app
from human_eval.questions.registry import PRESETS
from noc.startup import loading, meanwhile

SLOW = {"torch", "onnx", "transformers", "gradio", "openai", "inflect", "sklearn", "statsmodels", "scipy.special"}
OF_SERVERS = {"pandas", "sqlalchemy", "fastapi"}
OF_PHOTOS = {"numpy", "PIL", "pydantic"}


def python(code, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from human_eval.cli import main; main()", SLOW | OF_SERVERS | OF_PHOTOS),
        ("from app import main; main()", SLOW | OF_SERVERS | OF_PHOTOS),  # The captioner's process waits for these.
        ("from noc.cli import main; main()", SLOW | OF_SERVERS),
        ("import human_eval.web.server, human_eval.web.ballot_box", SLOW | {"alembic", "scipy.sparse"}),
    ],
    ids=["human-eval --help", "noc-app --help", "noc --help", "the studies' server"],
)
def test_a_start_imports_no_library_that_it_can_do_without(code, unwanted):
    done = python(
        f"import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); {code}", "--help"
    )
    modules = set(done.stderr.split())
    assert done.returncode == 0
    assert "noc.errors" in modules
    assert not modules & unwanted


@pytest.mark.parametrize("command", ["create", "plan"])
def test_a_commands_own_help_lists_the_presets(command):
    text = CliRunner().invoke(app, [command, "--help"], env={"COLUMNS": "300"}).output
    assert all(name in text for name in PRESETS)


def test_the_package_offers_its_names_though_it_imports_them_late():
    assert set(noc.__all__) <= set(dir(noc))
    assert [getattr(noc, name).__name__ for name in noc.__all__] == noc.__all__
    assert not hasattr(noc, "Alternative")


def test_garbage_that_was_made_while_loading_is_still_collected_even_after_an_error():
    def cycle():
        cycle.itself = cycle

    cycle()
    garbage = weakref.ref(cycle)
    with pytest.raises(KeyError), loading():
        with loading():
            cycle = None
        raise KeyError if not gc.isenabled() else AssertionError("the inner block resumed collecting")
    assert gc.isenabled()
    gc.collect()
    assert garbage() is None


def test_work_meanwhile_has_another_thread_and_its_error_is_raised():
    threads = []
    with meanwhile(lambda: threads.append(threading.get_ident())):
        threads.append(threading.get_ident())
    assert len(set(threads)) == 2
    with pytest.raises(ZeroDivisionError), meanwhile(lambda: 1 / 0):
        pass


def test_a_quick_exit_keeps_the_status_the_output_and_pythons_own_clean_up():
    done = python(
        "import atexit, sys, tempfile; from noc.startup import exit_quickly\n"
        "sys.stdout.reconfigure(write_through=False); atexit.register(print, 'last', end=''); exit_quickly()\n"
        "folder = tempfile.TemporaryDirectory(); print(folder.name); sys.exit(3)"
    )
    folder, last = done.stdout.splitlines()
    assert (done.returncode, last, Path(folder).exists()) == (3, "last", False)

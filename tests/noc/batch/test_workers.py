"""The pool with cheap tasks, how many workers a run gets, and once the real command on two."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
from functools import partial
from itertools import count
from types import SimpleNamespace

import psutil
import pytest

from noc import NocError
from noc.batch import capacity, workers
from noc.batch.jobs import Job
from noc.batch.pool import TASKS_AHEAD, Task, WorkerPool
from noc.batch.workers import default_workers

DIE = "import os; os.kill(os.getpid(), 9)"


@contextlib.contextmanager
def pool_of(size):
    said = []
    with contextlib.closing(WorkerPool(int, said.append)) as pool:
        pool.grow(size)
        yield pool, said
    assert not multiprocessing.active_children()


def number(value):
    return Task(f"counting {value}", partial(int, value))


def code(text):
    return Task("captioning a.jpg", partial(exec, text, {}))


def test_results_keep_their_order_past_a_slow_task_and_few_are_read_ahead(tmp_path):
    room, numbers = 2 * TASKS_AHEAD, count(2)
    waits = code(f"import os, time\nwhile not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.01)")

    def tasks():
        yield from (waits, Task("releasing", partial(os.mkdir, tmp_path / "go")))
        yield from map(number, numbers)

    with pool_of(2) as (pool, _):
        results = pool.run(tasks())
        assert [next(results) for _ in range(200)] == [None, None, *range(2, 200)]
        assert next(numbers) <= 200 + room


def test_a_dead_workers_task_goes_to_another_until_none_is_left(tmp_path):
    once = code(f"import os\nif not os.path.exists(mark := {str(tmp_path / 'died')!r}): os.mkdir(mark); {DIE}")
    with pool_of(2) as (pool, said):
        assert list(pool.run([number(0), once, *map(number, range(2, 9))])) == [0, None, *range(2, 9)]
        assert said == [
            "A worker was killed, perhaps for lack of memory, while captioning a.jpg. Nothing is lost; going on with 1."
        ]
        with pytest.raises(NocError, match=r"the last worker crashed while captioning a\.jpg"):
            list(pool.run([code("import os; os._exit(1)")]))


def test_one_photo_does_not_kill_every_worker():
    with pool_of(3) as (pool, _):
        with pytest.raises(NocError, match=r"a second worker was killed.* a\.jpg"):
            list(pool.run([code(DIE)]))
        assert len(pool) == 1
        with pytest.raises(NocError, match=r"^no weights$"):
            list(pool.run([code("from noc.errors import NocError; raise NocError('no weights')")]))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_busy_workers_end_quietly_with_their_caller(stop):
    script = """
import contextlib, functools, signal
from noc.batch.pool import Task, WorkerPool
signal.signal(signal.SIGINT, signal.default_int_handler)
with contextlib.suppress(KeyboardInterrupt), contextlib.closing(WorkerPool(int, print)) as pool:
    pool.grow(1)
    list(pool.run([Task("", functools.partial(exec, "import time; print(flush=True); time.sleep(600)"))]))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    caller = subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes)
    assert caller.stdout.readline() == b"\n"
    (os.killpg if stop == signal.SIGINT else os.kill)(caller.pid, stop)  # A terminal signals the whole group.
    assert caller.communicate(timeout=120) == (b"", b"")  # The pipes stay open while any worker lives.


@pytest.mark.parametrize(
    ("cores", "free_gb", "limit", "threads", "room"),
    [
        (8, 64, "max", "", 8),
        (64, 16, "max", "", 10),
        (64, 500, "6000000000", "", 4),
        (8, 64, "max", "3,1", 3),
        (8, 1, "max", "many", 1),
    ],
)
def test_workers_fit_the_cores_and_the_memory(monkeypatch, tmp_path, cores, free_gb, limit, threads, room):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(capacity, "CONTAINER_LIMITS", [tmp_path / "absent", tmp_path / "memory.max"])
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free_gb * 10**9))
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    assert capacity.room_for_workers() == room


@pytest.mark.parametrize(
    ("photos", "device", "system", "size"),
    [
        (0, "auto", "noc", 1),
        (19, "auto", "noc", 1),
        (35, "auto", "noc", 3),
        (900, "cpu", "noc", 8),
        (900, "cuda", "noc", 1),
        (900, "cpu", "hf:owner/model", 1),
    ],
)
def test_only_a_folder_on_a_cpu_gets_workers_unasked(monkeypatch, photos, device, system, size):
    monkeypatch.setattr(capacity, "room_for_workers", lambda: 8)
    assert default_workers(device, [Job("a", "a", ("noc", system))] * photos) == size


def test_a_gpu_that_a_worker_finds_is_left_to_the_calling_process(noc, photos, monkeypatch):
    monkeypatch.setattr(workers, "default_workers", lambda *_: 2)
    monkeypatch.setattr(workers, "_prepare", int)
    monkeypatch.setattr(workers, "_has_gpu", bool)  # Of "auto".
    monkeypatch.setattr(workers, "_PoolRunner", None)
    status, output, _ = noc("caption", photos["chelsea"], "--system", "noc")
    assert (status, "cat" in output, multiprocessing.active_children()) == (0, True, [])


def test_two_workers_resume_a_plain_run_to_the_same_bytes(noc, photos, tmp_path):
    (tmp_path / "bad.jpg").write_text("no picture")
    paths, out = [photos["flower"], photos["chelsea"], tmp_path / "bad.jpg", photos["coffee"]], tmp_path / "out.jsonl"
    noc("caption", *paths, "--output", out, "--workers", 1)
    whole = out.read_bytes()
    out.write_bytes(whole[: whole.index(b"\n") + 20])
    status, _, errors = noc("caption", *paths, "--output", out, "--workers", 2)
    assert (status, out.read_bytes()) == (1, whole)
    assert "starting anew" not in errors
    assert not multiprocessing.active_children()

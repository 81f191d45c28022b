"""Real photos through the command, on this machine and on a local Ray instance."""

import contextlib
import ipaddress
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from itertools import count
from types import SimpleNamespace

import psutil
import pytest

from noc import Captioner, ImageError, NocError
from noc.batch import cluster
from noc.batch.jobs import Job, Models, Setup


@pytest.fixture
def folder(photos, tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    shutil.copy(photos["chelsea"], folder / "a.png")
    (folder / "b.jpg").write_text("no picture")
    shutil.copy(photos["coffee"], folder / "café.png")
    return folder


def test_an_interrupted_run_is_completed_without_doing_anything_twice(noc, folder, tmp_path, monkeypatch):
    whole = noc("caption", folder, "--batch-size", 1)[1]
    records, named, out = Captioner.records, [], tmp_path / "out.jsonl"

    def interrupted_once(captioner, image, *arguments, **options):
        named.extend(filter(None, [image]))
        if image and len(named) == 2:
            raise KeyboardInterrupt
        return records(captioner, image, *arguments, **options)

    monkeypatch.setattr(Captioner, "records", interrupted_once)
    assert noc("caption", folder, "--output", out)[0] == 130
    status, _, errors = noc("caption", folder, "--output", out)
    assert (status, out.read_text()) == (1, whole)
    assert "already holds 2 of the 3" in errors
    assert "1 of 3 files could not be read" in errors
    assert named == [str(folder / name) for name in ("a.png", "café.png", "café.png")]
    assert "other weights, names or threshold" in noc("caption", folder / "b.jpg", "--output", out, "--threshold", 1)[2]
    assert (tmp_path / "out.jsonl.1.old").read_text() == whole


def test_photos_are_read_only_two_batches_ahead(captioner):
    numbers = count()
    endless = (Job(str(number), b"no picture", ("noc",)) for number in numbers)
    image, outcome = next(captioner.describe_jobs(endless, 0.25, batch_size=3))
    assert (image, type(outcome), next(numbers)) == ("0", ImageError, 6)


def test_describe_many_agrees_with_describe(captioner, photos):
    data = photos["coffee"].read_bytes()
    cat, refused, coffee = captioner.describe_many([photos["chelsea"], b"text", data], ["noc"], batch_size=2)
    assert (cat, coffee) == (captioner.describe(photos["chelsea"], ["noc"]), captioner.describe(data, ["noc"]))
    assert isinstance(refused, ImageError)
    with pytest.raises(NocError, match="list of photos"):
        captioner.describe_many("cat.jpg")


def test_ray_gives_the_same_records_and_keeps_to_loopback(noc, folder, tmp_path):
    out, addresses, programs = tmp_path / "ray.jsonl", set(), set()
    command = [sys.executable, "-m", "noc.cli", "caption", "photos", "--output", out, "--ray", "local"]
    # Ray lowers its workers' priority, which would starve them beside the other tests.
    environment = os.environ | {"RAY_worker_niceness": "0"}
    process = psutil.Popen([*command, "--batch-size", "1", "--workers", "1"], cwd=tmp_path, env=environment)
    deadline = time.monotonic() + 300
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            for child in process.children(recursive=True):
                programs.update(child.cmdline()[:3])
                addresses |= {end.ip for link in child.net_connections() for end in (link.laddr, link.raddr) if end}
        if time.monotonic() > deadline:
            process.terminate()
        time.sleep(0.5)
    with contextlib.chdir(tmp_path):
        assert (process.returncode, out.read_text()) == noc("caption", "photos")[:2]
    assert addresses
    assert all(ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback for address in addresses)
    assert not any(program.endswith("dashboard.py") for program in programs)


def test_a_worker_with_other_models_sends_back_a_fault(photos, captioner, monkeypatch):
    for name in ("NOC_PRECISION", "NOC_OCR"):  # The worker sets them, and monkeypatch puts them back.
        monkeypatch.setenv(name, "")
    monkeypatch.setattr("noc.captioner.Captioner", lambda *_, **__: captioner)
    callers = Models("", "another signature", {"precision": "int8", "text reading": "off"})
    worker = cluster.RayWorker(Setup(None, "cpu", True, 0.25, 8), callers)
    (fault,) = worker({"job": [json.dumps(Job("cat", str(photos["chelsea"]), ("noc",)))]})["fault"]
    assert "differ from this machine's (vocabulary; decoding settings; weights, gallery or confidence model)" in fault


@pytest.mark.parametrize(
    ("resources", "device", "workers", "pool"),
    [
        ({"CPU": 8}, "auto", None, (0, 8)),
        ({"CPU": 2}, "auto", 50, (0, 2)),
        ({"CPU": 8, "GPU": 2}, "auto", None, (1, 2)),
        ({"CPU": 8, "GPU": 2}, "cpu", 3, (0, 3)),
    ],
)
def test_the_pool_fits_the_cluster(resources, device, workers, pool):
    assert cluster._pool(resources, device, workers) == pool


def test_a_new_pool_goes_on_from_the_first_unwritten_photo_until_none_gets_further(monkeypatch):
    from ray.exceptions import RayActorError  # Ray is not started.

    def short_lived_pool(jobs):
        yield from (job.image for job in jobs[:2] if job.image < "f")
        raise RayActorError

    said, written = [], []
    monkeypatch.setattr(cluster.LocalRunner, "__init__", lambda *_: None)
    monkeypatch.setattr(cluster.LocalRunner, "models", lambda _: None)
    monkeypatch.setattr(cluster, "connected", contextlib.nullcontext)
    runner = cluster.RayRunner("", Setup(None, "cpu", True, 0.25, 8), None, said.append)
    runner._on_new_pool = short_lived_pool
    with pytest.raises(NocError, match=r"3 times in a row, at or soon after f\."):
        written.extend(runner.results([Job(image, image, ("noc",)) for image in "abcdefg"]))
    assert (written, len(said)) == (list("abcde"), 4)


def test_a_wait_for_records_ends_when_the_cluster_has_no_core_left(monkeypatch):
    over = threading.Event()

    def stalling():
        yield "first"
        over.wait()

    monkeypatch.setattr(cluster, "CHECK_SECONDS", 0.01)
    resources = {"CPU": 1}
    batches = cluster._watched(stalling(), lambda: cluster._pool(resources, "cpu", None))
    assert next(batches) == "first"
    resources.clear()
    with pytest.raises(NocError, match="no core for a worker"):
        next(batches)
    over.set()


def test_ray_cannot_start_itself_again_after_a_run():
    code = """
import sys
from unittest.mock import patch
from noc.batch import cluster

with patch("noc.batch.cluster.redirect_stdout", side_effect=InterruptedError):  # Ray is imported, not started.
    try:
        cluster.connected("local").__enter__()
    except InterruptedError:
        pass
with patch("ray.init") as start:
    sys.modules["ray._private.auto_init_hook"].auto_init_ray()
print(start.called)
"""
    assert subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout == "False\n"


def test_a_private_ray_that_times_out_gives_a_message(monkeypatch):
    def time_out(*_arguments, **_options):
        raise Exception("The current node timed out during startup.")

    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(init=time_out))
    monkeypatch.setattr(cluster, "ray_without_api_server", contextlib.nullcontext)
    with pytest.raises(NocError, match=r"Ray did not start.*timed out"), cluster.connected("local"):
        pass


def test_without_the_extra_ray_says_how_to_install_it(noc, monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda _: None)
    assert 'pip install ".[ray]"' in noc("caption", "x.jpg", "--ray", "local")[2]


def test_captioning_loads_neither_the_text_tower_nor_the_slow_libraries(photos):
    code = (
        f"import sys, noc; noc.Captioner().describe({str(photos['flower'])!r}); "
        "print(*{'transformers', 'tokenizers', 'timm', 'torchvision', 'sklearn', 'skimage', 'ray', "
        "'onnx', 'scipy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout == "\n"

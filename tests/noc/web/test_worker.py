"""The captioner's process, with a string in the captioner's place."""

import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial

import psutil
import pytest

from noc.files.images import ImageError, load_image
from noc.web.worker import NICENESS, CaptionerError, CaptionerWorker


@pytest.fixture
def worker():
    with closing(CaptionerWorker(partial(str, "a captioner"))) as worker:
        worker.ready.result()
        yield worker


def process_of(worker):
    (process,) = worker._processes
    return psutil.Process(process.pid)


def test_it_has_a_low_priority_outlasts_the_servers_signals_and_is_replaced_when_it_dies(worker):
    process = process_of(worker)
    assert process.nice() == min(19, os.nice(0) + NICENESS)
    for stop in (signal.SIGINT, signal.SIGTERM):
        process.send_signal(stop)
    assert (worker.run(str.upper), process_of(worker)) == ("A CAPTIONER", process)
    process.kill()
    with suppress(CaptionerError):  # The job in hand fails if it came before the death was noticed.
        worker.run(str.title)
    assert worker.run(str.title) == "A Captioner"
    assert process_of(worker) != process


def test_a_job_that_raises_or_whose_process_dies_is_a_captioner_error():
    with closing(CaptionerWorker(partial(int, 1))) as worker:
        for job in (len, os._exit):
            with pytest.raises(CaptionerError, match="try again"):
                worker.run(job)
        assert worker.run(str) == "1"


def test_a_failure_to_load_is_raised_as_it_was():
    with closing(CaptionerWorker(partial(load_image, b""))) as worker, pytest.raises(ImageError, match="empty"):
        worker.ready.result()


def test_it_ends_with_a_server_that_is_killed():
    script = "import noc.web.worker as m; w = m.CaptionerWorker(object); print(w.ready.result(), flush=True); input()"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as server:
        assert server.stdout.readline() == b"True\n"
        server.kill()
        assert server.communicate(timeout=60)[0] == b""  # The pipe ends only when no process holds it.


def test_a_worker_that_has_shown_a_download_leaves_no_warning_at_the_exit():
    code = (
        "from functools import partial; from noc.web.worker import CaptionerWorker; "
        "worker = CaptionerWorker(partial(exec, 'import tqdm; tqdm.tqdm(total=1).close()', {})); "
        "worker.ready.result(); worker.close()"
    )
    stderr = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr
    assert "0/1" in stderr
    assert "leaked" not in stderr

import asyncio
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import httpx
import pytest
import uvicorn
from fastapi import FastAPI

from noc.web import api, azure
from noc.web.access import ApiKey
from noc.web.demo import mount_demo
from noc.web.handlers import Demo
from noc.web.queue import CaptionQueue


@pytest.fixture(scope="session")
def key():
    return "open-sesame"


@pytest.fixture(scope="session")
def queue(engine):
    """Its jobs run in this process, on the engine that is already loaded."""
    return CaptionQueue(lambda job: job(engine), places=1)


@pytest.fixture(scope="module")
def site(queue, key, tmp_path_factory):
    """The address of the captioning routes and the demo, served on loopback by a thread and guarded by `key`."""
    uploads, app = tmp_path_factory.mktemp("uploads").resolve(), FastAPI()
    variables = {"NOC_API_KEY": key, "GRADIO_TEMP_DIR": str(uploads), "GRADIO_ANALYTICS_ENABLED": "False"}
    with mock.patch.dict(os.environ, variables), socket.create_server(("127.0.0.1", 0)) as listener:
        guard = ApiKey()
        del os.environ["NOC_API_KEY"]
        app.include_router(api.router(queue, guard))
        app.include_router(azure.router(queue, guard))
        mount_demo(app, Demo(queue, uploads), guard)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.1))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join(10)


@pytest.fixture
def client(site, key):
    with httpx.Client(base_url=site, headers={"Authorization": f"Bearer {key}"}, timeout=60) as client:
        yield client


@pytest.fixture
def full_queue(queue):
    """Holds the queue's one place until the test ends, or calls this."""
    started, release = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        held = thread.submit(asyncio.run, queue.run(lambda: lambda _engine: started.set() or release.wait()))
        assert started.wait(60)
        yield lambda: release.set() or held.result()
        release.set()

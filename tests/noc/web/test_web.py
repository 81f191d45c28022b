import os
import time

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from noc.images import MAX_BYTES
from noc.records import Entity, Record, Tag
from noc.web import api
from noc.web.cards import render_cards
from noc.web.demo import Demo
from noc.web.uploads import KEEP_SECONDS, private_uploads, sweep


def client_of(engine):
    app = FastAPI()
    app.add_middleware(api.BodyLimit)
    app.include_router(api.router(engine))
    return TestClient(app)


def test_describe_answers_with_both_records(engine, photos):
    reply = client_of(engine).post("/api/describe", files={"image": ("é.png", photos["chelsea"].read_bytes())})
    records = reply.json()["records"]
    assert [(record["image"], record["system"]) for record in records] == [("é.png", "noc"), ("é.png", "compositional")]
    assert all("cat" in record["caption"] for record in records)


@pytest.mark.parametrize(("size", "status"), [(0, 400), (100, 400), (MAX_BYTES + 1, 413), (MAX_BYTES + 10**6, 413)])
def test_describe_refuses_what_is_no_picture_or_too_large(engine, size, status):
    assert client_of(engine).post("/api/describe", files={"image": ("x.jpg", bytes(size))}).status_code == status


def test_a_full_queue_is_refused(engine, monkeypatch):
    monkeypatch.setattr(api, "MOST_WAITING", 0)
    reply = client_of(engine).post("/api/describe", files={"image": ("x.jpg", b"x")})
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")


def test_names_stay_text_on_the_page():
    name = "<img src=x>"
    record = Record(
        image="",
        system="noc",
        caption=f"A {name} near an otter.",
        confidence=0.1,
        backed_off=False,
        model="",
        tags=[Tag(name=name, score=1, novel=True, meaning=name)],
        entities=[Entity(id="", name=name, kind="landmark", score=1)],
        novel_words=["otter"],
    )
    page = render_cards([record], threshold=0.25, problem=name)
    assert "<img" not in page
    assert '<mark class="novel">otter</mark>' in page
    assert "Unsure" in page


def test_an_empty_or_expired_upload_never_reaches_the_models(tmp_path):
    demo = Demo(engine=None)
    assert "Add a photo" in demo.describe(None, 0.25, [])
    assert "add the photo again" in demo.describe(str(tmp_path / "swept.png"), 0.25, [])


def test_uploads_are_deleted_when_old_and_when_the_server_stops(monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    with private_uploads() as folder:
        old, new = folder.parent / "crashed-server" / "a" / "old.jpg", folder / "b" / "new.jpg"
        for file in (old, new):
            file.parent.mkdir(parents=True)
            file.touch()
        os.utime(old, (0, time.time() - KEEP_SECONDS - 1))
        sweep(folder.parent)
        assert (old.exists(), new.exists()) == (False, True)
    assert not folder.exists()

"""An outside system in the commands, in Python and in the API."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from PIL import Image

from noc.batch.cluster import RayWorker
from noc.batch.jobs import Job, Setup
from noc.batch.local import LocalRunner
from noc.records import Failure
from noc.web.access import ApiKey
from noc.web.api import describe as api
from noc.web.jobs import CaptionJob
from noc.web.queue import PLACES, CaptionQueue
from tests.noc.systems.external.support import CAPTION, completion, error
from tests.noc.web.support import SlowCaptioner, eventually, run_async

REFUSED = "the server answered 400 Bad Request: No."


@pytest.fixture
def folder(tmp_path):
    """Two files with the same pixels, which take one pass of the backbone."""
    for name in ("a.png", "b.png"):
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    return tmp_path


@pytest.fixture
def noc(noc, captioner, monkeypatch):
    """The commands, on the captioner that is already loaded."""
    monkeypatch.setattr("noc.captioner.Captioner", lambda *_, **__: captioner)
    return noc


def client_of(queue):
    app = FastAPI()
    app.include_router(api.router(queue, ApiKey()))
    return TestClient(app)


def test_their_caption_gets_our_confidence_tags_and_entities(mock, captioner, photos):
    mock.replies = [completion("A pagoda by a lake."), completion("A dog on a skateboard."), error(400)]
    photo = photos["china"]
    theirs, ours = captioner.describe(photo, ["mine", "compositional"], threshold=1)
    assert (theirs.system, theirs.caption, theirs.backed_off) == ("mine", "A pagoda by a lake.", False)
    assert theirs.entities == ours.entities != []
    assert theirs.tags == ours.tags != []
    assert (
        captioner.describe(photo, ["mine"])[0].confidence < theirs.confidence == captioner.score(photo, theirs.caption)
    )
    assert captioner.describe(photo, ["mine"]) == [Failure(image=str(photo), system="mine", error=REFUSED)]


def test_a_second_run_asks_only_for_what_failed_and_a_new_prompt_starts_anew(mock, noc, folder):
    out = folder / "out.jsonl"
    command = ["caption", folder, "--output", out, "--system", "lrcn"]
    mock.replies = [error(400)]
    assert noc(*command, "--system", "mine")[0] == 1
    first = out.read_text().splitlines()
    assert json.loads(first[1]) == {"image": str(folder / "a.png"), "system": "mine", "error": REFUSED}
    assert ["caption" in json.loads(line) for line in first] == [True, False, True, True]
    assert (noc(*command)[0], out.read_text().splitlines()) == (0, first)
    mock.list_as_mine("timeout = 90")
    assert noc(*command, "--system", "mine")[0] == 0
    *kept, added = out.read_text().splitlines()
    assert (kept, json.loads(added)["caption"], len(mock.requests)) == ([first[0], *first[2:]], CAPTION, 3)
    mock.list_as_mine('prompt = "Briefly."')
    assert "other settings for mine" in noc(*command, "--system", "mine")[2]
    assert len(mock.requests) == 5


def test_on_a_ray_worker_a_failure_is_a_line_and_no_fault(mock, noc, folder):
    worker = RayWorker(setup := Setup(None, "cpu", True, 0.25, 8), None)
    worker._runner, mock.replies = LocalRunner(setup), [error(400)]
    rows = worker({"job": [json.dumps(Job(name, str(folder / name), ("mine",))) for name in ("a.png", "b.png")]})
    assert (rows["failed"], rows["fault"]) == ([True, False], ["", ""])
    assert json.loads(rows["lines"][0]) == {"image": "a.png", "system": "mine", "error": REFUSED}


def test_evaluate_scores_the_pictures_that_got_a_caption_and_says_so(mock, noc, folder):
    (folder / "objects.csv").write_text("image,object\na.png,dog\nb.png,cat\n")
    mock.replies = [error(400)]
    command = ["evaluate", folder / "objects.csv", "--system", "mine", "--json", "--output", folder / "results.json"]
    status, output, errors = noc(*command)
    assert (status, json.loads(output)["pictures"]) == (1, 1)
    assert f"a.png: {REFUSED}" in errors
    assert json.loads((folder / "results.json").read_text()) == [{"image_id": "b.png", "caption": CAPTION}]


def test_the_api_offers_the_listed_systems_and_no_other(mock, captioner, folder):
    with closing(CaptionQueue(lambda job: job(captioner), places=1)) as queue:
        client, photo = client_of(queue), {"image": ("a.png", (folder / "a.png").read_bytes())}
        listed = client.get("/api/systems").json()["systems"]
        assert [system["name"] for system in listed if system["sends_photos"]] == ["mine"]
        assert mock.url not in json.dumps(listed)
        for name in ("hf:owner/model", mock.url):
            refusal = client.post("/api/describe", params={"system": ["mine", name]}, files=photo)
            assert (refusal.status_code, "hf:OWNER" in refusal.text) == (400, False)
        assert client.post("/api/describe?system=mine", content=b"no picture").status_code == 400
        assert client.post("/api/describe?system=lrcn", files=photo).status_code == 200
        assert mock.requests == []
        mock.replies = [error(400)]
        failed, worked = (client.post("/api/describe?system=mine&system=lrcn", files=photo).json() for _ in range(2))
    assert failed["records"] == [{"image": "a.png", "system": "mine", "error": REFUSED}, worked["records"][1]]
    assert worked["records"][0]["caption"] == CAPTION


def test_a_slow_system_holds_no_place_and_its_full_queue_turns_away_only_its_own_photos(mock, folder):
    engine = SlowCaptioner()

    def ask(*systems):
        return run_async(queue.records(CaptionJob(folder / "a.png", systems, 0.25)))

    mock.list_as_mine(f"concurrency = {PLACES}")
    mock.open.clear()
    with closing(CaptionQueue(lambda job: job(engine), places=2)) as queue, ThreadPoolExecutor(PLACES) as threads:
        waiting = []
        while len(waiting) < PLACES:
            waiting.append(threads.submit(ask, "mine"))
            eventually(lambda: len(mock.requests) == len(waiting))
        ours, theirs = ask("noc", "mine")
        assert (ours.caption, "busy" in theirs.error) == ("8 wide at 0.25", True)
        assert not any(future.done() for future in waiting)
        mock.open.set()
        assert {future.result()[0].caption for future in waiting} == {CAPTION}

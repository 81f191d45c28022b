"""The server as a Hugging Face Space runs it, and the files that describe it to that service and to Docker."""

import os
import re
import sys
import tomllib
from contextlib import closing
from unittest import mock

import httpx
import pytest
from gradio.utils import get_space
from huggingface_hub import SpaceCard
from playwright.sync_api import expect

from human_eval.storage import open_database
from human_eval.web.space import is_ephemeral
from noc.web.queue import CaptionQueue
from noc.web.space import adopt_space_settings
from tests.e2e.servers import ROOT, noc_app
from tests.human_eval.support import jpeg, make_study
from tests.noc.web.support import SlowCaptioner, serving

SPACE = {"SYSTEM": "spaces", "SPACE_ID": "you/noc", "SPACE_HOST": "you-noc.hf.space,example.org", "CPU_CORES": "3"}
SANDBOX = "allow-forms allow-modals allow-popups allow-same-origin allow-scripts allow-downloads"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has all of 127.0.0.0/8")
def test_a_space_tells_visitors_apart_behind_its_proxy_and_warns_of_its_disk(tmp_path, noc_home):
    def join(forwarded):
        return proxy.post(f"/api/rate/{study.key}/join", json={}, headers={"X-Forwarded-For": forwarded}).status_code

    with closing(open_database(url=(url := f"sqlite:///{tmp_path}/studies.db"))) as database:
        study = make_study(database, tmp_path)
    settings = {"NOC_DATABASE_URL": url, "NOC_ADMIN_TOKEN": "secret", "NOC_JOIN_LIMIT": "1/hour"}
    with (
        noc_app(noc_home, "--no-demo", **SPACE, **settings) as (_, address),
        httpx.Client(  # Neither address is the one that the server uses and trusts elsewhere.
            base_url=httpx.URL(address).copy_with(host="127.0.0.2"),
            transport=httpx.HTTPTransport(local_address="127.0.0.3"),
            headers={"X-Forwarded-Proto": "https"},
            timeout=60,
        ) as proxy,
    ):
        # The last is the first visitor again, who put another address in front of their own.
        hops = ["192.0.2.1, 10.16.0.1", "192.0.2.2, 10.16.0.1", "192.0.2.3, 192.0.2.1, 10.16.0.1"]
        assert [join(forwarded) == 429 for forwarded in hops] == [False, False, True]
        assert "Secure" in proxy.post("/admin/login", data={"token": "secret"}).headers["Set-Cookie"]
        page = proxy.get(f"/admin/studies/{study.id}", headers={"Authorization": "Bearer secret"}).text
        assert f"https://you-noc.hf.space/rate/{study.key}" in page
        assert "This Space loses every study" in page
        assert 'id="ephemeral">' in proxy.get(f"/rate/{study.key}").text
    assert "This Space loses its studies" in (noc_home / "log").read_text()


def test_only_a_space_changes_settings_and_never_the_operator_s():
    with mock.patch.dict(os.environ, {"CPU_CORES": "3"}, clear=True):
        adopt_space_settings()
        assert dict(os.environ) == {"CPU_CORES": "3"}
        os.environ.update(SPACE, NOC_PUBLIC_URL="https://example.org")
        assert get_space()
        adopt_space_settings()
        assert not get_space()  # So the page loads nothing from another host.
        assert (os.environ["NOC_PUBLIC_URL"], os.environ["OMP_NUM_THREADS"]) == ("https://example.org", "3")


@pytest.mark.parametrize(
    ("space", "database", "mounted", "lost"),
    [
        ("", "", "", False),
        ("you/noc", "", "studies", True),
        ("you/noc", "postgresql:///noc", "", True),
        ("you/noc", "postgresql:///noc", "studies", False),
    ],
)
def test_studies_on_a_space_last_only_with_a_database_and_a_volume(monkeypatch, space, database, mounted, lost):
    monkeypatch.setenv("SPACE_ID", space)
    monkeypatch.setenv("NOC_DATABASE_URL", database)
    monkeypatch.setattr(os.path, "ismount", lambda path: path.name == mounted)
    assert is_ephemeral() == lost


def test_the_demo_captions_in_a_space_s_frame_and_does_not_outgrow_it(browser, tmp_path):
    """The service makes the frame as tall as the page, so the page's height may not follow the frame's."""
    with (
        serving(CaptionQueue(lambda job: job(SlowCaptioner())), tmp_path / "uploads") as address,
        closing(browser.new_context()) as context,
    ):
        context.set_default_timeout(180_000)
        page = context.new_page()
        page.goto(f"{address.replace('127.0.0.1', 'localhost')}/api/systems")  # Another site, to a browser.
        page.set_content(f'<iframe src="{address}" sandbox="{SANDBOX}" width="390" height="3000"></iframe>')
        frame = page.frames[1]
        frame.wait_for_function("window.visit")
        frame.set_input_files("#photo input", {"name": "mine.jpg", "mimeType": "image/jpeg", "buffer": jpeg(1)})
        expect(frame.locator(".caption")).to_contain_text(["64 wide"] * 2)
        assert frame.evaluate("document.querySelector('#page').offsetHeight") < 3000


def test_the_card_and_the_image_fit_the_checkout():
    card, dockerfile = SpaceCard.load(ROOT / "space/README.md").data, (ROOT / "Dockerfile").read_text()
    assert f"\nEXPOSE {card.app_port}\n" in dockerfile
    assert f"\nFROM python:{card.python_version}-" in dockerfile
    assert re.search(rf"^gradio=={card.sdk_version}\b", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    assert (ROOT / re.search(r"photo=(\S+)", dockerfile)[1]).is_file()

    admitted = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {
        *settings["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"],
        *settings["project"]["license-files"],
        settings["project"]["readme"],
        *re.search(r"^COPY \S+ (.+) \./$", dockerfile, re.MULTILINE)[1].split(),
    }
    assert needed - {path.name for pattern in admitted for path in ROOT.glob(pattern)} == set()

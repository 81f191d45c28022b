"""The download and the cache, against a small model on a loopback server."""

import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import get_hf_file_metadata
from safetensors.numpy import load_file, save, save_file

from noc.backbones import hub
from noc.backbones.cache import cached
from noc.backbones.digests import tensors_digest
from noc.errors import NocError
from noc.files.fingerprint import fingerprint

TENSORS = {
    "logit_scale": np.ones(1, np.float32),
    "text_model.a": np.arange(9000, dtype=np.float32),
    "vision_model.a": np.arange(1000, dtype=np.float32) / 3,
    "vision_model.b": np.arange(2000, dtype=np.float32).reshape(2, -1),
}
WHOLE = save(TENSORS)
WRONG = save({name: tensor + 1 for name, tensor in TENSORS.items()})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        status, body = (206, server.data[first : last + 1]) if server.ranges else (200, server.data)
        if server.sent >= server.allowance:
            status, body = 403, b""
        server.sent += len(body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NOC_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("NOC_BACKBONE", raising=False)


@pytest.fixture
def server(monkeypatch, tmp_path):
    (whole := tmp_path / "model.safetensors").write_bytes(WHOLE)
    monkeypatch.setattr(hub, "TOWER_DIGESTS", {name: tensors_digest(whole, name) for name in hub.TOWER_DIGESTS})
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.sent, server.allowance, server.ranges, server.data = 0, float("inf"), True, WHOLE
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(hub, "_url", lambda: f"http://127.0.0.1:{server.server_port}/model.safetensors")
        monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
        monkeypatch.setattr(hub, "CHUNK", 2000)
        yield server
        server.shutdown()


def assert_holds(path, tower):
    np.testing.assert_equal(load_file(path), {name: row for name, row in TENSORS.items() if name.startswith(tower)})


@pytest.mark.parametrize(("tower", "size"), [("vision", 12_000), ("text", 36_000)])
def test_only_the_tower_that_is_needed_is_downloaded_and_only_once(server, tower, size):
    for _ in range(2):
        assert_holds(hub.tower_file(tower), tower)
    assert size < server.sent < size + 500


def test_a_failed_download_says_what_to_do_and_goes_on_where_it_stopped(server):
    server.allowance = 6000
    with pytest.raises(NocError, match=r"run the command again.*NOC_BACKBONE"):
        hub.tower_file("vision")
    server.allowance = float("inf")
    assert_holds(hub.tower_file("vision"), "vision")
    assert server.sent < 13_000


def test_a_damaged_copy_is_made_again(server):
    path = hub.tower_file("vision")
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    assert_holds(hub.tower_file("vision"), "vision")


@pytest.mark.parametrize("tower", ["vision", "text"])
def test_wrong_bytes_of_the_right_length_are_refused_and_not_kept(server, tmp_path, tower):
    server.data = WRONG
    with pytest.raises(NocError, match="SHA-256"):
        hub.tower_file(tower)
    assert [path.suffix for path in (tmp_path / "cache").glob("*/*") if path.stat().st_size] == []
    server.data = WHOLE
    assert_holds(hub.tower_file(tower), tower)


def test_a_wrong_copy_is_not_trusted_for_its_own_checksum(server):
    cached(f"{hub.REVISION_FINGERPRINT}/vision.safetensors", lambda draft: draft.write_bytes(WRONG))
    assert_holds(hub.tower_file("vision"), "vision")


@pytest.mark.parametrize("name", hub.FILES)
def test_a_wrong_file_from_the_hubs_client_is_deleted(server, tmp_path, monkeypatch, name):
    server.ranges = False
    (blob := tmp_path / "blob").write_bytes(WRONG)
    (link := tmp_path / "link").symlink_to(blob)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: str(link))
    with pytest.raises(NocError, match="SHA-256"):
        hub.tower_file("vision") if name == hub.WEIGHTS else hub.backbone_file(name)
    assert not blob.exists()
    assert not link.is_symlink()


def test_a_download_that_fills_the_disk_names_the_file_and_goes_on_later(server, small_disk):
    with small_disk(5000), pytest.raises(NocError, match=r"cannot write .*vision\.safetensors.*NOC_CACHE"):
        hub.tower_file("vision")
    assert_holds(hub.tower_file("vision"), "vision")


def test_a_named_folder_must_hold_the_same_tensors_in_any_layout(server, tmp_path, monkeypatch):
    monkeypatch.setenv("NOC_BACKBONE", str(tmp_path))
    for name in hub.FILES:
        (tmp_path / name).write_bytes(WRONG)
    with pytest.raises(NocError, match=r"SHA-256.*NOC_BACKBONE"):
        hub.tower_file("vision")
    assert (tmp_path / hub.WEIGHTS).read_bytes() == WRONG
    save_file(TENSORS | {"an_extra": np.ones(3)}, tmp_path / hub.WEIGHTS, {"saved": "again"})
    assert hub.tower_file("vision") == tmp_path / hub.WEIGHTS


def test_a_server_without_ranges_gives_the_whole_file(server, tmp_path, monkeypatch):
    server.ranges = False
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name, revision: str(tmp_path / name))
    assert hub.tower_file("vision") == tmp_path / "model.safetensors"


def test_a_whole_copy_in_the_hubs_cache_is_used_without_the_network(server, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda _, name, revision: str(tmp_path / name))
    assert (hub.tower_file("text"), server.sent) == (tmp_path / "model.safetensors", 0)


def test_a_named_folder_is_used_or_says_what_it_lacks(server, tmp_path, monkeypatch):
    (tmp_path / hub.WEIGHTS).rename(tmp_path / "config.json")
    monkeypatch.setenv("NOC_BACKBONE", str(tmp_path))
    with pytest.raises(NocError, match=r"lacks model\.safetensors"):
        hub.tower_file("vision")
    for name in hub.FILES:
        (tmp_path / name).write_bytes(WHOLE)
    assert (hub.tower_file("vision").parent, hub.backbone_file("config.json").parent, server.sent) == (
        tmp_path,
        tmp_path,
        0,
    )
    assert hub.backbone_fingerprint() == fingerprint([tmp_path / "model.safetensors"])


class RemoteWeights(io.BytesIO):
    """As much of a path and a file as `fingerprint` uses."""

    def stat(self):
        return SimpleNamespace(st_size=get_hf_file_metadata(hub._url()).size)

    def open(self, _):
        self.size = self.stat().st_size
        return self

    def read(self, length):
        return hub._read(self.tell(), min(self.tell() + length, self.size))


def test_galleries_made_from_the_whole_file_keep_their_fingerprint():
    assert hub.backbone_fingerprint() == fingerprint([hub._local(hub.WEIGHTS) or RemoteWeights()])


def test_callers_who_come_together_make_a_file_once():
    made = []

    def make(draft):
        made.append(draft)
        time.sleep(0.1)
        draft.write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cached("a/b", make).read_text(), range(4))) == {"whole"}
    assert len(made) == 1


def test_a_cache_that_cannot_be_written_names_the_setting(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(NocError, match="NOC_CACHE"):
        cached("a/b", lambda draft: draft.touch())

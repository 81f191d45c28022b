import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

from noc.errors import NocError
from noc.vision import backbone


def hub(cached, online):
    def snapshot_download(_, allow_patterns, local_files_only=False):
        if not local_files_only:
            return online()
        if cached is None:
            raise LocalEntryNotFoundError("not cached")
        return cached

    return snapshot_download


def offline():
    raise OSError("no route to host")


@pytest.fixture(autouse=True)
def no_named_folder(monkeypatch):
    monkeypatch.delenv("NOC_BACKBONE", raising=False)


def test_a_whole_copy_is_used_without_the_network(tmp_path, monkeypatch):
    for name in backbone.FILES:
        (tmp_path / name).touch()
    monkeypatch.setattr(backbone, "snapshot_download", hub(tmp_path, offline))
    assert backbone.backbone_folder() == tmp_path


@pytest.mark.parametrize("partly_cached", [False, True])
def test_a_failed_download_says_what_to_do(tmp_path, monkeypatch, partly_cached):
    fake = hub(tmp_path, lambda: tmp_path) if partly_cached else hub(None, offline)
    monkeypatch.setattr(backbone, "snapshot_download", fake)
    with pytest.raises(NocError, match=r"run the command again.*NOC_BACKBONE"):
        backbone.backbone_folder()


def test_a_named_folder_says_what_it_lacks(tmp_path, monkeypatch):
    (tmp_path / "config.json").touch()
    monkeypatch.setenv("NOC_BACKBONE", str(tmp_path))
    with pytest.raises(NocError, match=r"lacks model\.safetensors"):
        backbone.backbone_folder()

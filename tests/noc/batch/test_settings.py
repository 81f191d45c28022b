"""A run resumes only with the settings that it began with."""

import json
import shutil

import pytest

from noc import Captioner, Record
from noc.config import SHIPPED
from noc.decoding.options import DecodingOptions


@pytest.fixture
def caption(noc, photos, tmp_path, monkeypatch):
    """Run the command on one photo and one file, with a fixed record in place of decoding; give what it says."""

    def records(captioner, image, *_, **__):
        fields = {"caption": "A cat.", "confidence": 1, "backed_off": False, "tags": [], "entities": []}
        return [Record(image=image, system="noc", model=f"noc-{captioner.version}", novel_words=[], **fields)]

    monkeypatch.setattr(Captioner, "records", records)
    monkeypatch.setattr(Captioner, "load", lambda _: None)
    monkeypatch.setattr(Captioner, "features", lambda _, pictures: [None] * len(pictures))
    command = ["caption", photos["chelsea"], "--system", "noc", "--output", tmp_path / "out.jsonl"]
    return lambda *options: noc(*command, *options)[2]


def test_another_precision_or_beam_width_starts_anew(caption, captioner, monkeypatch):
    caption()
    monkeypatch.setattr("noc.batch.settings.DecodingOptions", lambda: DecodingOptions(noc_beam_width=2))
    assert "made with other decoding settings." in caption()
    monkeypatch.setattr(captioner.weights.backbone, "precision", "fp32")
    assert "made with other precision." in caption()


def test_another_vocabulary_starts_anew(caption, tmp_path):
    weights = shutil.copytree(SHIPPED, tmp_path / "weights")
    caption("--weights", weights)
    vocabulary = json.loads((weights / "vocabulary.json").read_text())
    (weights / "vocabulary.json").write_text(json.dumps(vocabulary | {"withheld": ["cat"]}))
    assert "made with other vocabulary." in caption("--weights", weights)


def test_an_older_journal_is_resumed_and_a_newer_one_refused(caption, tmp_path):
    caption()
    journal = tmp_path / ".out.jsonl.resume" / "journal.json"
    journal.write_text(json.dumps({key: json.loads(journal.read_text())[key] for key in ("settings", "photos")}))
    assert "already holds 1 of the 1" in caption()
    journal.write_text(json.dumps({"format": 2}))
    assert "from a newer release" in caption()

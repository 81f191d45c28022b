"""The shipped weights on real photos, through the commands."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from PIL import Image

from noc.images import load_image
from noc.records import SYSTEMS
from noc.vision.features import read_features


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_folder_gives_a_record_for_each_photo_and_system_and_goes_on_past_bad_files(noc, photos, tmp_path):
    folder = tmp_path / "my trip"
    (folder / "día 1").mkdir(parents=True)
    shutil.copy(photos["chelsea"], folder / "día 1" / "le chat.PNG")
    shutil.copy(photos["motorcycle_left"], folder / "z.png")
    (folder / "broken.jpg").write_bytes(photos["china"].read_bytes()[:5000])
    (folder / "._z.png").write_bytes(b"macOS")
    (folder / "notes.txt").write_text("no picture")
    status, output, errors = noc("caption", folder, "--output", tmp_path / "out.jsonl")
    broken, *records = lines((tmp_path / "out.jsonl").read_text())
    assert (status, output) == (1, "")
    assert "1 of 3 files" in errors
    assert set(broken) == {"image", "error"}
    assert "truncated" in broken["error"]
    assert [record["system"] for record in records] == ["noc", "compositional"] * 2
    assert records[0]["image"] == str(folder / "día 1" / "le chat.PNG")
    for record, subject in zip(records, ["cat", "cat", "motorcycle", "motorcycle"], strict=True):
        assert subject in record["caption"]
        assert record["confidence"] > 0.25
        scores = [tag["score"] for tag in record["tags"]]
        assert scores == sorted(scores, reverse=True)


def test_a_novel_object_is_named_with_its_meaning(engine, photos):
    for record in engine.records("", load_image(photos["flower"])):
        assert "dahlia" in record.caption
        assert record.novel_words in (["dahlia"], ["dahlias"])
        tag = next(tag for tag in record.tags if tag.name == "dahlia")
        assert tag.novel
        assert "flower" in tag.meaning


def test_only_the_full_pipeline_words_a_landmark_and_only_confident_systems_back_off(engine, photos):
    picture = load_image(photos["china"])
    sure = {record.system: record for record in engine.records("", picture, SYSTEMS, threshold=0)}
    unsure = {record.system: record for record in engine.records("", picture, SYSTEMS, threshold=1)}
    assert [system for system in SYSTEMS if "the summer palace" in sure[system].caption.lower()] == ["compositional"]
    assert [(entity.name, entity.place) for entity in sure["compositional"].entities] == [
        ("Summer Palace", "Beijing, China")
    ]
    assert [system for system in SYSTEMS if unsure[system].backed_off] == ["compositional", "compositional-confidence"]
    assert unsure["compositional"].caption == "A picture of the Summer Palace."
    assert unsure["compositional"].generated_caption == sure["compositional"].caption
    assert unsure["compositional-confidence"].caption.startswith("This image is about ")


def test_a_turned_photo_gets_the_same_records_as_the_upright_one(engine, photos, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.open(photos["coffee"]).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    assert engine.records("", load_image(tmp_path / "turned.png")) == engine.records("", load_image(photos["coffee"]))


def test_score_keeps_order_and_fields_and_agrees_with_caption(noc, photos, tmp_path):
    shutil.copy(photos["chelsea"], tmp_path / "cat.png")
    (own,) = lines(noc("caption", tmp_path / "cat.png", "--system", "noc")[1])
    pairs = [
        {"image": "cat.png", "caption": "A man riding a surfboard on a wave.", "id": 7},
        {"image": "gone.png", "caption": "A cat."},
        {"image": "cat.png", "caption": own["caption"]},
        {"image": "cat.png", "caption": "猫 🐈"},
        {"image": "cat.png", "caption": ""},
    ]
    (tmp_path / "pairs.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, pairs)))
    status, output, _ = noc("score", tmp_path / "pairs.jsonl")
    wrong, gone, right, foreign, empty = scored = lines(output)
    assert status == 1
    assert [{key: row[key] for key in pair} for row, pair in zip(scored, pairs, strict=True)] == pairs
    assert max(wrong["confidence"], foreign["confidence"], empty["confidence"]) < 0.25
    assert right["confidence"] == own["confidence"]
    assert "cannot be opened" in gone["error"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["caption", "x.jpg", "--system", "blip"], "no system named 'blip'"),
        (["caption", "x.jpg", "--output", "y.JPG"], "a picture's name"),
        (["caption", "."], "there is no picture in"),
        (["caption", "x.jpg", "--weights", "."], "vocabulary.json is missing"),
        (["score", "bad.jsonl"], "bad.jsonl, line 2"),
        (["score", "absent.jsonl"], "No such file"),
    ],
)
def test_bad_arguments_name_their_cause(noc, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.jsonl").write_text('{"image": "a", "caption": "b"}\n{"image": "a"}\n')
    status, _, errors = noc(*arguments)
    assert status == 1
    assert cause in errors


def test_features_are_the_serving_ones_and_a_second_run_adds_only_what_is_new(
    noc, engine, photos, tmp_path, monkeypatch
):
    encoded = []

    def encode(pictures):
        encoded.append(len(pictures))
        return engine.encoders.images(pictures)

    monkeypatch.setattr("noc.training.extract.ImageEncoder", lambda _: encode)
    for name in ("coffee", "chelsea"):
        shutil.copy(photos[name], tmp_path)
        assert noc("features", tmp_path, "--output", tmp_path / "f.npz")[0] == 0
    features = read_features([tmp_path / "f.npz"])
    assert (sorted(features), encoded) == (["chelsea.png", "coffee.png"], [1, 1])
    served = engine.encoders.images([load_image(photos["coffee"])])[0]
    torch.testing.assert_close(features["coffee.png"], served, atol=1e-3, rtol=0)


def test_help_and_the_package_load_no_torch():
    code = "import sys, noc, noc.cli, app, human_eval.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

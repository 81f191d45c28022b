"""The shipped weights on real photos, through the commands."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from PIL import Image, ImageDraw

from noc.backbones.features import read_features
from noc.files.images import load_image
from noc.perception.image_types import IMAGE_TYPES, ImageTypeEstimate
from noc.startup import meanwhile
from noc.systems.registry import SYSTEMS
from noc.systems.verified.evidence import EvidenceReader
from noc.text import tokenize

BASELINES = ("dcc", "lrcn", "fang")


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


def test_an_object_is_named_with_its_meaning(captioner, photos):
    for record in captioner.records("", load_image(photos["flower"])):
        assert "dahlia" in record.caption
        tag = next(tag for tag in record.tags if tag.name == "dahlia")
        assert (record.novel_words, tag.novel) == ([], False)
        assert "flower" in tag.meaning


def test_an_object_that_no_paired_caption_holds_is_named_and_marked(captioner, photos, monkeypatch):
    """The object detector is made to take the dahlia for an everlasting."""
    objects = captioner.weights.perception.zero_shot.objects
    favoured = torch.tensor([category.name == "everlasting" for category in objects.categories])
    monkeypatch.setattr(objects, "offsets", objects.offsets + 0.08 * favoured)
    for record in captioner.records("", load_image(photos["flower"]), threshold=0):
        assert record.novel_words in (["everlasting"], ["everlastings"]), record.caption
        assert next(tag for tag in record.tags if tag.name == "everlasting").novel


def test_a_sure_landmark_is_named_in_a_sentence_and_not_backed_off_from(captioner, photos):
    (record,) = captioner.describe(photos["china"], ["compositional"])
    assert ("Summer Palace" in record.caption, record.backed_off) == (True, False)


def test_only_the_full_pipeline_words_a_landmark_and_only_confident_systems_back_off(captioner, photos):
    picture = load_image(photos["china"])
    sure = {record.system: record for record in captioner.records("", picture, SYSTEMS, threshold=0)}
    unsure = {record.system: record for record in captioner.records("", picture, SYSTEMS, threshold=1)}
    assert [system for system in SYSTEMS if "the summer palace" in sure[system].caption.lower()] == ["compositional"]
    assert [(entity.name, entity.place) for entity in sure["compositional"].entities] == [
        ("Summer Palace", "Beijing, China")
    ]
    assert [system for system in SYSTEMS if unsure[system].backed_off] == ["compositional", "compositional-confidence"]
    assert unsure["compositional"].caption == "A picture of the Summer Palace."
    assert unsure["compositional"].generated_caption == sure["compositional"].caption
    assert unsure["compositional-confidence"].caption.startswith("This image is about ")


def test_each_baseline_describes_a_cat_in_its_own_way(captioner, photos):
    dcc, lrcn, fang = records = captioner.records("", load_image(photos["chelsea"]), BASELINES, threshold=1)
    assert all("cat" in record.caption and not record.backed_off and not record.entities for record in records)
    assert len({record.caption for record in records}) == 3
    assert ("cat" in [tag.name for tag in dcc.tags], lrcn.tags, fang.tags[0].name) == (True, [], "cat")


def test_only_the_baseline_with_transfer_names_a_novel_object_and_it_forgets_it_afterwards(captioner, photos):
    before = captioner.records("", load_image(photos["coffee"]), ["dcc"])
    dcc, lrcn, fang = captioner.records("", load_image(photos["flower"]), BASELINES)
    assert ["dahlia" in record.caption for record in (dcc, lrcn, fang)] == [True, False, False]
    assert "dahlia" in dcc.novel_words
    assert captioner.records("", load_image(photos["coffee"]), ["dcc"]) == before


def test_alternatives_are_other_captions_with_their_own_confidence(captioner, photos):
    picture = load_image(photos["motorcycle_left"])
    (plain,), (record,) = (captioner.records("", picture, ["compositional"], alternatives=n) for n in (0, 2))
    others = [other.caption for other in record.alternatives]
    assert (plain.alternatives, plain.caption, len({record.caption, *others})) == (None, record.caption, 3)
    assert [other.confidence for other in record.alternatives] == captioner.confidences(picture, others)


def bar_chart():
    picture = Image.new("RGB", (400, 300), "white")
    draw = ImageDraw.Draw(picture)
    draw.line([(40, 20), (40, 260), (380, 260)], "black", 2)
    for place, height in enumerate((60, 140, 100, 210, 170)):
        draw.rectangle([60 + 64 * place, 260 - height, 104 + 64 * place, 259], "steelblue")
        draw.text((66 + 64 * place, 268), str(2020 + place), "black")
        draw.text((14, 250 - 50 * place), str(10 * place), "black")
    return picture


def page():
    picture = Image.new("RGB", (420, 594), "white")
    line = "The committee met on Tuesday and agreed the budget for the coming year."
    ImageDraw.Draw(picture).text((40, 40), "\n".join(line[row % 7 :] for row in range(36)), "black")
    return picture


@pytest.mark.parametrize(
    ("make", "image_type"),
    [
        (lambda _: Image.new("RGB", (64, 48), "teal"), "a blank picture"),
        (lambda photos: load_image(photos["coffee"]).point(lambda value: value // 12), "a very dark picture"),
    ],
)
def test_what_is_no_ordinary_photo_gets_its_type_and_no_confident_hallucination(captioner, photos, make, image_type):
    picture = make(photos)
    noc, pipeline, *others = captioner.records("", picture, SYSTEMS)
    assert (noc.caption, pipeline.caption) == (f"{image_type.capitalize()}.", f"This looks like {image_type}.")
    assert pipeline.backed_off
    assert all(record.confidence < 0.25 for record in others)
    assert captioner.confidences(picture, [noc.caption]) == [noc.confidence]
    assert not captioner.records("", picture, ["compositional"], threshold=0)[0].backed_off


@pytest.mark.parametrize(("make", "words"), [(bar_chart, {"chart", "graph"}), (page, {"document", "page", "text"})])
def test_a_figure_is_called_what_it_is_and_a_caption_of_a_photo_is_doubted(captioner, make, words):
    for record in captioner.records("", make()):
        assert words & set(tokenize(record.caption))
    assert max(captioner.confidences(make(), ["A blue fence.", "A man on a white background."])) < 0.25


def test_a_product_on_a_white_background_is_art_only_if_the_detector_agrees(captioner, photos, monkeypatch):
    detectors, (cartoon,) = captioner.weights.perception.zero_shot, (t for t in IMAGE_TYPES if t.name == "a cartoon")
    monkeypatch.setattr(detectors, "_image_types", lambda _: ImageTypeEstimate(cartoon, 0.99))
    (features,) = captioner.features([load_image(photos["coffee"])])
    scene = captioner.weights.perception.scene(features)
    drawn = replace(scene, concept_logits=scene.concept_logits + 20 * captioner.weights.vocabulary.mask(["drawing"]))
    assert (scene.image_type.is_likely, detectors.add_to(drawn, []).image_type.is_likely) == (False, True)


def test_a_turned_photo_gets_the_same_records_as_the_upright_one(captioner, photos, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.open(photos["coffee"]).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    assert captioner.records("", load_image(tmp_path / "turned.png")) == captioner.records(
        "", load_image(photos["coffee"])
    )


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
    noc, captioner, photos, tmp_path, monkeypatch
):
    encoded, encode_images = [], captioner.weights.backbone.encode_images

    def encode(pictures):
        encoded.append(len(pictures))
        return encode_images(pictures)

    monkeypatch.setattr(captioner.weights.backbone, "encode_images", encode)
    for name in ("coffee", "chelsea"):
        shutil.copy(photos[name], tmp_path)
        assert noc("features", tmp_path, "--output", tmp_path / "f.npz")[0] == 0
    features = read_features([tmp_path / "f.npz"])
    assert (sorted(features), encoded) == (["chelsea.png", "coffee.png"], [1, 1])
    served = captioner.weights.backbone.encode_images([load_image(photos["coffee"])])[0]
    torch.testing.assert_close(features["coffee.png"], served, atol=1e-3, rtol=0)


def test_help_and_the_package_load_no_torch():
    code = "import sys, noc, noc.cli, app, human_eval.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_captions_evidence_is_the_same_alone_and_beside_its_longer_forms(captioner, photos):
    scene = captioner.weights.perception.scene(captioner.features([load_image(photos["chelsea"])])[0])
    captions = [text.split() for text in ("a cat", "a dog on a sofa", "a cat with green eyes", "a cat with", "a")]
    read = captioner.weights.shared(EvidenceReader)
    together = read(scene, captions)
    for row, words in enumerate(captions):
        torch.testing.assert_close(together.words[row, : len(words) + 1], read(scene, [words]).words[0], atol=0, rtol=0)


def test_two_writers_at_once_give_the_records_of_one_after_the_other(captioner, photos, monkeypatch):
    found, started = [], []
    monkeypatch.setattr("noc.captioner.meanwhile", lambda work: started.append(work) or meanwhile(work))
    for threads in (1, 2):
        monkeypatch.setattr("noc.captioner.threads", lambda threads=threads: threads)
        found.append([captioner.describe(photos[name], explain=True) for name in ("chelsea", "motorcycle_left")])
    assert (found[0], len(started)) == (found[1], 2)

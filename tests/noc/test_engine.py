import shutil

import pytest
import torch
from PIL import Image

from noc.checkpoint import SHIPPED
from noc.engine import Engine
from noc.errors import NocError
from noc.gallery.store import Entry, Gallery
from noc.images import load_image
from noc.vision.catalogue import Thing
from noc.vision.recent import RecentFeatures


def test_recent_features_are_bounded_and_never_mixed_up():
    batches = []

    def encode(pictures):
        batches.append([picture.getpixel((0, 0))[0] for picture in pictures])
        return torch.tensor(batches[-1])

    recent = RecentFeatures(encode, size=2)
    for reds in ([1, 2, 1], [1], [3], [1], [2], [4, 5, 6, 2]):
        assert [int(row) for row in recent([Image.new("RGB", (5, 5), (red, 0, 0)) for red in reds])] == reds
    assert batches == [[1, 2], [3], [2], [4, 5, 6]]


def test_another_threshold_does_not_run_the_backbone_again(engine, photos, monkeypatch):
    first = engine.records("", load_image(photos["chelsea"]), ["compositional"], threshold=0)
    monkeypatch.setattr(engine.encoders, "images", lambda _: pytest.fail("the backbone ran"))
    again = engine.records("", load_image(photos["chelsea"]), ["compositional"], threshold=1)
    assert again[0].generated_caption == first[0].caption


def test_the_fingerprint_covers_subfolders_and_the_signature_the_gallery(engine, tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "weights")
    assert Engine(folder).signature() == (plain := engine.signature())
    (folder / "baseline").mkdir()
    shutil.copy(folder / "confidence.safetensors", folder / "baseline")
    assert Engine(folder).fingerprint != engine.fingerprint
    Gallery().add(Entry(kind="object", name="mug", encoder=engine.encoders.backbone), [])
    assert engine.signature() != plain


def test_weights_for_a_convnet_use_it_and_leave_siglip_and_its_entries_alone(engine, photos, tmp_path, monkeypatch):
    """The shipped heads stand in for trained ones, so the stand-in network gives them vectors that they can read."""
    folder = shutil.copytree(SHIPPED, tmp_path / "weights")
    vocabulary = engine._models.vocabulary.model_copy(update={"backbone": "resnet50"})
    vocabulary.save(folder / "vocabulary.json")
    (features,) = engine.features([load_image(photos["chelsea"])])
    made = []
    monkeypatch.setattr("noc.engine.ConvEncoder", lambda *given: made.append(given) or (lambda _: features[None]))
    for name in ("ImageEncoder", "TextEncoder", "backbone_fingerprint"):
        monkeypatch.setattr(f"noc.gallery.enrol.{name}", lambda *_: pytest.fail("SigLIP was loaded"))
    Gallery().add(Entry(kind="object", name="mug", encoder="older"), [])
    other = Engine(folder)
    assert "cat" in other.records("", Image.new("RGB", (8, 8)), ["compositional-basic"])[0].caption
    assert made == [("resnet50", "cpu")]
    with pytest.raises(NocError, match="cannot be taught"):
        other.lesson("mug", "", [])


def test_a_things_meaning_is_its_wordnet_gloss():
    assert "brilliantly colored" in Thing("n01843383-2", "toucan", "toucans", "", "animal", "a").meaning
    assert Thing("n0", "none", "nones", "", "other", "a").meaning == ""

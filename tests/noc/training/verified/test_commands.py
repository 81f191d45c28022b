"""`noc train captioners`, `verifier` and `quality` in a made-up world, with a stand-in for the backbone.

Zebras are in no paired caption, and okapis in no caption at all.
"""

import random
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
import torch
from torch.nn.functional import normalize
from typer.testing import CliRunner

from noc.backbones.base import Backbone, ZeroShotThresholds
from noc.backbones.features import write_features
from noc.backbones.registry import BACKBONES, BackboneEntry
from noc.captioner import Captioner
from noc.cli.program import app
from noc.errors import NocError
from noc.perception.categories import Category, write_categories
from noc.perception.checkpointed import save_checkpoint
from noc.perception.entities.knowledge import Landmark
from noc.perception.image_types import IMAGE_TYPES
from noc.perception.vocabulary import SPECIAL, Vocabulary
from noc.systems.compositional.composer import Composer
from noc.systems.novel.proposer import NocProposer
from noc.systems.registry import DEFAULT_SYSTEMS
from noc.systems.verified.offer import Offer
from noc.text import tokenize
from noc.training.job import TrainingFiles
from noc.training.loop import TrainingRun
from noc.training.prompts import PromptEncoder
from noc.training.recipe import load_recipe
from noc.training.verified import grader, proposers, quality
from noc.training.verified.folder import read_data
from noc.training.zero_shot import save_landmarks
from tests.noc.training.world import ANIMALS, PLACES, write_captions

SEEN = [*ANIMALS, "okapi", "man", *PLACES, "tower"]
WORDS = [*SEEN, "a", "on", "standing", "resting"]
BACKBONE = "vgg16"
RECIPE = """
detector = {epochs = 40, learning_rate = 0.1, word_decay = 0.01}
[proposer]
min_count = 2
dimensions = 16
hidden = 24
epochs = 24
batch = 32
learning_rate = 0.02
"""
CAPTIONERS = (
    f"captioners --backbone {BACKBONE} --features f.npz --vectors glove.txt --work work --validation plain/train.json "
    "--paired plain/train.json --image-only labels/train.json --text-only text/train.json"
)
VERIFIER, QUALITY = (f"{command} --features f.npz --work work" for command in ("verifier", "quality"))


def embed(*words):
    return normalize(torch.tensor([word in words for word in WORDS] + [0.1]), dim=0)


class BagOfWords(Backbone):
    thresholds = ZeroShotThresholds(20, 0.4, 0.5, 0.5, 0.8, 0.5, 0.5, 0, 0.5, 10)

    def encode_images(self, pictures):
        raise NotImplementedError

    def encode_texts(self, texts):
        return torch.stack([embed(*set(tokenize(text)) - {"a"}) for text in texts])


def write_inputs(folder):
    torch.manual_seed(0)
    rng, features = random.Random(0), {}
    sources = {"plain": ([*ANIMALS[:-1], "man"], 120), "labels": (ANIMALS, 40), "text": (ANIMALS, 60)}
    for source, (subjects, count) in sources.items():
        groups, verb = {}, "resting" if source == "text" else "standing"
        for row in range(count):
            subject, place = rng.choice(subjects), rng.choice(PLACES)
            groups[f"{source}{row}"] = [f"a {subject} on a {place}".split(), f"a {subject} {verb} on a {place}".split()]
            features[f"{source}{row}"] = embed(subject, place) + 0.03 * torch.randn(len(WORDS) + 1)
        (folder / source).mkdir()
        write_captions(folder / source / "train.json", groups)
    grades, pairs = ["image,caption,answer,wrong"], ["image,preferred,other"]
    misses, ratings = ["image,true,false"], ["image,caption,rating_1,rating_2,rating_3,split"]
    for subject, place in product([*ANIMALS, "man"], PLACES):
        features[name := f"{subject}-{place}"] = embed(subject, place)
        other, elsewhere = rng.choice(sorted({*ANIMALS} - {subject})), rng.choice(sorted({*PLACES} - {place}))
        for verb in ("", "standing "):
            grades.append(f"{name},A {subject} {verb}on a {place}.,excellent,")
            grades.append(f"{name},A {other} {verb}on a {place}.,embarrassing,{other}")
            grades.append(f"{name},A {subject} {verb}on a {elsewhere}.,bad,{elsewhere}")
        grades += [f"{name},A {subject}.,good,", f"{name},A {place}.,bad,", f"{name},A {subject} on a.,bad,a"]
        pairs.append(f"{name},A {subject}.,A {other}.")
        misses.append(f"{name},A {subject} on a {place}.,A {subject} on a {elsewhere}.")
        ratings += [f"{name},A {other}.,1,1,2,fit", "absent.jpg,A dog.,4,4,4,test"]
    write_features(folder / "f.npz", list(features), torch.stack(list(features.values())), BACKBONE)
    vectors = [" ".join([word, *map(str, torch.randn(16).tolist())]) for word in WORDS]
    tables = {"grades.csv": grades, "pairs.csv": pairs, "misses.csv": misses, "expert.csv": ratings}
    for name, lines in (tables | {"glove.txt": vectors, "tiny.toml": [RECIPE]}).items():
        (folder / name).write_text("\n".join(lines))


def write_zero_shot(folder):
    names = [*ANIMALS, "okapi"]
    write_categories(folder / "objects.csv", [Category(n, n, f"{n}s", "", "animal", "a", True) for n in names])
    objects = {"vectors": torch.stack([embed(name) for name in names]), "offsets": torch.zeros(len(names))}
    save_checkpoint(folder / "objects.safetensors", objects, {})
    never = {"vectors": embed()[None], "offsets": -torch.ones(1)}
    save_checkpoint(folder / "media.safetensors", never, {"kinds": [IMAGE_TYPES[0].name]})
    tower, encode = Landmark("t", "the Tall Tower", (), "tower", ""), PromptEncoder(Path("work"), backbone=BACKBONE)
    save_landmarks(folder, [tower], encode, embed()[None])


def train(command):
    result = CliRunner().invoke(app, ["train", *command.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module", autouse=True)
def world(tmp_path_factory):
    """The command line lists the backbones as it is imported, so the stand-in takes a listed one's name."""
    folder = tmp_path_factory.mktemp("world")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(BACKBONES, BACKBONE, BackboneEntry("Bag of words", len(WORDS) + 1, f"{__name__}:BagOfWords"))
        patch.setattr(grader, "GRADER", grader.GraderSettings(epochs=40, batch=64))
        patch.setattr(quality, "QUALITY", quality.QualitySettings(members=2, steps=60, graded=48, pairs=4))
        patch.chdir(folder)
        write_inputs(folder)
        (folder / "weights").mkdir()
        write_zero_shot(folder / "weights")
        train(f"{CAPTIONERS} --recipe tiny.toml --out weights")
        train(f"{VERIFIER} --weights weights --grades grades.csv --pairs pairs.csv")
        train(f"{QUALITY} --weights weights --grades grades.csv --near-misses misses.csv --flickr8k .")
        yield


@pytest.fixture(scope="module")
def trained():
    return Captioner("weights", shipped_confidence=True, preload=False)


@pytest.fixture(scope="module")
def data():
    sources = ([Path(source, "train.json")] for source in ("plain", "labels", "text"))
    files = TrainingFiles(*sources, None, [Path("f.npz")], Path("glove.txt"), BACKBONE)
    return read_data(files, load_recipe("tiny.toml", BACKBONE), TrainingRun(Path("work")), Path("weights"))


def scene_of(captioner, *words):
    return captioner.weights.perception.scene(embed(*words))


def test_the_folder_holds_the_verified_networks_and_none_of_the_papers(trained):
    files = {path.stem for path in Path("weights").glob("*.safetensors")} - {"objects", "landmarks", "media"}
    assert files == {"words", "detector", "noc-proposer", "composer", "grader", "quality", "confidence"}
    assert trained.weights.is_verified


@pytest.mark.parametrize("system", DEFAULT_SYSTEMS)
@pytest.mark.parametrize(("subject", "place"), [("cow", "beach"), ("man", "field"), ("zebra", "road")])
def test_both_systems_describe_a_picture(trained, system, subject, place):
    record = trained.record("", scene_of(trained, subject, place), system, threshold=0.25)
    assert set(tokenize(record.caption)).intersection(SEEN) == {subject, place}
    assert record.confidence > 0.5


@pytest.mark.parametrize("system", DEFAULT_SYSTEMS)
def test_a_name_that_no_caption_held_is_said(trained, system):
    record = trained.record("", scene_of(trained, "okapi", "beach"), system, threshold=0)
    assert "okapi" not in trained.weights.vocabulary.index
    assert (record.caption.startswith("An okapi "), record.novel_words) == (True, ["okapi"]), record.caption


def test_a_person_is_not_offered_an_animals_name(trained):
    offers = [Offer.of(scene_of(trained, *words), trained.weights) for words in (["man", "okapi"], ["okapi", "road"])]
    assert [(offer.names[0].name, offer.mistaken[0]) for offer in offers] == [("okapi", True), ("okapi", False)]


def test_confidence_falls_for_a_wrong_word_and_any_text_gets_one(trained):
    scene = scene_of(trained, "dog", "road")
    right, *wrong = (
        trained.confidence(scene, f"A {text}.") for text in ("dog on a road", "cat on a road", "dog on a field")
    )
    assert right > 0.5 > max(wrong)
    assert all(0 <= trained.confidence(scene, text) <= 1 for text in ("猫 🐈", ",", "a dog, " * 50))


def test_pseudo_features_show_what_their_captions_say(data):
    pseudo = data.shortlists.features[len(data.features) :]
    for kind in (ANIMALS, PLACES):
        shown = [kind[best] for best in pseudo[:, [WORDS.index(word) for word in kind]].argmax(1)]
        said = [word in group[0].words for word, group in zip(shown, data.sources.text_only.groups, strict=True)]
        assert sum(said) >= 0.75 * len(said)  # Each has noise added; chance is at most a third.
    assert len(pseudo.unique(dim=0)) > len(ANIMALS) * len(PLACES)  # Like captions get unlike residuals.


@pytest.mark.parametrize("kind", [NocProposer, Composer])
def test_noc_learns_from_all_three_sources_and_no_caption_of_an_image_alone_is_read(data, kind, tmp_path, monkeypatch):
    captioned, labelled = [], []
    for name, seen in {"caption_loss": captioned, "image_loss": labelled}.items():
        loss = getattr(proposers, name)
        monkeypatch.setattr(proposers, name, lambda *a, loss=loss, seen=seen: seen.append(a[1].features) or loss(*a))
    monkeypatch.setattr(data, "recipe", data.recipe.but({"proposer": {"epochs": 2}}))
    monkeypatch.setattr(data, "run", replace(data.run, folder=tmp_path))
    parts = dict(zip(("paired", "images", "text"), data.shortlists.features.split([120, 40, 60]), strict=True))
    proposers.train_proposer(kind, data)

    def sources_of(batches):
        return {name for name, part in parts.items() for batch in batches if (batch[:, None] == part).all(2).any()}

    assert sources_of(captioned) == {"paired", "text"}
    assert sources_of(labelled) == ({"paired", "images"} if kind is NocProposer else set())


def test_a_new_folder_borrows_the_shipped_grader_and_captions_at_once(trained, monkeypatch):
    monkeypatch.setattr("noc.training.captioners.DEFAULT_BACKBONE", BACKBONE)
    monkeypatch.setattr("noc.training.captioners.SHIPPED", Path("weights"))
    train(f"{CAPTIONERS} --recipe tiny.toml --out again")
    shutil.copy("weights/media.safetensors", "again")
    both = (trained, Captioner("again", preload=False))
    first, second = (one.record("", scene_of(one, "cat", "road"), "noc", threshold=0) for one in both)
    assert (second.caption, second.confidence) == (first.caption, first.confidence)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("min_count = 9999", "too few captions"), ('min_count = 2\nstyles = ["terse"]', "no captions are in .*'terse'")],
)
def test_a_recipe_that_does_not_suit_the_captions_is_refused(setting, cause, tmp_path):
    Path("unsuited.toml").write_text(RECIPE.replace("min_count = 2", setting))
    with pytest.raises(NocError, match=cause):
        train(f"{CAPTIONERS} --recipe unsuited.toml --out {shutil.copytree('weights', tmp_path / 'weights')}")


@pytest.mark.parametrize(
    ("options", "table", "cause"),
    [
        ("--grades", "image,caption,answer\ndog-road,A dog.,fine", "line 2.*must be one of excellent"),
        ("--grades", "image,caption,answer\nabsent.jpg,A dog.,good", r"bad\.csv have no features, absent\.jpg"),
        ("--grades", "image,caption,answer\n", r"bad\.csv has no rows"),
        ("--grades", "image,caption\ndog-road,A dog.", "answer"),
        ("--grades grades.csv --pairs", "image,preferred,other\nabsent.jpg,A,B", r"bad\.csv have no features"),
    ],
)
@pytest.mark.parametrize(("command", "file"), [(VERIFIER, "grader"), (QUALITY, "quality")])
def test_a_bad_table_is_named_and_the_model_kept(options, table, cause, command, file):
    Path("bad.csv").write_text(table)
    before = Path(f"weights/{file}.safetensors").read_bytes()
    with pytest.raises(NocError, match=cause):
        train(f"{command} --weights weights {options} bad.csv")
    assert Path(f"weights/{file}.safetensors").read_bytes() == before


def test_a_folder_of_the_papers_networks_has_no_verifier_to_fit(tmp_path):
    Vocabulary(backbone=BACKBONE, words=SPECIAL).save(tmp_path / "vocabulary.json")
    with pytest.raises(NocError, match="a recipe that has no verifier"):
        train(f"{VERIFIER} --weights {tmp_path} --grades grades.csv")

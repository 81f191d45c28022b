import pytest
import torch
from torch.nn.functional import normalize

from noc.checkpoint import SHIPPED, load_checkpoint, save_checkpoint
from noc.errors import NocError
from noc.models import Models
from noc.training.name_lists import PEOPLE
from noc.vision.catalogue import Thing, read_catalogue
from noc.vision.objects import ObjectDetector


@pytest.fixture(scope="module")
def things():
    return read_catalogue(SHIPPED / "objects.csv")


@pytest.mark.parametrize(
    ("matches", "named"), [([0.1, 0.16, 0.1, 0.1, 0.1, 0.1], "breed1"), ([0.1, *[0.16] * 5], "dog"), ([0.05] * 6, None)]
)
def test_the_most_specific_supported_class_is_named(matches, named):
    breeds = [Thing(f"b{n}", f"breed{n}", "", "d", "animal", "a") for n in range(1, 6)]
    detector = ObjectDetector([Thing("d", "dog", "dogs", "", "animal", "a"), *breeds], torch.eye(6), torch.zeros(6))
    best = detector(torch.tensor(matches)).best
    assert (best and best.thing.name) == named


def test_the_vocabulary_holds_imagenet_and_ten_thousand_described_things(things):
    from timm.data import ImageNetInfo

    ids = {thing.id for thing in things}
    assert set(ImageNetInfo().label_names()) <= ids
    assert {thing.parent for thing in things} <= ids | {""}
    assert len({thing.name for thing in things}) >= 10_000
    assert sum(bool(thing.meaning and thing.plural and thing.parent) for thing in things) >= 10_000


def test_the_vocabulary_holds_no_label_for_a_kind_of_person_beyond_the_reviewed_list(things):
    assert {thing.name for thing in things if thing.group == "person"} <= PEOPLE | {"baseball player"}
    assert {"cock", "ass", "bitch", "dildo", "rabbi", "Zulu"}.isdisjoint(thing.name for thing in things)
    assert {"asian", "african", "fat", "pregnant"} <= set(Models(SHIPPED).vocabulary.withheld)


def test_a_person_is_not_called_an_animal_even_if_the_object_detector_says_so(engine, photos, things):
    from noc.images import load_image

    perception = Models(SHIPPED).perception
    features = engine.encoders.images([load_image(photos["astronaut"])])[0]
    gorilla = next(row for row, thing in enumerate(things) if thing.name == "gorilla")
    perception.objects.vectors[gorilla] = normalize(perception.objects.vectors[gorilla] + features, dim=0)
    assert perception.objects(features).best.thing.name == "gorilla"
    assert perception(features).sighting is None


def test_a_model_file_from_a_newer_release_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr("noc.checkpoint.FORMAT", 2)
        save_checkpoint(tmp_path / "m.safetensors", {"w": torch.ones(1)}, {})
    with pytest.raises(NocError, match="newer release"):
        load_checkpoint(tmp_path / "m.safetensors")

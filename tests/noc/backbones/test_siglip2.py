import os

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from noc.backbones.base import choose_device
from noc.backbones.int8 import calibrate
from noc.backbones.int8 import runtime as int8
from noc.backbones.int8.graph import Graph
from noc.backbones.int8.quantise import Affine, product_after_gelu, products, products_by_row, quantise_weight
from noc.backbones.siglip2 import Siglip2, choose_precision
from noc.errors import NocError
from noc.files.images import load_image
from noc.perception.checkpointed import load_checkpoint


@pytest.fixture(scope="module")
def pictures(photos):
    """None is a picture that the conversion was calibrated on, as it stands."""
    drawing = Image.new("RGB", (300, 200), "white")
    ImageDraw.Draw(drawing).pieslice((60, 20, 220, 180), 30, 300, fill="red", outline="black")
    crops = [load_image(photos[name]).crop((100, 50, 400, 280)) for name in ("china", "motorcycle_left")]
    return [*crops, drawing]


@pytest.fixture(scope="module")
def fp32():
    return Siglip2(precision="fp32").encode_images


def test_int8_features_are_close_to_fp32_ones(captioner, fp32, pictures):
    assert captioner.weights.backbone.precision == "int8"
    assert (captioner.weights.backbone.encode_images(pictures) * fp32(pictures)).sum(1).min() > 0.99


def test_a_pictures_features_do_not_depend_on_its_batch(captioner, fp32, pictures):
    for encode in (captioner.weights.backbone.encode_images, fp32):
        assert torch.equal(encode(pictures[1:])[1], encode(pictures[2:])[0])


@pytest.mark.parametrize("threads", [3, 16])
def test_a_pictures_features_do_not_depend_on_the_number_of_threads(captioner, pictures, monkeypatch, threads):
    expected = captioner.weights.backbone.encode_images(pictures[:1])
    monkeypatch.setattr(int8, "threads", lambda: threads)
    assert torch.equal(Siglip2(precision="int8").encode_images(pictures[:1]), expected)


def test_a_scale_for_each_row_keeps_small_rows_exact_beside_a_huge_one():
    random = np.random.default_rng(0)
    layer = Affine(*(random.normal(size=shape).astype(np.float32) for shape in ((64, 32), 32)))
    rows = torch.nn.functional.gelu(torch.tensor(random.normal(size=(4, 64)) * [[1000], [1], [0.1], [0]])).float()
    op = Graph()
    results = [*products(op, "x", [layer]), *products_by_row(op, "x", [layer])]
    results.append(product_after_gelu(op, "x", layer, np.zeros(64, np.float32)))
    session = int8.start_session(op.model_of({"x": (4, 64)}, results).SerializeToString(), 1, optimise=False)
    exact = rows.numpy() @ layer.weight + layer.bias
    outputs = np.array(session.run(None, {"x": rows.numpy()}))
    shared, by_row, after_gelu = np.linalg.norm(outputs - exact, axis=2) / np.linalg.norm(exact, axis=1)
    assert max(shared[0], *by_row, *after_gelu) < 0.02 < 0.5 < shared[1]


def test_a_conversion_removes_older_ones_and_nothing_else(tmp_path, monkeypatch):
    older = [f"vision-int8-{int8.CONVERSION - 1}-abc.onnx{end}" for end in ("", ".sha256", ".lock")]
    kept = {
        "vision.safetensors",
        f"vision-int8-{int8.CONVERSION + 1}-abc.onnx",
        f"vision-int8-{int8.CONVERSION}-a.onnx",
    }
    for name in (*older, *kept):
        (tmp_path / name).touch()
    monkeypatch.setattr(int8, "tower_file", lambda _: int8.CALIBRATION)
    monkeypatch.setattr("noc.backbones.int8.tower.image_tower", lambda *_: Graph().model("x", [1], "x"))
    int8._convert(tmp_path / "draft")
    assert {path.name for path in tmp_path.iterdir()} == {"draft", *kept}


def test_the_int8_product_is_exact_for_the_largest_inputs(captioner):
    captioner.features([Image.new("RGB", (8, 8))])  # Loads ONNX Runtime as the product does, with its telemetry off.
    import onnxruntime

    weight = np.random.default_rng(0).uniform(-1, 1, (64, 32)).astype(np.float32)
    values, step = quantise_weight(weight)
    graph = Graph()
    model = graph.model("x", (4, 64), graph("DynamicQuantizeMatMul", "x", values, step))
    (product,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": np.ones((4, 64), np.float32)})
    np.testing.assert_allclose(product[0], (values * step).sum(0), atol=1e-4)
    assert np.abs(values[0::2].astype(int) + values[1::2]).max() <= 128
    assert np.abs(values * step - weight).max() < 0.01


def test_calibration_gives_the_statistics_that_ship(pictures):
    shipped, _ = load_checkpoint(int8.CALIBRATION)
    made = calibrate.channel_statistics(pictures[:1])
    assert {name: row.shape for name, row in made.items()} == {name: row.shape for name, row in shipped.items()}
    name = "encoder.layers.6.mlp.fc1.peak"
    assert torch.cosine_similarity(made[name], shipped[name], dim=0) > 0.9


def test_precision_follows_the_argument_then_the_setting_and_is_fp32_on_a_gpu(monkeypatch):
    cpu = torch.device("cpu")
    assert (choose_precision(None, cpu), choose_precision("int8", torch.device("cuda"))) == ("int8", "fp32")
    monkeypatch.setenv("NOC_PRECISION", "fp32")
    assert (choose_precision(None, cpu), choose_precision("int8", cpu)) == ("fp32", "int8")
    monkeypatch.setenv("NOC_PRECISION", "half")
    with pytest.raises(NocError, match=r"NOC_PRECISION.*int8 or fp32"):
        Siglip2()


@pytest.mark.parametrize(("present", "chosen"), [(True, "cuda"), (False, "cpu")])
def test_auto_takes_a_gpu_when_there_is_one(monkeypatch, present, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: present)
    assert choose_device("auto").type == chosen


@pytest.mark.parametrize(("torch_threads", "cores", "expected"), [(1, 8, 1), (16, 2, 2)])
def test_threads_keep_within_the_setting_and_the_allowed_cores(monkeypatch, torch_threads, cores, expected):
    monkeypatch.setattr(torch, "get_num_threads", lambda: torch_threads)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)), raising=False)
    assert int8.threads() == expected


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_a_damaged_named_backbone_is_named(tmp_path, monkeypatch, precision):
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        (tmp_path / name).write_text("{}")
    monkeypatch.setenv("NOC_BACKBONE", str(tmp_path))
    monkeypatch.setenv("NOC_CACHE", str(tmp_path / "cache"))
    with pytest.raises(NocError, match=r"model\.safetensors is damaged"):
        Siglip2(precision=precision).encode_images([Image.new("RGB", (8, 8))])


def test_another_models_tokenizer_is_refused(tmp_path, monkeypatch):
    from tokenizers import Tokenizer, models

    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).touch()
    Tokenizer(models.WordLevel({"?": 0}, "?")).save(str(tmp_path / "tokenizer.json"))
    monkeypatch.setenv("NOC_BACKBONE", str(tmp_path))
    with pytest.raises(NocError, match=r"tokenizer\.json is damaged or is not that of"):
        Siglip2().encode_texts(["a cat"])

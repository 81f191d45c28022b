"""The peer's tower in OpenVINO, quantised by NNCF."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import torch

import noc
from benchmarks.peer.parts import SIDE, Tower, Vision, converted, pixels, pretrained
from noc.files.images import load_image

# OpenVINO and NNCF report to Intel as they load, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

CALIBRATION = Path(noc.__file__).parent / "web/demo/example_photos"
SMOOTHING = 0.6
"""SmoothQuant's alpha."""
UNQUANTISED = {"int8": [".*connector.*"], "mixed": [".*connector.*", ".*fc2.*"]}
"""A few tokens are far larger than the rest in the second MLP layer's input, so one scale for all loses detail."""


def _convert_tower(precision: str, draft: Path) -> None:
    traced = torch.jit.trace(Vision(pretrained()).eval(), torch.zeros(1, 3, SIDE, SIDE), check_trace=False)
    model = openvino.convert_model(traced, input=[1, 3, SIDE, SIDE])
    if precision != "bf16":
        import nncf

        photos = [pixels(load_image(path)) for path in sorted(CALIBRATION.glob("*.jpg"))]
        alphas = nncf.AdvancedSmoothQuantParameters(matmul=SMOOTHING)
        model = nncf.quantize(
            model,
            nncf.Dataset(photos),
            model_type=nncf.ModelType.TRANSFORMER,
            subset_size=len(photos),
            ignored_scope=nncf.IgnoredScope(types=["Convolution"], patterns=UNQUANTISED[precision]),
            advanced_parameters=nncf.AdvancedQuantizationParameters(smooth_quant_alphas=alphas),
        )
    _save(model, draft)


def _save(model: Any, draft: Path) -> None:
    """OpenVINO writes two files, and the cache holds one."""
    with TemporaryDirectory() as folder, ZipFile(draft, "w") as archive:
        openvino.save_model(model, f"{folder}/model.xml", compress_to_fp16=False)
        for path in Path(folder).iterdir():
            archive.write(path, path.name)


def _request(path: Path) -> Any:
    """What is not quantised runs in bf16 where the processor has it, and else in fp32."""
    core = openvino.Core()
    with ZipFile(path) as archive:
        model = core.read_model(archive.read("model.xml"), archive.read("model.bin"))
    return core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": torch.get_num_threads()}).create_infer_request()


def tower(precision: str) -> Tower:
    request = _request(converted(f"tower-{precision}.zip", partial(_convert_tower, precision)))
    return lambda pixels: request.infer(pixels, share_inputs=True)[0]

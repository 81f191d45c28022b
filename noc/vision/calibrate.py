"""Remakes the channel statistics that the int8 conversion reads: python -m noc.vision.calibrate PHOTO..."""

from collections.abc import Sequence
from pathlib import Path

import torch
import typer
from PIL import Image
from torch import Tensor

from noc.checkpoint import save_checkpoint
from noc.folders import find_pictures
from noc.images import load_image
from noc.vision.backbone import ImageEncoder
from noc.vision.int8 import CALIBRATION


def channel_statistics(pictures: Sequence[Image.Image]) -> dict[str, Tensor]:
    """For the input of each block's layers: every channel's mean, and its greatest distance from that."""
    encoder = ImageEncoder("cpu", "fp32")
    seen: dict[str, list[Tensor]] = {}
    for name, layer in encoder.tower.named_modules():
        if "layers." in name and name.endswith(("q_proj", "out_proj", "fc1", "fc2")):
            rows = seen.setdefault(name.removeprefix("vision_model."), [])
            layer.register_forward_pre_hook(lambda _, inputs, rows=rows: rows.append(_summary(inputs[0][0])))
    encoder(pictures)
    statistics = {}
    for name, rows in seen.items():
        summaries = torch.stack(rows)
        statistics[f"{name}.mean"] = mean = summaries[:, 0].mean(0)
        if not name.endswith("fc2"):  # That one is scaled by token, at run time.
            statistics[f"{name}.peak"] = (summaries - mean).abs().amax((0, 1))
    return statistics


def _summary(tokens: Tensor) -> Tensor:
    return torch.stack([tokens.mean(0), *tokens.aminmax(dim=0)])


def main(photos: list[Path]) -> None:
    """A dozen varied pictures are enough."""
    paths = find_pictures(photos)
    statistics = channel_statistics([load_image(path) for path in paths])
    save_checkpoint(CALIBRATION, statistics, {"photos": [path.name for path in paths]})


if __name__ == "__main__":
    typer.run(main)

"""SmolVLM-256M as two parts, a vision tower and a decoder, each of which any runtime may run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from noc.backbones.cache import cached

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
SIDE = 512
CONVERSION = 1
"""Raise it with any change to a conversion, so that cached copies are made again."""
Tower = Callable[[np.ndarray], np.ndarray]
"""From (1, 3, 512, 512) pixels to the (64, 576) embeddings that stand for the picture."""
Decoder = Callable[[np.ndarray, int], np.ndarray]
"""From (T, 576) embeddings and the first one's position to the next token's logits. Position 0 empties its cache."""


def pixels(picture: Image.Image) -> np.ndarray:
    """As the stock processor gives them, but without first enlarging the picture to 2,048 pixels."""
    square = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.LANCZOS))
    return square.transpose(2, 0, 1)[None].astype(np.float32, order="C") / 127.5 - 1


def pretrained(dtype: torch.dtype = torch.float32) -> Any:
    from transformers import AutoModelForImageTextToText

    return AutoModelForImageTextToText.from_pretrained(MODEL, dtype=dtype).requires_grad_(False)


def converted(name: str, convert: Callable[[Path], object]) -> Path:
    return cached(f"peer-{CONVERSION}/{name}", convert)


class Vision(nn.Module):
    """The vision tower and its connector, for one square picture, which needs no mask."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.tower, self.connector = model.model.vision_model, model.model.connector

    def forward(self, pixels: Tensor) -> Tensor:
        embeddings = self.tower.embeddings
        hidden = embeddings.patch_embedding(pixels).flatten(2).transpose(1, 2) + embeddings.position_embedding.weight
        for layer in self.tower.encoder.layers:
            hidden = layer(hidden, None)
        return self.connector(self.tower.post_layernorm(hidden))[0]

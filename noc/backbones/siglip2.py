"""The frozen SigLIP 2 towers: the only model that is downloaded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import normalize

from noc.backbones.base import Backbone, ZeroShotThresholds
from noc.backbones.hub import MODEL, Tower, backbone_file, backbone_fingerprint, tower_file
from noc.backbones.int8.runtime import Int8Tower
from noc.config import NocEnvironment
from noc.errors import NocError

TEXT_LENGTH = 64  # The text tower was trained on this padding and gives other vectors with any other.
KNOWN_TEXT, KNOWN_TOKENS = "this is a photo of a zebra.", [883, 603, 476, 2686, 576, 476, 64801, 235265, 1]
THRESHOLDS = ZeroShotThresholds(
    logit_scale=150,
    min_object_cosine=0.124,
    min_object_probability=0.42,
    min_rare_object_probability=0.75,
    min_landmark_cosine=0.13,
    min_landmark_probability=0.55,
    min_gallery_cosine=0.11,
    gallery_margin=0.01,
    min_prototype_cosine=0.45,
    prototype_logit_scale=12,
)
"""Chosen on the validation splits."""


def choose_precision(name: str | None, device: torch.device) -> str:
    """`name`, else `NOC_PRECISION`, else int8. A GPU always runs fp32."""
    name = name or NocEnvironment().precision
    if name not in ("int8", "fp32"):
        raise NocError(f"the precision (NOC_PRECISION) must be int8 or fp32, not {name!r}")
    return name if device.type == "cpu" else "fp32"


def load_tower(tower: Tower, device: torch.device) -> Any:
    """The tower in PyTorch, at full precision."""
    import transformers  # Takes seconds, and the int8 tower does without it.

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network: Any = transformers.SiglipVisionModel if tower == "vision" else transformers.SiglipTextModel
    with safe_open(tower_file(tower), framework="pt") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys() if name.startswith(tower)}  # noqa: SIM118
    source = backbone_file("config.json")
    with _reading(source):
        config = getattr(transformers.SiglipConfig.from_json_file(source), f"{tower}_config")
        model, loading = network.from_pretrained(
            None, config=config, state_dict=tensors, dtype=torch.float32, output_loading_info=True
        )
        if loading["missing_keys"] or loading["unexpected_keys"]:
            raise ValueError("it describes other layers")
    return model.to(device).eval()


def _load_tokenizer() -> Any:
    from tokenizers import Tokenizer

    source = backbone_file("tokenizer.json")
    with _reading(source):
        tokenizer = Tokenizer.from_file(str(source))
        tokenizer.enable_padding(length=TEXT_LENGTH)
        tokenizer.enable_truncation(TEXT_LENGTH)
        if tokenizer.encode(KNOWN_TEXT).ids[: len(KNOWN_TOKENS)] != KNOWN_TOKENS:
            raise ValueError("it gives other tokens")
    return tokenizer


@contextmanager
def _reading(source: Path) -> Iterator[None]:
    """For the small files of `NOC_BACKBONE`, which have no one digest: each library version saves them differently."""
    try:
        yield
    except Exception as error:  # The tokenizer raises plain exceptions.
        raise NocError(f"{source} is damaged or is not that of {MODEL}; replace it ({error})") from error


class Siglip2(Backbone):
    """SigLIP 2, whose pictures and texts are unit vectors in one space.

    On a CPU, a picture's vector is the same to the bit in any batch, and in int8 for any number of threads.
    """

    thresholds = THRESHOLDS

    def __init__(self, name: str = "siglip2", device: str = "cpu", precision: str | None = None) -> None:
        super().__init__(name, device)
        self.precision = choose_precision(precision, self.device)

    @cached_property
    def fingerprint(self) -> str:
        return backbone_fingerprint()

    @cached_property
    def image_tower(self) -> Any:
        return Int8Tower() if self.precision == "int8" else load_tower("vision", self.device)

    @cached_property
    def _text_tower(self) -> tuple[Any, Any]:
        return _load_tokenizer(), load_tower("text", self.device)

    @torch.no_grad()
    def encode_images(self, pictures: Sequence[Image.Image]) -> Tensor:
        # In PyTorch this would wake its threads, which then spin on the cores that the int8 tower needs.
        pixels = np.array([self.resize(picture) for picture in pictures], np.float32) / 127.5 - 1  # (N, H, W, 3)
        if self.precision == "int8":
            return normalize(self.image_tower(pixels), dim=-1)
        planes = torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2)
        batches = planes.split(1 if self.device.type == "cpu" else len(pixels))
        pooled = [self.image_tower(pixel_values=batch).pooler_output for batch in batches]
        return normalize(torch.cat(pooled), dim=-1).cpu()

    @torch.no_grad()
    def encode_texts(self, texts: Sequence[str]) -> Tensor:
        tokenizer, tower = self._text_tower
        tokens = [encoding.ids for encoding in tokenizer.encode_batch([text.lower() for text in texts])]
        return normalize(tower(input_ids=torch.tensor(tokens, device=self.device)).pooler_output, dim=-1).cpu()

"""The frozen SigLIP 2 towers: the only model that is downloaded."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from noc.errors import NocError

MODEL = "google/siglip2-base-patch16-224"
FILES = ("config.json", "model.safetensors", "tokenizer.json")
IMAGE_SIZE = 224
TEXT_LENGTH = 64  # The text tower was trained on this padding and gives other vectors with any other.


def backbone_folder() -> Path:
    """The folder that `NOC_BACKBONE` names, else the hub's copy, which is downloaded on first use alone."""
    if named := os.environ.get("NOC_BACKBONE"):
        if missing := _missing(Path(named)):
            raise NocError(f"NOC_BACKBONE is {named}, which lacks {', '.join(missing)} of {MODEL}")
        return Path(named)
    try:
        cached = Path(snapshot_download(MODEL, allow_patterns=list(FILES), local_files_only=True))
    except LocalEntryNotFoundError:
        return _download()
    return _download() if _missing(cached) else cached


def _missing(folder: Path) -> list[str]:
    return [name for name in FILES if not (folder / name).is_file()]


def _download() -> Path:
    advice = (
        f"could not download the backbone, {MODEL} (1.5 GB). Check the connection and the free disk space, and run "
        f"the command again; or copy {', '.join(FILES)} from https://huggingface.co/{MODEL} into a folder and set "
        "NOC_BACKBONE to that folder."
    )
    try:
        folder = Path(snapshot_download(MODEL, allow_patterns=list(FILES)))
    except Exception as error:  # The hub client raises its HTTP library's errors as well as its own.
        raise NocError(f"{advice} The cause: {error}") from error
    if _missing(folder):  # Offline, the client returns whatever an interrupted download left.
        raise NocError(advice)
    return folder


def choose_device(name: str) -> torch.device:
    if name not in ("cpu", "cuda"):
        raise NocError(f"the device must be cpu or cuda, not {name!r}")
    if name == "cuda" and not torch.cuda.is_available():
        raise NocError("PyTorch finds no CUDA device on this machine; use --device cpu")
    return torch.device(name)


def _load_tower(class_name: str, folder: Path, device: torch.device) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()  # It would list the other tower's weights as unexpected.
    transformers.logging.disable_progress_bar()
    return getattr(transformers, class_name).from_pretrained(folder).to(device).eval()


class ImageEncoder:
    """Pictures to unit vectors."""

    def __init__(self, device: str = "cpu") -> None:
        self._device = choose_device(device)
        self._tower = _load_tower("SiglipVisionModel", backbone_folder(), self._device)

    @torch.no_grad()
    def __call__(self, pictures: Sequence[Image.Image]) -> Tensor:
        resized = [picture.resize((IMAGE_SIZE, IMAGE_SIZE), Image.Resampling.BILINEAR) for picture in pictures]
        pixels = torch.from_numpy(np.array(resized)).to(self._device).permute(0, 3, 1, 2) / 127.5 - 1
        return normalize(self._tower(pixel_values=pixels).pooler_output, dim=-1).cpu()


class TextEncoder:
    """Texts to unit vectors in the pictures' space."""

    def __init__(self, device: str = "cpu") -> None:
        from tokenizers import Tokenizer

        folder = backbone_folder()
        self._device = choose_device(device)
        self._tower = _load_tower("SiglipTextModel", folder, self._device)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_padding(length=TEXT_LENGTH)
        self._tokenizer.enable_truncation(TEXT_LENGTH)

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> Tensor:
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch([text.lower() for text in texts])]
        return normalize(self._tower(input_ids=torch.tensor(tokens, device=self._device)).pooler_output, dim=-1).cpu()

"""SmolVLM-256M in any form: a runtime and a precision for its tower, and for its decoder."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors import safe_open

from benchmarks.peer import MAX_TOKENS, PROMPT
from benchmarks.peer.parts import MODEL, pixels

RUNTIMES = {"pytorch": "pytorch", "onnx": "onnx_runtime", "openvino": "open_vino", "llama": "llama"}
"""The module of each. It is imported only when asked for, as most need packages that nothing else does."""
PARTS = {
    "tower": "pytorch-fp32 pytorch-bf16 pytorch-int8 onnx-fp32 onnx-int8 onnx-dynamic "
    "openvino-bf16 openvino-mixed openvino-int8 llama-bf16 llama-q8_0",
    "decoder": "pytorch-fp32 pytorch-bf16 pytorch-int8 onnx-int8 onnx-int4 llama-q8_0",
}
PLAIN, FASTEST = "pytorch-fp32", "openvino-mixed+onnx-int8"
STAGES = ("resizing", "tower", "prompt", "decoding")


@dataclass(frozen=True)
class Caption:
    text: str
    tokens: int
    """With the token that ends it."""
    cut_off: bool
    seconds: tuple[float, ...]
    """For each of `STAGES`."""


@cache
def part(kind: str, name: str) -> Any:
    if name not in PARTS[kind].split():
        raise ValueError(f"there is no {kind} {name!r}; choose from {PARTS[kind]}")
    runtime, _, precision = name.partition("-")
    return getattr(import_module(f"benchmarks.peer.{RUNTIMES[runtime]}"), kind)(precision)


class Form:
    """Named `TOWER+DECODER`, as in `openvino-bf16+onnx-int8`, or by one name for both. It decodes greedily."""

    def __init__(self, name: str) -> None:
        from transformers import AutoProcessor

        tower, _, decoder = name.partition("+")
        self._tower, self._decoder = part("tower", tower), part("decoder", decoder or tower)
        processor = AutoProcessor.from_pretrained(MODEL, do_image_splitting=False)
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}
        text = processor.apply_chat_template([turn], add_generation_prompt=True)
        prompt = np.array(processor(text=[text], images=[[Image.new("RGB", (64, 64))]])["input_ids"][0])
        with safe_open(hf_hub_download(MODEL, "model.safetensors"), framework="pt") as file:
            self._embeddings = file.get_tensor("model.text_model.embed_tokens.weight").float().numpy()
        self._prompt, self._is_picture = self._embeddings[prompt], prompt == processor.image_token_id
        self._tokenizer = processor.tokenizer
        self._end = self._tokenizer.convert_tokens_to_ids("<end_of_utterance>")
        self.lengths: list[int] = []

    def __call__(self, pictures: Sequence[Image.Image]) -> list[str]:
        """As `Peer`, but one picture at a time."""
        captions = [self.caption(picture) for picture in pictures]
        self.lengths += [caption.tokens for caption in captions]
        return [caption.text for caption in captions]

    def caption(self, picture: Image.Image) -> Caption:
        times = [time.perf_counter()]
        square = pixels(picture)
        times.append(time.perf_counter())
        self._prompt[self._is_picture] = self._tower(square)
        times.append(time.perf_counter())
        tokens = [int(self._decoder(self._prompt, 0).argmax())]
        times.append(time.perf_counter())
        while tokens[-1] != self._end and len(tokens) < MAX_TOKENS:
            logits = self._decoder(self._embeddings[tokens[-1:]], len(self._prompt) + len(tokens) - 1)
            tokens.append(int(logits.argmax()))
        text = self._tokenizer.decode(tokens, skip_special_tokens=True).strip()
        times.append(time.perf_counter())
        return Caption(text, len(tokens), tokens[-1] != self._end, tuple(np.diff(times)))

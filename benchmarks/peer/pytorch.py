"""The peer's parts in PyTorch: fp32, bf16, or int8 with dynamic scales."""

from typing import Any

import numpy as np
import torch
from transformers import DynamicCache

from benchmarks.peer.parts import Decoder, Tower, Vision, pretrained

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "int8": torch.float32}


def _in_precision(module: torch.nn.Module, precision: str) -> Any:
    if precision != "int8":
        return module
    by_channel = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
    return torch.ao.quantization.quantize_dynamic(module, by_channel, inplace=True)


def tower(precision: str) -> Tower:
    dtype = DTYPES[precision]
    vision = _in_precision(Vision(pretrained(dtype)), precision)
    return torch.inference_mode()(lambda pixels: vision(torch.from_numpy(pixels).to(dtype)).float().numpy())


def decoder(precision: str) -> Decoder:
    dtype = DTYPES[precision]
    model = pretrained(dtype)
    body, head = _in_precision(torch.nn.ModuleList([model.model.text_model, model.lm_head]), precision)
    cache = DynamicCache()

    @torch.inference_mode()
    def step(embeddings: np.ndarray, position: int) -> np.ndarray:
        nonlocal cache
        cache = cache if position else DynamicCache()
        hidden = body(inputs_embeds=torch.from_numpy(embeddings)[None].to(dtype), cache=cache, use_cache=True)
        return head(hidden.last_hidden_state[:, -1])[0].float().numpy()

    return step

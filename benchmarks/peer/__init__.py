"""SmolVLM, the model that we compare with."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

PROMPT = "Write a short one-sentence caption for this image."
MAX_TOKENS = 30


class Peer:
    """SmolVLM of one size, with image splitting off, decoding greedily."""

    def __init__(self, size: str, dtype: torch.dtype) -> None:
        from transformers import AutoModelForImageTextToText, AutoProcessor

        name = f"HuggingFaceTB/SmolVLM-{size}-Instruct"
        self._processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
        self._model: Any = AutoModelForImageTextToText.from_pretrained(name, dtype=dtype)
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}
        self._prompt = self._processor.apply_chat_template([turn], add_generation_prompt=True)

    def __call__(self, pictures: Sequence[Image.Image]) -> list[str]:
        images = [[picture] for picture in pictures]
        inputs = self._processor(text=[self._prompt] * len(pictures), images=images, return_tensors="pt")
        if inputs["pixel_values"].shape[1] != 1:
            raise RuntimeError("the peer split the image, which would flatter our speed")
        written = self._model.generate(**inputs.to(self._model.dtype), do_sample=False, max_new_tokens=MAX_TOKENS)
        tokens = written[:, inputs["input_ids"].shape[1] :]
        return [text.strip() for text in self._processor.batch_decode(tokens, skip_special_tokens=True)]

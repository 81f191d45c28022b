"""The peer's parts in llama.cpp, through llama-cpp-python. Its own converter makes their files."""

import ctypes
from pathlib import Path

import llama_cpp
import numpy as np
import torch
from llama_cpp import mtmd_cpp

from benchmarks.peer.parts import SIDE, Decoder, Tower
from noc.backbones.cache import cache_folder


def _gguf(name: str) -> Path:
    path = cache_folder() / "gguf" / f"{name}.gguf"
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; make it with llama.cpp's convert_hf_to_gguf.py")
    return path


def _language_model(precision: str) -> llama_cpp.Llama:
    threads, path = torch.get_num_threads(), str(_gguf(f"decoder-{precision}"))
    return llama_cpp.Llama(path, n_ctx=256, n_threads=threads, n_threads_batch=threads, flash_attn=True, verbose=False)


def decoder(precision: str) -> Decoder:
    model = _language_model(precision)

    def step(embeddings: np.ndarray, position: int) -> np.ndarray:
        if not position:
            llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(model.ctx), False)
        batch = llama_cpp.llama_batch(len(embeddings), embd=embeddings.ctypes.data_as(ctypes.POINTER(ctypes.c_float)))
        if llama_cpp.llama_decode(model.ctx, batch):
            raise RuntimeError("llama.cpp could not decode")
        return np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(model.ctx, -1), (model.n_vocab(),))

    return step


def tower(precision: str) -> Tower:
    model, options = _language_model("q8_0"), mtmd_cpp.mtmd_context_params_default()
    options.use_gpu, options.warmup, options.n_threads = False, False, torch.get_num_threads()
    context = mtmd_cpp.mtmd_init_from_file(bytes(_gguf(f"tower-{precision}")), model.model, options)
    marker = mtmd_cpp.mtmd_default_marker()
    text = mtmd_cpp.mtmd_input_text(marker, len(marker), False, True)

    def encode(pixels: np.ndarray) -> np.ndarray:
        colours = np.rint((pixels[0].transpose(1, 2, 0) + 1) * 127.5).astype(np.uint8, order="C")
        bitmap = mtmd_cpp.mtmd_bitmap_init(SIDE, SIDE, colours.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8)))
        chunks = mtmd_cpp.mtmd_input_chunks_init()
        mtmd_cpp.mtmd_tokenize(context, chunks, ctypes.byref(text), (ctypes.c_void_p * 1)(bitmap), 1)
        every = (mtmd_cpp.mtmd_input_chunks_get(chunks, n) for n in range(mtmd_cpp.mtmd_input_chunks_size(chunks)))
        tiles = [
            chunk
            for chunk in every
            if mtmd_cpp.mtmd_input_chunk_get_type(chunk) == mtmd_cpp.MTMD_INPUT_CHUNK_TYPE_IMAGE
        ]
        if len(tiles) > 2:  # Even a picture of one tile comes twice: as that tile, and whole.
            raise RuntimeError("llama.cpp split the picture; set the tower's clip.vision.preproc_image_size to 512")
        if mtmd_cpp.mtmd_encode_chunk(context, tiles[-1]):
            raise RuntimeError("llama.cpp could not encode the picture")
        mtmd_cpp.mtmd_input_chunks_free(chunks)
        mtmd_cpp.mtmd_bitmap_free(bitmap)
        return np.ctypeslib.as_array(mtmd_cpp.mtmd_get_output_embd(context), (64, model.n_embd()))

    return encode

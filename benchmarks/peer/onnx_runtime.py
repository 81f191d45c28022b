"""The peer's parts in ONNX Runtime, converted by its own quantisers and model builder."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch

from benchmarks.peer.parts import MODEL, SIDE, Decoder, Tower, Vision, converted, pretrained

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It reports to Microsoft unless told before it loads.
import onnxruntime

CONTEXT = 128
"""Room for the prompt and the caption."""
KEY_HEADS, HEAD_SIZE, VOCABULARY = 3, 64, 49280


def _session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Its threads spin within a run, which is fastest, but leave the cores to others afterwards.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _fused_attention(graph: Any, query: Any, key: Any, value: Any, *_: Any) -> Any:
    """Exports the tower's attention, 12 heads of 64 over 1,024 patches, as one operator."""

    def reshape(tensor: Any, *shape: int) -> Any:
        return graph.op("Reshape", tensor, graph.op("Constant", value_t=torch.tensor(shape)))

    inputs = [reshape(graph.op("Transpose", each, perm_i=[0, 2, 1, 3]), 1, 1024, 768) for each in (query, key, value)]
    mixed = graph.op("com.microsoft::MultiHeadAttention", *inputs, num_heads_i=12).setType(inputs[0].type())
    return graph.op("Transpose", reshape(mixed, 1, 1024, 12, 64), perm_i=[0, 2, 1, 3])


def _convert_tower(precision: str, draft: Path) -> None:
    if precision == "fp32":
        torch.onnx.register_custom_op_symbolic("aten::scaled_dot_product_attention", _fused_attention, 20)
        example = (torch.zeros(1, 3, SIDE, SIDE),)
        torch.onnx.export(Vision(pretrained()), example, draft, input_names=["pixels"], opset_version=20, dynamo=False)
        return
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    source = converted("tower-fp32.onnx", partial(_convert_tower, "fp32"))
    if precision == "dynamic":
        options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        quantize_dynamic(source, draft, op_types_to_quantize=["MatMul"], per_channel=True, extra_options=options)
    else:  # Weights and inputs both get a scale for each block of channels.
        quantiser = MatMulNBitsQuantizer(
            onnx.load(source, "protobuf"), bits=8, block_size=128, is_symmetric=True, accuracy_level=4
        )
        quantiser.process()
        onnx.save(quantiser.model.model, draft, "protobuf")


def tower(precision: str) -> Tower:
    session = _session(converted(f"tower-{precision}.onnx", partial(_convert_tower, precision)))
    return lambda pixels: session.run(None, {"pixels": pixels})[0]


def _build_decoder(precision: str, draft: Path) -> None:
    """The builder knows no SmolVLM, so it is given the language model as the Llama that it is."""
    from transformers import AutoTokenizer, LlamaForCausalLM

    model = pretrained()
    with torch.device("meta"):
        llama = LlamaForCausalLM(model.config.text_config)
    llama.model, llama.lm_head = model.model.text_model, model.lm_head
    with TemporaryDirectory() as folder:
        llama.save_pretrained(folder)
        AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder)
        command = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-e", "cpu", "-p", precision]
        folders = ["-i", folder, "-o", f"{folder}/onnx", "-c", f"{folder}/cache"]
        options = ["exclude_embeds=true", "prune_lm_head=true", "accuracy_level=4", "hf_token=false"]
        subprocess.run([*command, *folders, "--extra_options", *options], check=True, stdout=subprocess.DEVNULL)
        onnx.save(onnx.load(f"{folder}/onnx/model.onnx"), draft, "protobuf")


class _Decoder:
    def __init__(self, session: Any) -> None:
        self._session, self._binding = session, session.io_binding()
        names = [each.name for each in session.get_inputs() if each.name.startswith("past_key_values")]
        self._cache = np.zeros((len(names), 1, KEY_HEADS, CONTEXT, HEAD_SIZE), np.float32)
        for name, buffer in zip(names, self._cache, strict=True):  # Past and present share it, so nothing is copied.
            value = onnxruntime.OrtValue.ortvalue_from_numpy(buffer)
            self._binding.bind_ortvalue_input(name, value)
            self._binding.bind_ortvalue_output(name.replace("past_key_values", "present"), value)
        self._logits = np.empty((1, 1, VOCABULARY), np.float32)
        self._binding.bind_ortvalue_output("logits", onnxruntime.OrtValue.ortvalue_from_numpy(self._logits))

    def __call__(self, embeddings: np.ndarray, position: int) -> np.ndarray:
        mask = np.ones((1, position + len(embeddings)), np.int64)
        self._binding.bind_cpu_input("inputs_embeds", embeddings[None])
        self._binding.bind_cpu_input("attention_mask", mask)
        self._session.run_with_iobinding(self._binding)
        return self._logits[0, 0]


def decoder(precision: str) -> Decoder:
    return _Decoder(_session(converted(f"decoder-{precision}.onnx", partial(_build_decoder, precision))))

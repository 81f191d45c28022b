"""The model file: safetensors that carry their own format version and configuration.

Format 1 is in half precision. In format 2, a large matrix is in eight bits, with a step for each row.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from noc.errors import NocError
from noc.files.atomic import replacing

FORMAT = 2
STEPS = ".steps"
MIN_COMPACT_SIZE = 100_000


def write_checkpoint(
    path: Path, arrays: Mapping[str, np.ndarray], config: Mapping[str, Any], compact: bool = False
) -> None:
    """In format 2 if `compact`, and otherwise in format 1."""
    stored = {
        name: array.astype(np.float16 if array.dtype.kind == "f" else array.dtype, order="C")
        for name, array in arrays.items()
    }
    for name, array in arrays.items():
        if compact and array.dtype.kind == "f" and array.ndim == 2 and array.size >= MIN_COMPACT_SIZE:
            steps = (np.abs(array).max(1, keepdims=True) / 127).clip(min=1e-12).astype(np.float32)
            stored |= {name: np.rint(array / steps).astype(np.int8, order="C"), name + STEPS: steps}
    header = {"format": FORMAT if compact else 1, "config": config}
    with replacing(path) as draft:
        draft.write_bytes(save(stored, metadata={"noc": json.dumps(header)}))


def read_checkpoint(path: Path, framework: str = "numpy") -> tuple[dict[str, Any], dict[str, Any]]:
    """The tensors, in the type of safetensors' `framework`, and the configuration."""
    try:
        with safe_open(path, framework) as file:
            header = json.loads((file.metadata() or {})["noc"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError) as error:
        raise NocError(f"{path} is missing or is not a model file made by `noc train` ({error})") from error
    if header["format"] > FORMAT:
        raise NocError(f"{path} has format {header['format']}, from a newer release; this one reads up to {FORMAT}")
    for name in [name.removesuffix(STEPS) for name in tensors if name.endswith(STEPS)]:
        tensors[name] = tensors[name].float() if framework == "pt" else tensors[name].astype(np.float32)
        tensors[name] *= tensors.pop(name + STEPS)  # In place, since fresh memory is much of the cost of loading.
    return tensors, header["config"]

"""Runs the int8 image tower on the CPU with ONNX Runtime, converting it on first use."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor

from noc.backbones.cache import cached
from noc.backbones.hub import backbone_fingerprint, check_named_folder, tower_file
from noc.files.checkpoints import read_checkpoint
from noc.files.fingerprint import fingerprint

CONVERSION = 3
"""Raise it with any change to the graph, so that cached copies are converted again."""
CALIBRATION = Path(__file__).with_name("calibration.safetensors")


def threads() -> int:
    """As many as PyTorch uses, which follows `OMP_NUM_THREADS`, within the cores that this process may run on."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else sys.maxsize
    return min(torch.get_num_threads(), allowed)


def start_session(model: Path | bytes, threads: int, *, optimise: bool = True, profile: Path | None = None) -> Any:
    """Without `optimise`, the graph runs as it is written. `profile` starts the name of a file of operators' times."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It reports to Microsoft unless told before it loads.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads  # Left to itself, it pins a thread to each of the machine's cores.
    # Threads spin between a run's operators. After it, the searches and the web server need their cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Unbounded, spinning makes a run several times slower where there are more threads than free cores.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "300")
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, str(profile)
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class Int8Tower:
    """SigLIP 2's image tower as an int8 ONNX Runtime session. Its vectors are the same for any number of threads."""

    def __init__(self, profile: Path | None = None) -> None:
        check_named_folder("vision")
        name = f"{backbone_fingerprint()}/vision-int8-{CONVERSION}-{fingerprint([CALIBRATION])}.onnx"
        # The graph is written with fused operators, so the optimiser would only slow the start.
        self.session = start_session(cached(name, _convert), threads(), optimise=False, profile=profile)

    def __call__(self, pixels: np.ndarray) -> Tensor:
        """(N, H, W, 3) pixels from -1 to 1 give (N, D) pooled vectors.

        They go one at a time: a batch would share its quantisation ranges, and is no faster on a CPU.
        """
        rows = [self.session.run(None, {"pixels": picture})[0] for picture in pixels]
        return torch.from_numpy(np.concatenate(rows))


def _convert(draft: Path) -> None:
    from noc.backbones.int8.tower import image_tower

    source = tower_file("vision")
    calibration = {name: values.astype(np.float32) for name, values in read_checkpoint(CALIBRATION)[0].items()}
    print("Converting the backbone to int8; this is done once.", file=sys.stderr)
    with safe_open(source, framework="pt") as file:
        model = image_tower(lambda name: file.get_tensor(f"vision_model.{name}").float().numpy(), calibration)
    try:
        draft.write_bytes(model.SerializeToString())
    except OSError:
        draft.unlink(missing_ok=True)  # It cannot be resumed, and would keep the disk full.
        raise
    _remove_older_conversions(draft.parent)


def _remove_older_conversions(folder: Path) -> None:
    for older in range(CONVERSION):
        for path in folder.glob(f"vision-int8-{older}-*"):
            with suppress(OSError):  # It may be another user's, or open on Windows.
                path.unlink()

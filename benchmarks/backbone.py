"""The int8 backbone against bare fp32 PyTorch and the processor's peak: python -m benchmarks.backbone PHOTO_FOLDER

The peak is measured, by a loop of independent VNNI instructions on every thread, with no memory traffic. That takes a
C compiler and AVX-512; on other processors it is left out. `OMP_NUM_THREADS` sets the threads.
"""

import ctypes
import json
import math
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import typer
from PIL import Image

from noc.backbones.int8.runtime import Int8Tower, threads
from noc.backbones.siglip2 import Siglip2
from noc.files.folders import find_pictures
from noc.files.images import load_image

INT8_PRODUCT = "MatMulIntegerToFloat"
PEAK_LOOP = r"""
#define STEP(n) __asm__ volatile("vpdpbusd %%zmm14, %%zmm15, %%zmm" #n ::: "xmm" #n);
double multiply_adds(void) {
    long done = 0;
#ifdef __AVX512VNNI__
    for (; done < 20000000000; done += 12 * 64) {
        STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7) STEP(8) STEP(9) STEP(10) STEP(11)
    }
    __asm__ volatile("vzeroupper");
#endif
    return done;
}
"""


def peak_loop(folder: Path) -> Callable[[], float]:
    """A function that runs the loop on every thread, and gives the number of multiply-adds: 0 if it cannot."""
    if not shutil.which("cc"):
        return lambda: 0
    command = ["cc", "-O2", "-march=native", "-shared", "-fPIC", "-x", "c", "-", "-o", str(folder / "peak.so")]
    subprocess.run(command, input=PEAK_LOOP, text=True, check=True)
    loop = ctypes.CDLL(str(folder / "peak.so")).multiply_adds
    loop.restype = ctypes.c_double

    def on_every_thread() -> float:
        with ThreadPoolExecutor(threads()) as pool:
            return sum(pool.map(lambda _: loop(), range(threads())))

    return on_every_thread


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def race(pictures: Sequence[Image.Image], peak: Callable[[], float]) -> pd.DataFrame:
    """A row for each picture. The contenders take turns, so that a busy spell slows them alike."""
    ours, bare, rows = Siglip2(precision="int8"), Siglip2(precision="fp32"), []
    for picture in (pictures[0], *pictures):
        features, our_time = timed(ours.encode_images, [picture])
        exact, bare_time = timed(bare.encode_images, [picture])
        work, peak_time = timed(peak)
        rows.append((our_time, bare_time, work / peak_time, float(torch.cosine_similarity(features, exact))))
    return pd.DataFrame(rows[1:], columns=["ours", "bare", "peak", "cosine"])  # The first loaded the weights.


def profile(pictures: Sequence[Image.Image], folder: Path) -> pd.DataFrame:
    """For each kind of operator: how many there are, their median seconds a picture, and their int8 multiply-adds."""
    backbone = Siglip2(precision="int8")
    backbone.image_tower = tower = Int8Tower(profile=folder / "profile")
    backbone.encode_images(pictures)
    events = json.loads(Path(tower.session.end_profiling()).read_text())
    rows = [(e["name"], e["args"]["op_name"], e["dur"] / 1e6, _work(e["args"])) for e in events if e["cat"] == "Node"]
    nodes = pd.DataFrame(rows, columns=["node", "operator", "seconds", "work"]).groupby(["operator", "node"]).median()
    return nodes.assign(count=1).groupby("operator").sum().sort_values("seconds", ascending=False)


def _work(node: dict[str, Any]) -> int:
    if node["op_name"] != INT8_PRODUCT:
        return 0
    return math.prod(node["input_type_shape"][0]["uint8"]) * node["output_type_shape"][0]["float"][-1]


def main(folder: Path, photos: int = 30) -> None:
    """Takes the first `photos` of the folder. Run it on a quiet machine."""
    pictures = [load_image(path) for path in find_pictures([folder])[:photos]]
    with tempfile.TemporaryDirectory() as scratch:
        rows, operators = race(pictures, peak_loop(Path(scratch))), profile(pictures, Path(scratch))
    ours, bare, peak, _ = rows.median()
    print(f"{len(rows)} photos, {threads()} threads, medians")
    print(f"int8 {ours * 1000:.0f} ms, bare fp32 PyTorch {bare * 1000:.0f} ms: {ours / bare:.2f} of its time")
    print(f"Cosine to fp32: mean {rows['cosine'].mean():.4f}, lowest {rows['cosine'].min():.4f}")
    print(f"\n{'operator':24}{'count':>6}{'ms':>8}{'share':>7}")
    shares = operators["seconds"] / operators["seconds"].sum()
    for name, row in operators[shares >= 0.005].iterrows():
        print(f"{name:24}{row['count']:6.0f}{row['seconds'] * 1000:8.1f}{shares[name]:7.0%}")
    work = operators["work"].sum()
    print(f"\n{work / 1e9:.1f} billion int8 multiply-adds a picture, {work / ours / 1e9:.0f} billion a second")
    if peak:
        whole = work / ours / peak
        print(f"The peak is {peak / 1e9:.0f} billion. The backbone reaches {whole:.0%} of it,", end=" ")
        print(f"and its int8 products alone {whole / shares[INT8_PRODUCT]:.0%}.")


if __name__ == "__main__":
    typer.run(main)

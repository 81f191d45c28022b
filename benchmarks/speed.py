"""Our full path, the bare fp32 backbone and a peer, on the same photos: python -m benchmarks.speed PHOTO_FOLDER"""

import pkgutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from PIL import Image

from benchmarks.peer.forms import FASTEST, Form
from noc import Captioner
from noc.backbones.int8.runtime import threads
from noc.backbones.siglip2 import Siglip2, choose_precision
from noc.files.folders import find_pictures
from noc.files.images import load_image
from noc.patches import replaced
from noc.progress import track

OURS, BARE, THEIRS = "ours, both captions", "bare backbone, fp32 PyTorch", "SmolVLM-256M, one caption"
STAGES = {
    "decode": "noc.captioner.load_image",
    "backbone": "noc.backbones.recent.FeatureCache.__call__",
    "concepts, objects, landmarks": "noc.perception.recognition.Perception.scene",
    "searches, verifier and review": "noc.captioner.Captioner._write_at_once",
}
"""The function that each stage's time is spent in. None calls another."""
Seconds = defaultdict[str, float]


def timed(function: Callable[..., Any], name: str, spent: Seconds) -> Callable[..., Any]:
    def wrapper(*arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments, **options)
        spent[name] += time.perf_counter() - start
        return result

    return wrapper


@contextmanager
def timing_stages(spent: Seconds) -> Iterator[None]:
    with ExitStack() as stack:
        for name, target in STAGES.items():
            owner, _, attribute = target.rpartition(".")
            wrapper = timed(pkgutil.resolve_name(target), name, spent)
            stack.enter_context(replaced(pkgutil.resolve_name(owner), attribute, wrapper))
        yield


def measure(paths: list[Path], captioner: Captioner, bare: Siglip2, peer: Form | None) -> list[Seconds]:
    """Seconds by name, for each photo. The contenders take turns, so that a busy spell slows them alike."""
    rows = []
    for path in track(paths, "Timing"):
        spent: Seconds = defaultdict(float)
        with timing_stages(spent):
            timed(captioner.describe, OURS, spent)(path)
        spent["the rest"] = spent[OURS] - sum(spent[name] for name in STAGES)
        picture = load_image(path)  # The others are not charged for decoding.
        timed(bare.encode_images, BARE, spent)([picture])
        if peer:
            timed(peer, THEIRS, spent)([picture])
        rows.append(spent)
    return rows


def report(rows: list[Seconds]) -> None:
    print(f"{'milliseconds':34}{'median':>8}{'mean':>8}{'p95':>8}")
    medians = {}
    for name in (OURS, *STAGES, "the rest", BARE, THEIRS):
        if any(name in row for row in rows):
            times = np.array([row[name] for row in rows]) * 1000
            medians[name] = np.median(times)
            label = name if name in (OURS, BARE, THEIRS) else f"  {name}"
            print(f"{label:34}{medians[name]:8.0f}{times.mean():8.0f}{np.percentile(times, 95):8.0f}")
    shares = [medians[name] / medians[BARE] for name in ("backbone", OURS)]
    print("Of the bare backbone's time, ours takes {:.2f}, and both captions {:.2f}.".format(*shares))
    if THEIRS in medians:
        print(f"Both captions are {medians[THEIRS] / medians[OURS]:.1f} times as fast as the peer's one.")


def main(folders: list[Path], photos: int = 30, peer: bool = True, form: str = FASTEST) -> None:
    """Takes the first `photos` of each folder, with every model warm. Run it on a quiet machine."""
    captioner, bare, rival = Captioner(), Siglip2(precision="fp32"), Form(form) if peer else None
    grey = Image.new("RGB", (640, 480), "grey")
    bare.encode_images([grey])
    if rival:
        rival([grey])
    for folder in folders:
        paths = find_pictures([folder])[:photos]
        rows = measure(paths, captioner, bare, rival)
        print(f"\n{folder}: {len(paths)} photos, {choose_precision(None, torch.device('cpu'))}, {threads()} threads")
        report(rows)
        if rival:
            print(f"The peer wrote {np.mean(rival.lengths[-len(paths) :]):.0f} tokens on average.")


if __name__ == "__main__":
    typer.run(main)

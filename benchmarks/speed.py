"""Seconds for both captions, confidences and entities, warm: python -m benchmarks.speed PHOTO_FOLDER"""

import time
from pathlib import Path

import numpy as np
import torch
import typer

from noc import Captioner
from noc.folders import find_pictures


def main(folders: list[Path], photos: int = 30) -> None:
    """Takes the first `photos` of each folder. Run it on a quiet machine."""
    captioner = Captioner()
    for folder in folders:
        seconds = []
        for path in find_pictures([folder])[:photos]:
            start = time.perf_counter()
            captioner.describe(path)
            seconds.append(time.perf_counter() - start)
        median, slow, slowest = np.percentile(seconds, [50, 95, 100])
        threads = torch.get_num_threads()
        print(f"{folder}: median {median:.2f} s, p95 {slow:.2f} s, slowest {slowest:.2f} s on {threads} threads")


if __name__ == "__main__":
    typer.run(main)

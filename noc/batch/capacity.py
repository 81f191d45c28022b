"""How many worker processes this machine has room for."""

import os
from contextlib import suppress
from pathlib import Path

import joblib
import psutil

WORKER_BYTES = 1_500_000_000
"""About twice what a worker takes, which leaves room for large pictures and for other programs."""
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def room_for_workers() -> int:
    """One for each core, within the CPU affinity, a container's quota, `OMP_NUM_THREADS` and the free memory."""
    limits = [joblib.cpu_count(), psutil.virtual_memory().available // WORKER_BYTES]
    for file in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # There is none, or it says "max".
            limits.append(int(file.read_text()) // WORKER_BYTES)
    with suppress(ValueError):
        limits.append(int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0]))
    return max(1, min(limits))

"""`noc caption --ray` on two nodes, killing a worker, the caller and a node: python -m benchmarks.cluster PHOTO_FOLDER

Each node has a network namespace of its own, with no route but to the other. It needs Linux, root and iproute2, and
fails unless every run ends with the records of a plain run, byte for byte.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import typer

from benchmarks.batch import fill
from noc.files.folders import find_pictures

ADDRESSES = {"head": "10.0.0.1", "second": "10.0.0.2"}
PORT = 6379
PATIENCE_SECONDS = 240
CAPTION = (sys.executable, "-m", "noc.cli", "caption")
ENVIRONMENT = {
    "HF_HUB_OFFLINE": "1",
    "RAY_AUTH_MODE": "disabled",  # Nothing else can reach the nodes, and no token is left in the home directory.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Or Ray finds its own address by the route to a public DNS server.
    "RAY_worker_niceness": "0",
}
START_NODE = """
import signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
from noc.patches import ray_without_api_server

address, head, port, folder = sys.argv[1:]
role = {"gcs_server_port": int(port), "no_monitor": True} if address == head else {"gcs_address": f"{head}:{port}"}
options = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 100_000_000, "include_log_monitor": False}
with ray_without_api_server():
    node = Node(RayParams(node_ip_address=address, temp_dir=folder, **options, **role), head=address == head)
print("ready", flush=True)
signal.pause()
"""
"""What `ray start` does, less the API server, which would ask the clouds' metadata addresses where it is."""
NOTE_READS = """
import os, sys

def note(event, arguments):
    if event == "open" and str(arguments[0]).startswith({photos!r}):
        with open({log!r}, "a") as log:
            log.write(f"{{os.environ['NODE']}} {{os.getpid()}} {{arguments[0]}}\\n")

sys.addaudithook(note)
"""
"""The nodes' `sitecustomize`. Records do not name a node, so each worker notes the photos that it opens."""


class Read(NamedTuple):
    """A worker has opened a photo."""

    node: str
    pid: str
    photo: str


def ip(command: str) -> str:
    return subprocess.run(["ip", *command.split()], check=True, stdout=subprocess.PIPE, text=True).stdout


def require(condition: object, failure: str) -> None:
    if not condition:
        sys.exit(f"Failed: {failure}")


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        require(time.monotonic() < deadline, f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.05)


class Cluster:
    """Two nodes of one core each, which share the files under `scratch`."""

    def __init__(self, scratch: Path, photos: Path) -> None:
        self.scratch, self.photos, self._log = scratch, photos, scratch / "reads"
        self._namespaces = {node: f"noc-{os.getpid()}-{node}" for node in ADDRESSES}
        (scratch / "sitecustomize.py").write_text(NOTE_READS.format(photos=f"{photos}/", log=str(self._log)))

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as stack:
            for node, namespace in self._namespaces.items():
                ip(f"netns add {namespace}")
                stack.callback(ip, f"netns delete {namespace}")
                stack.callback(self.kill, node)
            ip("link add wire netns {head} type veth peer name wire netns {second}".format(**self._namespaces))
            for node, namespace in self._namespaces.items():
                for command in (f"address add {ADDRESSES[node]}/30 dev wire", "link set wire up", "link set lo up"):
                    ip(f"-netns {namespace} {command}")
            for node in ADDRESSES:
                self._start_ray(node)
            yield

    def _start_ray(self, node: str) -> None:
        arguments = ADDRESSES[node], ADDRESSES["head"], PORT, self.scratch / node
        process, log = self.start(node, node, sys.executable, "-c", START_NODE, *arguments)
        wait_until(lambda: process.poll() is not None or "ready" in log.read_text().split(), f"the {node} node")
        require(process.poll() is None, f"the {node} node did not start: {log.read_text()}")

    def start(self, node: str, name: str, *command: object) -> tuple[subprocess.Popen, Path]:
        """A process on the node, and the file of all that it prints."""
        paths = os.pathsep.join(filter(None, [str(self.scratch), str(Path.cwd()), os.environ.get("PYTHONPATH")]))
        environment = os.environ | ENVIRONMENT | {"NODE": node, "PYTHONPATH": paths}
        inside = ["ip", "netns", "exec", self._namespaces[node], *map(str, command)]
        with (log := self.scratch / f"{name}.log").open("w") as file:
            return subprocess.Popen(inside, env=environment, stdout=file, stderr=file), log

    def caption(self, output: Path) -> tuple[subprocess.Popen, Path]:
        self._log.write_text("")
        options = "--output", output, "--ray", f"{ADDRESSES['head']}:{PORT}", "--batch-size", 1
        return self.start("head", "caller", *CAPTION, self.photos, *options)

    def reads(self) -> list[Read]:
        """Since the last `caption`."""
        return [Read(*line.split(" ", 2)) for line in self._log.read_text().split("\n")[:-1]]

    def pids(self, node: str) -> list[str]:
        return ip(f"netns pids {self._namespaces[node]}").split()

    def kill(self, node: str) -> None:
        while pids := self.pids(node):
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)

    def unplug(self, node: str) -> None:
        """As in a power cut, the other node is not told that its connections have ended."""
        ip(f"-netns {self._namespaces[node]} link set wire down")
        self.kill(node)

    def strays(self) -> int:
        """How often anything on a node has tried an address beyond the two."""
        tables = (ip(f"netns exec {namespace} cat /proc/net/snmp") for namespace in self._namespaces.values())
        rows = ([line.split() for line in table.splitlines()[:2]] for table in tables)
        return sum(int(values[names.index("OutNoRoutes")]) for names, values in rows)


def trial(cluster: Cluster, victim: str, expected: bytes) -> None:
    output, began = cluster.scratch / f"{victim}.jsonl", time.monotonic()
    caller, log = cluster.caption(output)

    def is_under_way() -> bool:
        """Both nodes are past a block, and the second has just begun a photo."""
        require(caller.poll() is None, f"the run ended before both nodes were at work: {log.read_text()}")
        reads = cluster.reads()
        counts = Counter(read.node for read in reads)
        return all(counts[node] > 2 for node in ADDRESSES) and reads[-1].node == "second" and output.stat().st_size > 0

    wait_until(is_under_way, "both nodes to caption")
    earlier, written = cluster.reads(), output.read_bytes().count(b"\n")
    if victim == "worker":
        os.kill(int(next(read.pid for read in reversed(earlier) if read.node == "second")), signal.SIGKILL)
    elif victim == "node":
        require(not cluster.strays(), "a node tried to reach an outside address")
        cluster.unplug("second")
    else:
        caller.kill()
        caller.wait()
        workers = {read.pid for read in earlier}
        wait_until(lambda: workers.isdisjoint(cluster.pids("head") + cluster.pids("second")), "its workers to end")
        earlier, (caller, log) = cluster.reads(), cluster.caption(output)
    wait_until(lambda: caller.poll() is not None, f"the run to end without its {victim}")
    require(caller.returncode == 0, f"the run without its {victim} failed: {log.read_text()}")
    told = "already holds" if victim == "caller" else "Ray lost a worker or a node"
    require(told in log.read_text(), f"the run did not say what had happened: {log.read_text()}")
    reads = cluster.reads() + earlier * (victim == "caller")
    again = len(reads) - len({read.photo for read in reads})
    require(again, f"the {victim} had no work in hand")
    require(output.read_bytes() == expected, f"without its {victim}, the records are not those of a plain run")
    total, nodes = expected.count(b"\n"), Counter(read.node for read in reads)
    print(
        f"Killed the {victim} after {written} of {total} records: each is there once, as in a plain run. "
        f"The head began {nodes['head']} photos and the second node {nodes['second']}, {again} of them again; "
        f"{time.monotonic() - began:.0f} s.",
        flush=True,
    )


def main(folder: Path, photos: int = 60) -> None:
    require(sys.platform == "linux" and os.geteuid() == 0, "network namespaces take Linux and root")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))  # So that it cleans up then too.
    with tempfile.TemporaryDirectory(prefix="noc") as name:
        scratch = Path(name)
        os.environ["NOC_HOME"] = str(scratch / "home")
        cluster = Cluster(scratch, fill(scratch / "photos", find_pictures([folder]), photos))
        plain = subprocess.run([*CAPTION, cluster.photos, "--workers", "1"], capture_output=True, check=False)
        require(plain.returncode == 0, f"the plain run failed: {plain.stderr.decode()}")
        with cluster.running():
            for victim in ("worker", "caller", "node"):
                trial(cluster, victim, plain.stdout)


if __name__ == "__main__":
    typer.run(main)

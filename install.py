"""Installs the checkout into .venv, with the pinned versions of what serving needs.

On Linux without an NVIDIA GPU it takes PyTorch's CPU build. TORCH_INDEX names another index for PyTorch;
TORCH_INDEX=pypi takes the default build.
"""

# Python 3.6 must get as far as `refusal`, so the syntax is old and some annotations are quoted.

import argparse
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
SCRIPTS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / "python")
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
TORCH = ("torch==", "torchvision==")
NEVER_IMPORTED = (
    r"/tests/|/transformers/models/(?!__init__|auto|siglip|gemma/)|/ray/(rllib|serve|tune|llm)/|/onnx/backend/"
).replace("/", r"[/\\]")
# Unlike pip, this compiles on every core. A few files do not compile, and are never imported either.
COMPILE = [PYTHON, "-W", "ignore", "-m", "compileall", "-qq", "-j", "0", "-x", NEVER_IMPORTED, ".venv/lib"]
SOURCE = ["app.py", "noc", "human_eval", "db"]


def this_platform() -> "tuple[str, str, str]":
    """The system, the processor that this Python is built for, and the version of macOS or of glibc."""
    if sys.platform == "win32":  # On Arm, `machine` says so even of an x64 Python.
        return "Windows", sysconfig.get_platform().split("-")[-1], ""
    library, version = platform.libc_ver()
    return platform.system(), platform.machine(), version if library == "glibc" else platform.mac_ver()[0]


def refusal(python: "tuple[int, ...]", system: str, machine: str, version: str) -> str:
    """Why the pins have no wheels for this platform, or nothing."""
    release = tuple(int(part) for part in version.split(".")[:2] if part.isdigit())
    if not (3, 11) <= python < (3, 15) or python == (3, 14, 1):
        return (
            f"This is Python {'.'.join(map(str, python))}. The code needs 3.11 or later, and PyTorch has no wheels for "
            "3.15 or 3.14.1. Name another, as in `make run PYTHON=python3.13` or `py -3.13 install.py`."
        )
    if (system, machine) == ("Darwin", "x86_64"):
        return "PyTorch has no recent wheels for Intel Macs. On Apple silicon, use a Python built for arm64."
    if system == "Darwin" and release < (14,):
        return f"The pinned PyTorch and ONNX Runtime need macOS 14. On {version}, `pip install .` tries older ones."
    if system == "Windows" and machine != "amd64":
        return "On Windows, the pinned PyTorch needs a Python built for x64. Windows 11 on Arm can run one."
    if system not in ("Darwin", "Windows") and (system != "Linux" or machine not in ("x86_64", "aarch64")):
        return f"PyTorch has no wheels for {system} on {machine}."
    if system == "Linux" and release < (2, 28):
        return f"PyTorch and ONNX Runtime need glibc 2.28 or later, and this Linux has {version or 'no glibc'}."
    return ""


def pins(name: str) -> "list[str]":
    lines = (ROOT / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def pip_install(*arguments: str, **variables: str) -> None:
    command = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--no-compile", *arguments]
    subprocess.run(command, cwd=ROOT, env=dict(os.environ, **variables), check=True)


def is_installed(pin: str) -> bool:
    """Whether any build of that version is."""
    name, version = pin.split("==")
    script = f"from importlib.metadata import version; print(version({name!r}).split('+')[0])"
    return subprocess.run([PYTHON, "-c", script], capture_output=True, text=True).stdout.strip() == version


def has_nvidia_gpu() -> bool:
    program = shutil.which("nvidia-smi")
    return program is not None and b"GPU 0" in subprocess.run([program, "--list-gpus"], capture_output=True).stdout


def torch_index() -> str:
    """Only on Linux does the default build bring CUDA."""
    return os.environ.get("TORCH_INDEX") or (CPU_INDEX if sys.platform == "linux" and not has_nvidia_gpu() else "pypi")


def install_torch(pair: "list[str]", index: str) -> None:
    """torchvision imports only beside the torch that it was built with, so both are replaced, from one index."""
    if all(map(is_installed, pair)):
        return
    arguments = ["--no-deps", "--force-reinstall", *pair]
    if index != "pypi":
        try:
            # pip would add the user's other sources, which may hold the default build. It installs nothing until it
            # has both files whole.
            with tempfile.TemporaryDirectory() as empty:
                sources = {"PIP_INDEX_URL": index, "PIP_EXTRA_INDEX_URL": index, "PIP_FIND_LINKS": Path(empty).as_uri()}
                return pip_install("--timeout", "10", "--retries", "1", *arguments, **sources)
        except subprocess.CalledProcessError:
            print(
                f"\nCould not get PyTorch from {index}.\nGoing on with its default build, which on Linux is 5 GB "
                "larger. To try that index again, delete .venv.\n",
                file=sys.stderr,
            )
    pip_install(*arguments)


def install(dev: bool, dependencies_only: bool) -> None:
    wanted = pins("requirements.txt") + (pins("requirements-dev.txt") if dev else [])
    torch = [pin for pin in wanted if pin.startswith(TORCH)]
    if not shutil.which("pip", path=SCRIPTS):
        subprocess.run([sys.executable, "-m", "venv", SCRIPTS.parent], check=True)
    pip_install("--no-deps", *(pin for pin in wanted if pin not in torch))
    with subprocess.Popen(COMPILE, cwd=ROOT):  # The rest compiles while PyTorch is unpacked.
        install_torch(torch, torch_index())
        pip_install("--constraint", "requirements.txt", *torch)  # A build names its own CUDA libraries, if any.
    if not dependencies_only:
        pip_install("--no-deps", "--no-build-isolation", "--editable", ".")
    subprocess.run(COMPILE + ([] if dependencies_only else SOURCE), cwd=ROOT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true", help="add every extra, and the tools for tests and linting")
    parser.add_argument("--dependencies-only", action="store_true", help="leave out the checkout, for a Docker layer")
    options = parser.parse_args()
    reason = refusal(sys.version_info[:3], *this_platform())
    if not reason and (sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED")):
        reason = "The pins have wheels only for the usual CPython, not for PyPy or a free-threaded build."
    if reason:
        sys.exit(f"Error: {reason} docs/install.md lists the platforms.")
    try:
        install(options.dev, options.dependencies_only)
    except subprocess.CalledProcessError:
        sys.exit("Error: the install stopped, for the reason above. Run it again to go on from there.")
    except OSError as error:
        sys.exit(f"Error: {error}. If .venv was made by a Python that has gone, delete it.")
    except KeyboardInterrupt:
        sys.exit("Stopped. Run it again to go on from there.")
    print(f"Installed. The commands are in {SCRIPTS}.")


if __name__ == "__main__":
    main()

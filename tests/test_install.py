"""The installer, against tiny stand-in wheels on loopback; and the pins, against what the project declares."""

import ast
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import threading
import tomllib
import venv
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

import install

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def publish(index, name, version, requires=""):
    (index / name).mkdir(parents=True, exist_ok=True)
    about = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(index / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", f"{name}.py,,\n{about}/METADATA,,\n{about}/WHEEL,,\n{about}/RECORD,,\n")


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The address of two indexes: `default`, which pip is set to, and `cpu`."""
    publish(tmp_path / "default", "torch", "1", "Requires-Dist: cuda")
    for name in ("torchvision", "cuda", "server", "linter"):
        publish(tmp_path / "default", name, "1")
    for name in ("torch", "torchvision"):
        publish(tmp_path / "cpu", name, "1+cpu")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith("PIP_") or name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("PIP_INDEX_URL", f"{address}/default")
        monkeypatch.setenv("TORCH_INDEX", f"{address}/cpu")
        yield address
        server.shutdown()


@pytest.fixture
def packages(tmp_path, monkeypatch):
    """The site-packages of a checkout's environment. It borrows this one's pip, which takes seconds to install."""
    shutil.copy(ROOT / "install.py", tmp_path)
    (tmp_path / "requirements.txt").write_text('other==1; os_name == "x"\nserver==1\ntorch==1\ntorchvision==1\n')
    (tmp_path / "requirements-dev.txt").write_text("# Tools\nlinter==1\n")
    venv.create(tmp_path / ".venv", symlinks=True)
    (tmp_path / ".venv/bin/pip").touch(0o755)
    folder = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path / ".venv"}))
    (folder / "pip").symlink_to(distribution("pip").locate_file("pip"))
    monkeypatch.setattr(install, "PYTHON", str(tmp_path / ".venv/bin/python"))
    return folder


def versions(packages):
    return {package.name: package.version for package in distributions(path=[str(packages)])}


def run_installer(checkout, *options):
    command = [sys.executable, checkout / "install.py", "--dependencies-only", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_serving_gets_the_cpu_build_and_the_rest_is_added_without_replacing_it(site, packages, tmp_path):
    serving = {"server": "1", "torch": "1+cpu", "torchvision": "1+cpu"}
    run_installer(tmp_path)
    assert versions(packages) == serving
    assert {path.name.split(".")[0] for path in packages.glob("__pycache__/*")} == set(serving)
    shutil.rmtree(tmp_path / "cpu")
    assert "default build" not in run_installer(tmp_path, "--dev")
    assert versions(packages) == serving | {"linter": "1"}


def test_an_index_that_cannot_be_reached_gives_the_default_build_and_says_so(site, packages, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", f"{site}/default/torch/ {site}/default/torchvision/")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TORCH_INDEX", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "Going on with its default build" in run_installer(tmp_path)
    assert versions(packages) == {"server": "1", "torch": "1", "torchvision": "1", "cuda": "1"}


def test_two_builds_are_never_mixed_when_a_pin_moves_and_the_index_fails_half_way(site, packages, tmp_path):
    for wheel in tmp_path.glob("cpu/*/*.whl"):
        shutil.unpack_archive(wheel, packages, "zip")
    publish(tmp_path / "default", "torchvision", "2")
    (tmp_path / "cpu/torchvision/torchvision-2+cpu-py3-none-any.whl").write_bytes(b"PK\3\4 cut short")
    install.install_torch(["torch==1", "torchvision==2"], f"{site}/cpu")
    assert versions(packages) == {"torch": "1", "torchvision": "2"}


@pytest.mark.parametrize(
    ("script", "index"),
    [("", install.CPU_INDEX), ("echo No driver; exit 9", install.CPU_INDEX), ("echo GPU 0: A GPU", "pypi")],
)
def test_only_a_working_nvidia_gpu_gets_the_default_build_on_linux(tmp_path, monkeypatch, script, index):
    if script:
        (tmp_path / "nvidia-smi").touch(0o755)
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("TORCH_INDEX", raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    assert install.torch_index() == index


@pytest.mark.parametrize(
    ("platform", "reason"),
    [
        (("Linux", "x86_64", "2.28"), ""),
        (("Linux", "aarch64", "2.41"), ""),
        (("Darwin", "arm64", "14.0"), ""),
        (("Darwin", "arm64", "26.1.1"), ""),
        (("Windows", "amd64", ""), ""),
        (("Linux", "x86_64", "2.27"), "has 2.27"),
        (("Linux", "x86_64", ""), "no glibc"),
        (("Linux", "armv7l", "2.36"), "armv7l"),
        (("FreeBSD", "amd64", ""), "FreeBSD"),
        (("Darwin", "arm64", "13.7"), "macOS 14"),
        (("Darwin", "x86_64", "15.1"), "Intel"),
        (("Windows", "arm64", ""), "x64"),
    ],
)
def test_a_platform_without_wheels_is_refused_with_the_reason(platform, reason):
    refusal = install.refusal((3, 12, 0), *platform)
    assert reason in refusal if reason else refusal == ""


def test_the_installer_parses_on_an_old_python_and_refuses_those_that_pip_would():
    ast.parse((ROOT / "install.py").read_text("utf-8"), feature_version=(3, 6))
    for python in [(3, minor, patch) for minor in range(6, 17) for patch in range(3)]:
        is_allowed = ".".join(map(str, python)) in SpecifierSet(PROJECT["requires-python"])
        assert is_allowed == (install.refusal(python, "Linux", "x86_64", "2.36") == "")


def needed_for(requirements, extras=(), seen=None):
    """Every requirement that pip would follow from these on this platform."""
    seen = set() if seen is None else seen
    for needed in map(Requirement, requirements):
        applies = not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in ("", *extras))
        if applies and needed not in seen and not needed.name.startswith(("nvidia-", "cuda-", "triton", "novel-")):
            seen.add(needed)
            needed_for(distribution(needed.name).requires or [], needed.extras, seen)
    return seen


@pytest.mark.parametrize("dev", [False, True])
def test_the_pins_are_all_that_is_needed_and_no_more(dev):
    declared = [*PROJECT["dependencies"], "hatchling", "editables"]
    declared += [name for extra in PROJECT["optional-dependencies"].values() for name in extra if dev]
    lines = install.pins("requirements.txt") + (install.pins("requirements-dev.txt") if dev else [])
    pins = [pin for pin in map(Requirement, lines) if not pin.marker or pin.marker.evaluate()]
    pinned = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    needed = needed_for(declared)
    assert sorted(pin.name for pin in pins) == sorted({canonicalize_name(each.name) for each in needed})
    assert [each for each in needed if pinned[canonicalize_name(each.name)] not in each.specifier] == []

"""Checks that the installer accepts just those platforms for which the pins resolve to wheels. It needs uv.

    python -m benchmarks.platforms

Nothing is installed or run, so this says nothing of how the product behaves there.
"""

import os
import re
import subprocess
import sys

from install import ROOT, pins, refusal

MINORS = range(11, 16)
PLATFORMS = [
    *(
        (f"{machine}-manylinux_{glibc.replace('.', '_')}", "Linux", machine, glibc)
        for machine in ("x86_64", "aarch64")
        for glibc in ("2.17", "2.28")
    ),
    ("x86_64-unknown-linux-musl", "Linux", "x86_64", ""),
    ("aarch64-apple-darwin", "Darwin", "arm64", "13.0"),
    ("aarch64-apple-darwin", "Darwin", "arm64", "14.0"),
    ("x86_64-apple-darwin", "Darwin", "x86_64", "15.0"),
    ("x86_64-pc-windows-msvc", "Windows", "amd64", ""),
    ("aarch64-pc-windows-msvc", "Windows", "arm64", ""),
]
"""uv's name for each, and then the installer's."""


def fault(files: list[str], target: str, macos: str, minor: int) -> str:
    """What would stop the install: a pin without a wheel, or a dependency without a pin."""
    command = [sys.executable, "-m", "uv", "pip", "compile", *files, "--python-platform", target]
    command += ["--python-version", f"3.{minor}.2", "--only-binary", ":all:", "--no-binary", "face-recognition-models"]
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos}
    done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    if done.returncode:
        if "No solution found" not in done.stderr:
            sys.exit(done.stderr)
        return "no wheels"
    pinned = {pin.partition("==")[0] for name in files for pin in pins(name)}
    unpinned = set(re.findall(r"^(?!nvidia-|cuda-|triton)(\S+)==", done.stdout, re.MULTILINE)) - pinned
    return f"no pin for {', '.join(sorted(unpinned))}" if unpinned else ""


def main() -> None:
    wrong = 0
    for target, system, machine, version in PLATFORMS:
        for minor in MINORS:
            is_accepted = not refusal((3, minor, 2), system, machine, version)
            files = ["requirements.txt", *["requirements-dev.txt"] * is_accepted]
            found = fault(files, target, version if system == "Darwin" else "", minor)
            wrong += is_accepted == bool(found)
            verdict = "accepted" if is_accepted else "refused"
            print(f"{system:8}{machine:8}{version:6}Python 3.{minor}  {verdict:9}{found or 'resolves'}", flush=True)
    if wrong:
        sys.exit(f"The installer and the pins disagree in {wrong} cases.")


if __name__ == "__main__":
    main()

"""The build tree, as the Python tests see it."""

import functools
import json
import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TENON_BUILD_DIR", SOURCE / "build"))
CUDA = Path(os.environ.get("TENON_CUDA_DIR", "/usr/local/cuda"))
TENON = BUILD / "bin" / "tenon"
INCLUDE = BUILD / "include"
SHARE = BUILD / "share" / "tenon"
EXHAUSTIVE = os.environ.get("TENON_EXHAUSTIVE") == "1"
# Compiles a kernel to bitcode for `tenon link`.
CLANG = ["clang-22", "-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-nocudainc"]
CLANG += ["-nocudalib", "-std=c++20", "-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c"]


def attempt(*command, **options):
    """Runs a program and returns the finished process, whatever its exit status."""
    return subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **options
    )


def run(*command, **options):
    """Runs a program that must succeed, and returns its standard output."""
    done = attempt(*command, **options)
    assert done.returncode == 0, (
        f"{done.args} exited with {done.returncode}:\n{done.stderr[-4000:]}"
    )
    return done.stdout


@functools.cache
def manifest():
    return json.loads(run(TENON, "list", "--json"))


def targets():
    """Every target, oldest first."""
    return max((function["targets"] for function in manifest()), key=len)


def blackwell_targets():
    """All in an exhaustive run, or else one of each line of GPUs."""
    return [t for t in targets() if t.startswith("sm_1")] if EXHAUSTIVE else ["sm_100a", "sm_120"]


def chosen(accept, every=EXHAUSTIVE):
    """The accepted functions: all in an exhaustive run, or else each entry's first and last."""
    functions = [function for function in manifest() if accept(function)]
    if every:
        return functions
    entries = {}
    for function in functions:
        entries.setdefault((function["family"], function["entry"], function["kind"]), []).append(
            function
        )
    return list(
        {f["name"]: f for group in entries.values() for f in (group[0], group[-1])}.values()
    )

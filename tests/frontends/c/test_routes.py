"""The whole conformance suite, as NVIDIA's compilers build its kernels."""

import json
from pathlib import Path

import pytest
from built import BUILD, EXHAUSTIVE, SOURCE, attempt, run
from frontend import CONFORM
from routes import lto, nvcc, nvrtc

pytestmark = pytest.mark.skipif(not EXHAUSTIVE, reason="needs ./dev test --exhaustive")


def modules():
    """Each module's name, bitcode, source, target and options, as the build lists them."""
    for folder in ("conformance", "gemm"):
        for line in (BUILD / "tests" / folder / "modules.txt").read_text().splitlines():
            name, bitcode, source, target, *options = line.removesuffix(";").split(";")
            # This one tests the C library that only `tenon link` has.
            if name != "sm_90a/runtime.ptx":
                yield name, bitcode, Path(source), target, options


def build(route, folder, name, bitcode, source, target, options):
    calls = {"calls": run("llvm-dis-22", bitcode, "-o", "-")} if route is lto else {}
    options = [*options, "-std=c++20", f"-I{SOURCE}", f"-I{source.parent}"]
    if route is not nvcc:
        options.append("-default-device")  # for constexpr helpers that the host shares
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(route(source, target, folder, *options, **calls))


@pytest.mark.parametrize("route", [nvcc, nvrtc, lto])
def test_every_case_passes_in_the_simulator(route, tmp_path):
    for module in modules():
        build(route, tmp_path, *module)
    done = attempt(CONFORM, "--backend=sim", "--kernels", tmp_path, "--json=-")
    assert done.returncode == 0, done.stderr[:8000]
    # Only `tenon link` names Tenon's functions, so this shows that its kernels were replaced.
    cases = {case["name"]: case for case in json.loads(done.stdout)["cases"]}
    assert cases["tma_load"]["outcome"] == "passed" and not cases["tma_load"]["functions"]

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
    for folder in ("tests/conformance", "intrinsics/gemm"):
        for line in (BUILD / folder / "modules.txt").read_text().splitlines():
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
    assert sum(case["outcome"] == "passed" for case in json.loads(done.stdout)["cases"]) > 1000


@pytest.mark.parametrize(
    "name, case", [("sm_90a/tma.ptx", "tma_load"), ("gemm/plain_128.ptx", "gemm_every_width")]
)
def test_a_file_in_the_folder_replaces_the_suites_own(name, case, tmp_path):
    assert name in [module[0] for module in modules()]
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text("replaced")
    done = attempt(CONFORM, "--kernels", tmp_path, f"--filter=*.{case}")
    assert done.returncode == 1 and "and not 'replaced'" in done.stdout, done.stdout

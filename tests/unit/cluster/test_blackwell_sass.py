"""Launch control for Blackwell, which is assembled and compared but not run."""

import re
from pathlib import Path

import pytest
from built import CLANG, CUDA, EXHAUSTIVE, INCLUDE, SOURCE, TENON, run

REQUESTS = Path(__file__).with_name("requests.cu")
WORK_LOOPS = SOURCE / "tests" / "conformance" / "kernels" / "work_loop.cc"
TARGETS = ["sm_100a", "sm_120"]
if EXHAUSTIVE:
    TARGETS += ["sm_100", "sm_100f", "sm_103a", "sm_110a", "sm_120a", "sm_121a"]


def disassemble(cubin):
    """Each kernel's instructions, operands included."""
    parts = re.split(r"Function : (\w+)", run("cuobjdump", "-sass", cubin))
    return {
        name: re.findall(r"/\*[0-9a-f]{4}\*/\s+(.*?) ?;", body)
        for name, body in zip(parts[1::2], parts[2::2], strict=True)
    }


def by_bitcode(folder, source, target, *options):
    run(*CLANG, *options, f"-I{INCLUDE}", f"-I{SOURCE}", source, "-o", folder / "k.bc")
    run(TENON, "link", folder / "k.bc", "--arch", target, "-o", folder / "k.cubin")
    return disassemble(folder / "k.cubin")


def by_nvcc(folder, source, target, *options):
    options += ("-x", "cu", "-cubin", f"-arch={target}", f"-I{INCLUDE}", f"-I{SOURCE}")
    run(CUDA / "bin" / "nvcc", *options, source, "-o", folder / "k.cubin")
    return disassemble(folder / "k.cubin")


@pytest.mark.parametrize("target", TARGETS)
def test_requests_and_queries_are_those_of_cuda_ptx(target, tmp_path):
    # CUDA 13.0's cuda::ptx has multicast for no other target.
    options = ["-DMULTICAST"] if target == "sm_100a" else []
    theirs = by_nvcc(tmp_path, REQUESTS, target, "-DLIBCUXX", *options)
    assert len(theirs) == 5 + len(options)
    assert any("UGETNEXTWORKID" in line for line in theirs["request"])
    assert by_bitcode(tmp_path, REQUESTS, target, *options) == theirs
    assert by_nvcc(tmp_path, REQUESTS, target, *options) == theirs


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("route", [by_bitcode, by_nvcc])
def test_the_work_loop_asks_the_hardware_and_takes_no_ticket(route, target, tmp_path):
    kernels = route(tmp_path, WORK_LOOPS, target)
    assert {"work_simple", "work_requested", "work_scheduled"} <= kernels.keys()
    for name, instructions in kernels.items():
        text = "\n".join(instructions)
        assert "UGETNEXTWORKID" in text, name
        assert not re.search(r"\b(ATOMG|CALL|STL|LDL)\b", text), name

"""Blackwell's code, which is assembled and compared but not run."""

import re
from pathlib import Path

import pytest
from built import EXHAUSTIVE, SOURCE, manifest, targets
from sass import by_bitcode, by_nvcc

REQUESTS = Path(__file__).with_name("requests.cu")
WORK_LOOPS = SOURCE / "tests" / "conformance" / "kernels" / "work_loop.cc"
TARGETS = ["sm_100a", "sm_120"]
if EXHAUSTIVE:
    TARGETS = [target for target in targets() if target.startswith("sm_1")]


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


@pytest.mark.parametrize("route", [by_bitcode, by_nvcc])
def test_no_load_into_this_block_takes_a_call_on_sm_120(route, tmp_path):
    loads = [
        function
        for function in manifest()
        if re.fullmatch(
            r"tenon_(cp_async_bulk.*_load(?!.*multicast).*|load_tile)", function["name"]
        )
        and "sm_120" in function["targets"]
    ]
    source = '#include "tenon/kernel.h"\n#include "tenon/bulk.h"\n#include "tenon/tiles.h"\n'
    for load in loads:
        arguments = ", ".join(param["name"] for param in load["params"])
        kernel = load["signature"].replace("tenon_", "probe_", 1)
        source += f"TENON_KERNEL {kernel} {{ {load['name']}({arguments}); }}\n"
    (tmp_path / "loads.cu").write_text(source)
    kernels = route(tmp_path, tmp_path / "loads.cu", "sm_120")
    assert len(kernels) == len(loads) > 30
    assert [name for name, lines in kernels.items() if "CALL.ABS" in "".join(lines)] == []

"""Blackwell's code, which is assembled and compared but not run."""

import re
from pathlib import Path

import pytest
from built import blackwell_targets, manifest
from sass import by_bitcode, by_nvcc

REQUESTS = Path(__file__).with_name("requests.cu")


@pytest.mark.parametrize("target", blackwell_targets())
def test_requests_and_queries_are_those_of_cuda_ptx(target, tmp_path):
    # CUDA 13.0's cuda::ptx has multicast for no other target.
    options = ["-DMULTICAST"] if target == "sm_100a" else []
    theirs = by_nvcc(tmp_path, REQUESTS, target, "-DLIBCUXX", *options)
    assert len(theirs) == 5 + len(options)
    assert any("UGETNEXTWORKID" in line for line in theirs["request"])
    assert by_bitcode(tmp_path, REQUESTS, target, *options) == theirs
    assert by_nvcc(tmp_path, REQUESTS, target, *options) == theirs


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

"""Tenon's Blackwell GEMM takes no more instructions for a k-block than CUTLASS's for the same tile.

A loop is the SASS from the target of a backward branch to that branch, and the one measured is the
shortest that has the instruction which marks it. A wait's retries lie outside it on both sides.
"""

import dataclasses
import re

import pytest
from built import BUILD, CUDA, run
from cutlass_gemms import GEMMS, compile_ptx

BF16 = GEMMS["blackwell_two_blocks"]  # 256 by 128 in clusters of 2 by 2, as Tenon's
E4M3 = dataclasses.replace(
    BF16, tile=(256, 128, 128), a="e4m3", b="e4m3", b_layout="ColumnMajor", alignment=16
)
MXFP8 = dataclasses.replace(
    E4M3, mainloop="KernelTmaWarpSpecialized2SmMxf8f6f4Sm100", scales="ue8m0"
)
PEERS = {"tcgen05_bf16": BF16, "tcgen05_e4m3": E4M3, "tcgen05_mxfp8": MXFP8}
MARKS = {"multiply": r"UTC.MMA\.2CTA", "load": r"UTMALDG\.[2-5]D\.MULTICAST\.2CTA"}


def loop_around(mark, sass):
    code = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(.*?) *;", sass)
    branches = [re.search(r"\bBRA\b.* 0x([0-9a-f]+)$", text) for text in code]
    loops = [code[int(to[1], 16) // 16 : last + 1] for last, to in enumerate(branches) if to]
    return min((loop for loop in loops if re.search(mark, "\n".join(loop))), key=len)


@pytest.mark.parametrize("kernel", PEERS)
def test_loops_are_no_longer_than_cutlass(kernel, tmp_path):
    cubin = tmp_path / "cutlass.cubin"
    options = ["-arch=sm_100a", "-suppress-debug-info"]
    run(CUDA / "bin" / "ptxas", *options, compile_ptx(PEERS[kernel]), "-o", cubin)
    theirs = run("cuobjdump", "-sass", cubin)
    ours = run(
        "cuobjdump", "-sass", "-fun", kernel, BUILD / "intrinsics" / "gemm" / "blackwell.cubin"
    )
    for name, mark in MARKS.items():
        tenon, cutlass = (loop_around(mark, sass) for sass in (ours, theirs))
        print(f"{kernel}, {name}: {len(tenon)} instructions, and {len(cutlass)} in CUTLASS")
        # Each is exactly one k-block.
        for loop in (tenon, cutlass):
            assert len(re.findall(MARKS["multiply"], "\n".join(loop))) == 4 * (name == "multiply")
        assert len(tenon) <= len(cutlass), "\n".join(tenon)

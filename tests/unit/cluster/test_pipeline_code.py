"""A missing proxy fence seldom shows in a result, so this checks the order of the instructions."""

import pytest
from sass import by_bitcode, by_nvcc

SOURCE = """
#include "tenon/kernel.h"
#include "tenon/tenon.h"
TENON_KERNEL void own(uint32_t ring) { tenon_pipeline_release(ring, 0); }
TENON_KERNEL void peer(uint32_t ring) { tenon_pipeline_release_peer(ring, 0, 1); }
TENON_KERNEL void own_unfenced(uint32_t ring) { tenon_pipeline_release_unfenced(ring, 0); }
TENON_KERNEL void peer_unfenced(uint32_t ring) { tenon_pipeline_release_peer_unfenced(ring, 0, 1); }
"""


@pytest.mark.parametrize("route", [by_bitcode, by_nvcc])
def test_a_release_fences_before_it_arrives_unless_it_is_unfenced(route, tmp_path):
    (tmp_path / "release.cu").write_text(SOURCE)
    order = {
        name: [word for line in lines for word in ("FENCE.VIEW.ASYNC", "ARRIVE") if word in line]
        for name, lines in route(tmp_path, tmp_path / "release.cu", "sm_90a").items()
    }
    assert order == {
        "own": ["FENCE.VIEW.ASYNC", "ARRIVE"],
        "peer": ["FENCE.VIEW.ASYNC", "ARRIVE"],
        "own_unfenced": ["ARRIVE"],
        "peer_unfenced": ["ARRIVE"],
    }

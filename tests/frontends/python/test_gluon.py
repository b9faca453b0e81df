"""Kernels built by the real Gluon compiler."""
# ruff: noqa: E402

import pytest
from frontend import toolchain

toolchain("python")

import gluon_cases
import numpy as np
import tenon.triton as tn
import torch
import triton
import triton_cases
from python_frontend import Conformance
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

pytestmark = pytest.mark.filterwarnings("error::tenon.SimulatorWarning")
tma_load = getattr(tma, "async_load", None) or tma.async_copy_global_to_shared


class TestGluon(Conformance):
    name, source = f"gluon_{triton.__version__}", "gluon_cases.py"

    @staticmethod
    def case_ptx(case, sm):
        return triton_cases.ptx_of(getattr(gluon_cases, case), sm)


@tn.gluon_jit(cluster=2)
def swap_rows(rows, out, state: tn.State, pairs):
    """Gluon's own tile, mbarrier and TMA, beside Tenon's work loop and peer memory."""
    tile = gl.allocate_shared_memory(gl.int32, [1, 128], rows.layout)
    arrived = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(arrived, 1)
    loop, words = tn.shared_alloc(tn.WORK_BYTES), tn.shared_alloc(512)
    layout: gl.constexpr = gl.BlockedLayout([1, 1], [1, 32], [1, 4], [1, 0])
    columns = gl.arange(0, 128, gl.SliceLayout(0, layout))[None, :]
    rank, phase = tn.block_rank_in_cluster().to(gl.int32), 0
    pair = tn.work_first(loop, state, pairs)
    while pair >= 0:
        mbarrier.expect(arrived, 512)
        tma_load(rows, [2 * pair + rank, 0], arrived, tile)
        mbarrier.wait(arrived, phase)
        tn.st_peer_u32(tn.map_shared_rank(words + 4 * columns, 1 - rank), tile.load(layout))
        tn.fence_proxy_async_shared()
        tn.cluster_sync()
        gl.store(out + 128 * (2 * pair + rank) + columns, tn.ld_shared_u32(words + 4 * columns))
        tn.cluster_sync()
        pair, phase = tn.work_next(loop), phase ^ 1


def test_a_launch_has_clusters_a_state_and_gluons_own_shared_memory(triton_device):
    rows = torch.arange(60 * 128, dtype=torch.int32, device=triton_device).view(60, 128)
    out, layout = torch.zeros_like(rows), gl.NVMMASharedLayout(0, 32, 2)
    descriptor = TensorDescriptor.from_tensor(rows, [1, 128], layout)
    swap_rows[tn.work_grid(30)](descriptor, out, pairs=30)
    assert torch.equal(out.view(30, 2, 128), rows.view(30, 2, 128).flip(1))


def test_plain_gluon_jit_is_told_what_to_use():
    with tn.simulate(), pytest.raises(Exception, match="gluon_jit in place of @gluon.jit"):
        gluon.jit(gluon_cases.ring_exchange.fn)[(1,)](np.zeros(128, np.uint32))

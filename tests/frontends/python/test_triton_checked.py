"""Triton kernels in the checked build, and those that need a cluster."""
# ruff: noqa: E402

import pytest
from frontend import toolchain

toolchain("python")

import numpy as np
import tenon
import tenon.triton as tn
import triton.language as tl


@pytest.fixture(autouse=True)
def simulated(monkeypatch, tmp_path):
    monkeypatch.setenv("TENON_WAIT_LIMIT_MS", "50")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with tn.simulate():
        yield


def pass_on(out, nbytes):
    word, mbarrier = tn.shared_alloc(4), tn.shared_alloc(8, 8)
    first = tn.tid_x() == 0
    tn.mbarrier_init_if(first, mbarrier, 1)
    tn.fence_mbarrier_init()
    tn.cluster_sync()
    tn.mbarrier_arrive_expect_tx_if(first, mbarrier, nbytes)
    rank = tn.cluster_ctarank()
    peer = (rank + 1) % tn.cluster_nctarank()
    tn.st_async_u32_if(
        first, tn.map_shared_rank(word, peer), rank, tn.map_shared_rank(mbarrier, peer)
    )
    tn.mbarrier_wait_parity_cluster(mbarrier, 0)
    tl.store(out + rank, tn.ld_shared_u32(word))
    tn.cluster_sync()


def test_a_declared_cluster_is_the_default_and_the_only_size():
    kernel, out = tn.jit(pass_on, cluster=3), np.zeros(3, np.int32)
    kernel[(3,)](out, 4)
    assert out.tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match="cluster is 2; pass_on is declared with 3"):
        kernel[(6,)](out, 4, cluster=2)


def test_a_kernel_that_needs_a_cluster_refuses_to_launch_without():
    with pytest.raises(ValueError, match="calls tenon_st_async_u32_if, which needs a cluster"):
        tn.jit(pass_on)[(1,)](np.zeros(1, np.int32), 4)


def test_a_hang_names_its_wait():
    kernel, out = tn.jit(pass_on, cluster=2, checked=True), np.zeros(2, np.int32)
    kernel[(2,)](out, 4)
    assert out.tolist() == [1, 0]
    line = pass_on.__code__.co_firstlineno + 12
    wait = (
        rf"in tenon_mbarrier_wait_parity_cluster at test_triton_checked.py:{line}\n.* and 8 bytes"
    )
    with pytest.raises(tenon.Error, match=wait):
        kernel[(2,)](out, 12)

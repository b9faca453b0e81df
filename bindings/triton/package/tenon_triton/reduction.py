"""A reduction over the programs of a cluster."""
# mypy: disable-error-code="untyped-decorator, no-untyped-def, no-untyped-call, assignment"

import sys
from typing import Any

import triton
import triton.language as tl

from .calls import cluster_size, shared_alloc

tn: Any = sys.modules[str(__package__)]


@triton.jit
def _to_bits(value):
    if value.dtype.primitive_bitwidth == 64:
        return value.to(tl.uint64, bitcast=True)
    else:
        return value.to(tl.uint32, bitcast=True).to(tl.uint64)


@triton.jit
def _from_bits(bits, like):
    if like.dtype.primitive_bitwidth == 64:
        return bits.to(like.dtype, bitcast=True)
    else:
        return bits.to(tl.uint32).to(like.dtype, bitcast=True)


@triton.jit
def _move(value, lane, IS_DOWN: tl.constexpr):
    """The value of that lane of this warp, or of the one that many lanes further."""
    bits = _move_word(_to_bits(value), lane, IS_DOWN).to(tl.uint64)
    if value.dtype.primitive_bitwidth == 64:
        bits |= _move_word(_to_bits(value) >> 32, lane, IS_DOWN).to(tl.uint64) << 32
    return _from_bits(bits, value)


@triton.jit
def _move_word(word, lane, IS_DOWN: tl.constexpr):
    if IS_DOWN:
        return tn.shfl_sync_down_u32(-1, word, lane)
    else:
        return tn.shfl_sync_idx_u32(-1, word, lane)


@triton.jit
def _exchange(values, SIZE: tl.constexpr):
    """Lane `i` of every warp gets the values of rank `i`."""
    slots = shared_alloc(8 * SIZE * len(values))
    mbarrier = shared_alloc(8, 8)
    thread = tn.tid_x()
    tn.mbarrier_init_if(thread == 0, mbarrier, 1)
    tn.fence_mbarrier_init()
    # A full release would wait for every global access in flight, and cost a quarter of the speed.
    tn.fence_release_sync_restrict()
    tn.cluster_arrive_relaxed()
    tn.cluster_wait()

    tn.mbarrier_arrive_expect_tx_if(thread == 0, mbarrier, 8 * SIZE * len(values))
    peer = thread % SIZE
    own = tn.map_shared_rank(slots + 8 * tn.block_rank_in_cluster(), peer)
    for i in tl.static_range(len(values)):
        tl.static_assert(not values[i].type.is_block(), "cluster_reduce takes scalars")
        tl.static_assert(
            values[i].dtype.primitive_bitwidth >= 32, "cluster_reduce takes 32 or 64 bits"
        )
        word = _to_bits(values[i])
        tn.st_async_u64_if(
            thread < SIZE, own + 8 * SIZE * i, word, tn.map_shared_rank(mbarrier, peer)
        )
    tn.mbarrier_wait_parity_cluster(mbarrier, 0)

    gathered = ()
    for i in tl.static_range(len(values)):
        wide = tn.ld_shared_u64(slots + 8 * SIZE * i + 8 * (thread % 32 % SIZE))
        gathered += (_from_bits(wide, values[i]),)
    tn.sync_threads()
    tn.mbarrier_inval_if(thread == 0, mbarrier)
    return gathered


@triton.jit
def _reduce(values, combine):
    SIZE: tl.constexpr = cluster_size()
    if SIZE > 1:
        values = _exchange([tl.core.to_tensor(value) for value in values], SIZE)
        for step in tl.static_range(4):
            if 1 << step < SIZE:
                results = combine(*values, *[_move(value, 1 << step, True) for value in values])
                if len(values) == 1:
                    results = (results,)
                has_partner = tn.tid_x() % 32 + (1 << step) < SIZE
                kept = ()
                for i in tl.static_range(len(values)):
                    kept += (tl.where(has_partner, results[i], values[i]),)
                values = kept
        values = [_move(value, 0, False) for value in values]
    return values


@triton.jit
def cluster_reduce(values, combine):
    """`tl.reduce` over a cluster, of a scalar or a tuple of scalars from each of its programs.

    Every program calls it, and gets the same bits. `combine` is associative, and gets the lower
    rank's values first. It uses the cluster's barrier, but orders no other access to memory.
    """
    if isinstance(values, tl.tuple):
        return _reduce(values, combine)
    else:
        return _reduce((values,), combine)[0]

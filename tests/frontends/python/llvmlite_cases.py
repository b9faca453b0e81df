"""The conformance cases in llvmlite. `tenon-conform --list` has their conventions."""

from own_compiler import I32, I64, PTR, Kernel, tma_multicast_load


def slot(k, words, block):
    return k.gep(words, [k.add(k.mul(block, I32(128)), k.tenon_tid_x())], source_etype=I32)


def ranks_and_barriers(arch):
    k = Kernel("ranks_and_barriers", [PTR, I32], arch)
    slots, cluster_size = k.function.args
    block, rank = k.tenon_ctaid_x(), k.tenon_block_rank_in_cluster()
    next_block = k.add(k.sub(block, rank), k.urem(k.add(rank, I32(1)), cluster_size))
    k.store(k.add(k.mul(rank, I32(1000)), k.tenon_tid_x()), slot(k, slots, block))
    k.tenon_cluster_sync()
    value = k.load(slot(k, slots, next_block), typ=I32)
    k.tenon_cluster_arrive()
    k.tenon_cluster_wait()
    k.store(value, slot(k, slots, block))
    return k


def ring_exchange(arch):
    k = Kernel("ring_exchange", [PTR], arch)
    thread, block = k.tenon_tid_x(), k.tenon_ctaid_x()
    word = k.add(k.tenon_dynamic_shared(16), k.mul(thread, I32(4)))
    next_rank = k.urem(k.add(k.tenon_cluster_ctarank(), I32(1)), k.tenon_cluster_nctarank())
    k.tenon_cluster_sync()
    value = k.add(k.mul(block, I32(1000)), thread)
    k.tenon_st_peer_u32(k.tenon_map_shared_rank(word, next_rank), value)
    k.tenon_cluster_sync()
    k.store(k.tenon_ld_shared_u32(word), slot(k, k.function.args[0], block))
    return k


def work_loop(arch):
    k = Kernel("work_loop", [PTR, PTR, I32], arch)
    counts, state, pieces = k.function.args
    loop, piece = k.tenon_dynamic_shared(16), k.alloca(I32)
    k.store(k.tenon_work_first(loop, state, pieces), piece)
    test, body, done = (k.append_basic_block() for _ in range(3))
    k.branch(test)
    k.position_at_end(test)
    k.cbranch(k.icmp_signed(">=", k.load(piece), I32(0)), body, done)
    k.position_at_end(body)
    k.tenon_red_global_add_u32(k.gep(counts, [k.load(piece)], source_etype=I32), 1)
    k.store(k.tenon_work_next(loop), piece)
    k.branch(test)
    k.position_at_end(done)
    return k


def gather_rows(arch):
    k = Kernel("gather_rows", [PTR, I64, I64, I64, PTR, I64, PTR, I64], arch)
    *matrix, indices, count, out, out_columns = k.function.args
    tile, layout = k.tenon_dynamic_shared(128), k.tenon_tile_layout(32, 64, 2, 128)
    row = k.mul(k.zext(k.tenon_ctaid_x(), I64), I64(32))
    column = k.mul(k.zext(k.tenon_ctaid_y(), I64), I64(64))
    own, thread = k.gep(indices, [row], source_etype=I32), k.tenon_tid_x()
    k.tenon_gather_tile_i32(tile, layout, *matrix, own, k.sub(count, row), column, thread, 128)
    k.tenon_tile_wait(0, 128)
    pitch = k.mul(out_columns, I64(2))
    k.tenon_store_tile(tile, layout, out, count, out_columns, pitch, row, column, thread, 128)
    return k


BUILDERS = [ranks_and_barriers, ring_exchange, work_loop, tma_multicast_load, gather_rows]

# The conformance cases in Julia. `tenon-conform --list` has their conventions.
using Tenon: Elements, RowMajor, TensorMap, Tile, WorkLoop

function ranks_and_barriers(pointer::Ptr{UInt32}, cluster_size::UInt32)
    slots = Elements(pointer)
    thread, block, rank = Tenon.tid_x(), Tenon.ctaid_x(), Tenon.block_rank_in_cluster()
    next_block = block - rank + (rank + 1) % cluster_size
    slots[128block+thread+1] = 1000rank + thread
    Tenon.cluster_sync()
    value = slots[128next_block+thread+1]
    Tenon.cluster_arrive()
    Tenon.cluster_wait()
    slots[128block+thread+1] = value
    return
end

function ring_exchange(out::Ptr{UInt32})
    thread, block = Tenon.tid_x(), Tenon.ctaid_x()
    word = Tenon.dynamic_shared(16) + 4thread
    next_rank = (Tenon.cluster_group_block_rank() + 1) % Tenon.cluster_group_num_blocks()
    Tenon.cluster_group_sync()
    peer = Tenon.map_shared_rank(Tenon.dynamic_shared(16), next_rank)
    Tenon.st_peer_u32(peer + 4thread, 1000block + thread)
    Tenon.cluster_group_sync()
    Elements(out)[128block+thread+1] = Tenon.ld_shared_u32(word)
    return
end

function work_loop(counts::Ptr{UInt32}, state::Ptr{UInt64}, pieces::UInt32)
    for piece in WorkLoop(Tenon.dynamic_shared(16), state, pieces)
        Tenon.red_global_add_u32(counts + 4piece, 1)
    end
end

function tma_multicast_load(map::Ptr{TensorMap}, out::Ptr{UInt32})
    tile = Tile{UInt32}(Tenon.dynamic_shared(128), (4, 32); threads = 128)
    mbarrier = tile.start + Tenon.tile_bytes(tile)
    thread, block, rank = Tenon.tid_x(), Tenon.ctaid_x(), Tenon.block_rank_in_cluster()
    Tenon.mbarrier_init_if(thread == 0, mbarrier, 1)
    Tenon.fence_mbarrier_init()
    Tenon.cluster_sync()
    if thread == 0
        row = block ÷ 2 * 4
        Tenon.load_tile_multicast(tile.start, tile.layout, map, 0, row, mbarrier, 2, rank, 0b11)
        Tenon.tile_arrive(mbarrier)
    end
    Tenon.tile_wait_mbarrier(mbarrier, 0)
    word = Tenon.ld_shared_u32(Tenon.tile_address(tile, divrem(thread, 32)...))
    Elements(out)[128block+thread+1] = word
    Tenon.cluster_sync()
end

function gather_rows(matrix::Ptr{UInt16}, rows::Int64, columns::Int64, pitch_bytes::Int64,
    indices::Ptr{Int32}, count::Int64, out::Ptr{UInt16}, out_columns::Int64)
    tile = Tile{UInt16}(Tenon.dynamic_shared(128), (32, 64); threads = 128, swizzle = 128)
    row, column = 32Tenon.ctaid_x(), 64Tenon.ctaid_y()
    source = RowMajor(matrix, rows, columns, pitch_bytes)
    Tenon.gather_tile(tile, source, indices + 4row, count - row, column)
    Tenon.tile_wait(0, 128)
    Tenon.store_tile(tile, RowMajor(out, count, out_columns), row, column)
end

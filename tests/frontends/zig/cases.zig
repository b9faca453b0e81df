//! The conformance cases in Zig. `tenon-conform --list` has their conventions.

const tenon = @import("tenon");
const Map = *const tenon.TensorMap;

export fn ranks_and_barriers(slots: [*]u32, cluster_size: u32) callconv(tenon.kernel) void {
    const thread = tenon.tid_x();
    const block = tenon.ctaid_x();
    const rank: u32 = @intCast(tenon.block_rank_in_cluster());
    const next_block = block - rank + (rank + 1) % cluster_size;
    slots[128 * block + thread] = 1000 * rank + thread;
    tenon.cluster_sync();
    const value = slots[128 * next_block + thread];
    tenon.cluster_arrive();
    tenon.cluster_wait();
    slots[128 * block + thread] = value;
}

export fn ring_exchange(out: [*]u32) callconv(tenon.kernel) void {
    const thread = tenon.tid_x();
    const words = tenon.dynamic_shared(16);
    const next = tenon.map_shared_rank(words, (tenon.cluster_ctarank() + 1) % tenon.cluster_nctarank());
    tenon.cluster_sync();
    tenon.st_peer_u32(next.add(4 * thread), 1000 * tenon.ctaid_x() + thread);
    tenon.cluster_sync();
    out[128 * tenon.ctaid_x() + thread] = tenon.ld_shared_u32(words + 4 * thread);
}

export fn work_loop(counts: [*]u32, state: ?*u64, pieces: u32) callconv(tenon.kernel) void {
    var work: tenon.WorkLoop = .init(tenon.dynamic_shared(16), state, pieces);
    while (work.next()) |piece| tenon.red_global_add_u32(&counts[piece], 1);
    if (work.next() != null) @trap();
}

export fn tma_multicast_load(map: Map, out: [*]u32) callconv(tenon.kernel) void {
    const tile: tenon.Tile(u32) = .init(tenon.dynamic_shared(128), .{ 4, 32 }, 0, 128);
    const mbarrier = tile.end();
    const thread = tenon.tid_x();
    const block = tenon.ctaid_x();
    tenon.mbarrier_init_if(thread == 0, mbarrier, 1);
    tenon.fence_mbarrier_init();
    tenon.cluster_sync();
    if (thread == 0) {
        const row: i32 = @intCast(block / 2 * 4);
        tenon.load_tile_multicast(tile.start, tile.layout, map, 0, row, mbarrier, 2, tenon.cluster_ctarank(), 0b11);
        tenon.tile_arrive(mbarrier);
    }
    tenon.tile_wait_mbarrier(mbarrier, 0);
    out[128 * block + thread] = tenon.ld_shared_u32(tile.address(thread / 32, thread % 32));
    tenon.cluster_sync();
}

export fn gather_rows(base: [*]const u16, rows: i64, columns: i64, pitch_bytes: i64, indices: [*]const i32, count: i64, out: [*]u16, out_columns: i64) callconv(tenon.kernel) void {
    const tile: tenon.Tile(u16) = .init(tenon.dynamic_shared(128), .{ 32, 64 }, 128, 128);
    const row = 32 * tenon.ctaid_x();
    const column = 64 * tenon.ctaid_y();
    tile.gather(.{ .base = base, .rows = rows, .columns = columns, .pitch_bytes = pitch_bytes }, indices + row, count - row, column);
    tenon.tile_wait(0, 128);
    tile.store(.dense(out, count, out_columns), row, column);
}

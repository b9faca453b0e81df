//! Clusters take tiles from a work loop, load them by TMA and scatter their rows.

const tenon = @import("tenon");

export fn scatter_rows(source: *const tenon.TensorMap, indices: [*]const i32, result: [*]f32, rows: u32, state: ?*u64) callconv(tenon.kernel) void {
    const tile: tenon.Tile(f32) = .init(tenon.dynamic_shared(128), .{ 32, 64 }, 0, 128);
    const mbarrier = tile.end() + tenon.WORK_BYTES;
    const leader = tenon.tid_x() == 0;
    tenon.mbarrier_init_if(leader, mbarrier, 1);
    tenon.fence_mbarrier_init();

    var work: tenon.WorkLoop = .init(tile.end(), state, (rows + 63) / 64);
    var parity: u32 = 0;
    while (work.next()) |piece| : (parity ^= 1) {
        const row = 64 * piece + 32 * tenon.cluster_ctarank();
        if (leader) {
            tile.loadTma(source, @intCast(row), 0, mbarrier);
            tenon.tile_arrive(mbarrier);
        }
        tenon.tile_wait_mbarrier(mbarrier, parity);
        tile.scatter(.dense(result, rows, 64), indices + row, @as(i64, rows) - row, 0);
        tenon.fence_proxy_async_shared(); // these reads come before TMA refills the tile
    }
}

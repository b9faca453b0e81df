const tenon = @import("tenon");
const Map = *const tenon.TensorMap;

export fn wgmma_gemm_tile(a: Map, b: Map, c: [*]f32, n: u32, k: u32) callconv(tenon.kernel) void {
    const a_tile: tenon.Tile(u16) = .init(tenon.dynamic_shared(1024), .{ 64, 64 }, 128, 128);
    const b_tile: tenon.Tile(u16) = .init(a_tile.end(), .{ 64, 64 }, 128, 128);
    const mbarrier = b_tile.end();
    const thread = tenon.tid_x();
    const row = 64 * tenon.ctaid_y();
    const column = 64 * tenon.ctaid_x();
    tenon.mbarrier_init_if(thread == 0, mbarrier, 1);
    tenon.fence_mbarrier_init();
    tenon.sync_threads();

    var sums: [32]f32 = @splat(0);
    for (0..k / 64) |step| {
        if (thread == 0) {
            a_tile.loadTma(a, @intCast(row), @intCast(64 * step), mbarrier);
            b_tile.loadTma(b, @intCast(column), @intCast(64 * step), mbarrier);
            tenon.tile_arrive(mbarrier);
        }
        tenon.tile_wait_mbarrier(mbarrier, @intCast(step % 2));
        tenon.wgmma_fence_f32(&sums);
        inline for (.{ 0, 32, 64, 96 }) |bytes| {
            const a_slice = tenon.wgmma_descriptor_k_major(a_tile.start + bytes, 128);
            const b_slice = tenon.wgmma_descriptor_k_major(b_tile.start + bytes, 128);
            tenon.wgmma_mma_async_m64n64k16_f32_bf16_bf16_ss(&sums, a_slice, b_slice, true, 0);
        }
        tenon.wgmma_commit_group();
        tenon.wgmma_wait_group_f32(&sums, 0);
        tenon.sync_threads();
    }
    for (sums, 0..) |sum, i| {
        const y = row + tenon.fragment_accumulator_row(thread, @intCast(i));
        const x = column + tenon.fragment_accumulator_column(thread, @intCast(i));
        c[y * n + x] = sum;
    }
}

//! The algorithm of tests/conformance/frontend_gemm/kernel.cc. Link it with `--launch-bounds=384,1`.
#![no_std]

use tenon::{Shared, TensorMap};

const STAGES: u32 = 4;
const BOX_BYTES: u32 = 64 * 128;
const A_BYTES: u32 = 2 * BOX_BYTES;
const STAGE_BYTES: u32 = A_BYTES + 4 * BOX_BYTES;
const CONSUMER_WARPS: u32 = 8;

#[tenon::kernel]
unsafe fn frontend_gemm(a: *const TensorMap, b: *const TensorMap, c: *const TensorMap, k: u32) {
    let tiles = tenon::dynamic_shared(1024);
    let barriers = tiles + STAGES * STAGE_BYTES;
    let thread = tenon::tid_x();
    let (row, column) = (128 * tenon::ctaid_x() as i32, 256 * tenon::ctaid_y() as i32);
    unsafe {
        let warpgroup = tenon::shfl_sync_idx_u32(u32::MAX, thread / 128, 0);
        tenon::pipeline_init_if(thread == 0, barriers, STAGES, 1, CONSUMER_WARPS);
        tenon::sync_threads();

        if warpgroup == 2 {
            tenon::setmaxnreg_dec::<40>();
            let mut cursor = 0;
            for depth in (0..k).step_by(64).take_while(|_| thread == 256) {
                let stage = tiles + tenon::pipeline_stage(cursor) * STAGE_BYTES;
                let full = tenon::pipeline_full_barrier(barriers, cursor);
                tenon::pipeline_acquire(barriers, cursor);
                tenon::pipeline_commit_tx(barriers, cursor, STAGE_BYTES);
                tenon::cp_async_bulk_tensor_2d_load(stage, a, depth as i32, row, full);
                tenon::cp_async_bulk_tensor_2d_load(stage + A_BYTES, b, depth as i32, column, full);
                cursor = tenon::pipeline_next(cursor, STAGES);
            }
            return;
        }
        tenon::setmaxnreg_inc::<232>();
        let sums = multiply(tiles, barriers, warpgroup, k);

        // The result takes the stages' place, once both warpgroups have finished with them.
        let result = tiles + warpgroup * 4 * BOX_BYTES;
        tenon::bar_sync(1, 256);
        tenon::store_accumulator_bf16(result, sums.as_ptr(), 256, 128);
        tenon::bar_sync(2 + warpgroup, 128);
        if thread.is_multiple_of(128) {
            for i in 0..4 {
                let (x, y) = (column + 64 * i as i32, row + 64 * warpgroup as i32);
                tenon::cp_async_bulk_tensor_2d_store(c, x, y, result + i * BOX_BYTES);
            }
            tenon::cp_async_bulk_commit_group();
            tenon::cp_async_bulk_wait_group_read::<0>();
        }
    }
}

unsafe fn multiply(tiles: Shared, barriers: Shared, warpgroup: u32, k: u32) -> [f32; 128] {
    let mut sums = [0.0; 128];
    let (mut cursor, mut previous) = (0, 0);
    unsafe {
        for depth in (0..k).step_by(64) {
            let stage = tiles + tenon::pipeline_stage(cursor) * STAGE_BYTES;
            let a = tenon::wgmma_descriptor_k_major(stage + warpgroup * BOX_BYTES, 128);
            let b = tenon::wgmma_descriptor_k_major(stage + A_BYTES, 128);
            tenon::pipeline_wait(barriers, cursor);
            tenon::wgmma_fence_f32(&mut sums);
            for bytes in (0..128).step_by(32) {
                let [a, b] = [a, b].map(|tile| tenon::wgmma_descriptor_advance(tile, bytes));
                tenon::wgmma_mma_async_m64n256k16_f32_bf16_bf16_ss::<0>(&mut sums, a, b, true);
            }
            tenon::wgmma_commit_group();
            // The multiplies before these have finished, and with them their stage.
            tenon::wgmma_wait_group_f32::<1>(&mut sums);
            let releases = depth != 0 && tenon::tid_x().is_multiple_of(32);
            tenon::pipeline_release_unfenced_if(releases, barriers, previous);
            (previous, cursor) = (cursor, tenon::pipeline_next(cursor, STAGES));
        }
        tenon::wgmma_wait_group_f32::<0>(&mut sums);
    }
    sums
}

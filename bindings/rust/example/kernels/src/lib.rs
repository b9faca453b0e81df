//! Clusters take tiles from a work loop, load them by TMA and scatter their rows.
#![no_std]

use tenon::{Cluster, Matrix, TensorMap, Tile, WorkLoop};

#[tenon::kernel]
unsafe fn scatter_rows(
    source: *const TensorMap,
    indices: *const i32,
    result: *mut f32,
    rows: u32,
    state: *mut u64,
) {
    unsafe {
        let tile = Tile::<f32>::new(tenon::dynamic_shared(128), [32, 64], 0, 128);
        let mbarrier = tile.end() + tenon::WORK_BYTES;
        let leader = tenon::tid_x() == 0;
        tenon::mbarrier_init_if(leader, mbarrier, 1);
        tenon::fence_mbarrier_init();

        let matrix = Matrix::dense(result, rows.into(), 64);
        for (round, piece) in WorkLoop::new(tile.end(), state, rows.div_ceil(64)).enumerate() {
            let row = 64 * piece + 32 * Cluster.block_rank();
            if leader {
                tile.load_tma(source, row as i32, 0, mbarrier);
                tenon::tile_arrive(mbarrier);
            }
            tenon::tile_wait_mbarrier(mbarrier, round as u32 % 2);
            let count = matrix.rows - i64::from(row);
            tile.scatter(matrix, indices.wrapping_add(row as usize), count, 0);
            tenon::fence_proxy_async_shared(); // these reads come before TMA refills the tile
        }
    }
}

//! The conformance cases in Rust. `tenon-conform --list` has their conventions.
#![no_std]

use tenon::{Cluster, Matrix, TensorMap, Tile, WorkLoop};

#[tenon::kernel]
unsafe fn ranks_and_barriers(slots: *mut u32, cluster_size: u32) {
    let (thread, block) = (tenon::tid_x(), tenon::ctaid_x());
    let rank = tenon::block_rank_in_cluster() as u32;
    let next_block = block - rank + (rank + 1) % cluster_size;
    unsafe {
        let slot = |block: u32| slots.add((128 * block + thread) as usize);
        *slot(block) = 1000 * rank + thread;
        tenon::cluster_sync();
        let value = *slot(next_block);
        tenon::cluster_arrive();
        tenon::cluster_wait();
        *slot(block) = value;
    }
}

#[tenon::kernel]
unsafe fn ring_exchange(out: *mut u32) {
    let (thread, block) = (tenon::tid_x(), tenon::ctaid_x());
    let words = tenon::dynamic_shared(16);
    let next = Cluster.map_shared_rank(words, (Cluster.block_rank() + 1) % Cluster.num_blocks());
    unsafe {
        Cluster.sync();
        tenon::st_peer_u32(next + 4 * thread, 1000 * block + thread);
        Cluster.sync();
        *out.add((128 * block + thread) as usize) = tenon::ld_shared_u32(words + 4 * thread);
    }
}

#[tenon::kernel]
unsafe fn work_loop(counts: *mut u32, state: *mut u64, pieces: u32) {
    unsafe {
        let mut work = WorkLoop::new(tenon::dynamic_shared(16), state, pieces);
        for piece in &mut work {
            tenon::red_global_add_u32(counts.add(piece as usize), 1);
        }
        assert!(work.next().is_none());
    }
}

#[tenon::kernel]
unsafe fn tma_multicast_load(map: *const TensorMap, out: *mut u32) {
    let (thread, block) = (tenon::tid_x(), tenon::ctaid_x());
    unsafe {
        let tile = Tile::<u32>::new(tenon::dynamic_shared(128), [4, 32], 0, 128);
        let mbarrier = tile.end();
        tenon::mbarrier_init_if(thread == 0, mbarrier, 1);
        tenon::fence_mbarrier_init();
        Cluster.sync();
        if thread == 0 {
            let (row, rank) = (block as i32 / 2 * 4, Cluster.block_rank());
            tenon::load_tile_multicast(tile.start, tile.layout, map, 0, row, mbarrier, 2, rank, 3);
            tenon::tile_arrive(mbarrier);
        }
        tenon::tile_wait_mbarrier(mbarrier, 0);
        let arrival = Cluster.arrive();
        let word = tenon::ld_shared_u32(tile.address(thread / 32, thread % 32));
        *out.add((128 * block + thread) as usize) = word;
        arrival.wait();
    }
}

#[tenon::kernel]
unsafe fn gather_rows(
    base: *const u16,
    rows: i64,
    columns: i64,
    pitch_bytes: i64,
    indices: *const i32,
    count: i64,
    out: *mut u16,
    out_columns: i64,
) {
    let (row, column) = (32 * i64::from(tenon::ctaid_x()), 64 * i64::from(tenon::ctaid_y()));
    let source = Matrix { base, rows, columns, pitch_bytes };
    unsafe {
        let tile = Tile::new(tenon::dynamic_shared(128), [32, 64], 128, 128);
        tile.gather(source, indices.add(row as usize), count - row, column);
        tenon::tile_wait(0, 128);
        tile.store(Matrix::dense(out, count, out_columns), row, column);
    }
}

use core::marker::PhantomData;

use crate::{Shared, TensorMap, abi};

/// A row-major matrix in global memory, at any address and with any pitch.
#[derive(Clone, Copy)]
pub struct Matrix<T> {
    pub base: *const T,
    pub rows: i64,
    pub columns: i64,
    pub pitch_bytes: i64,
}

impl<T> Matrix<T> {
    /// With no gap between its rows.
    #[inline(always)]
    pub fn dense(base: *const T, rows: i64, columns: i64) -> Self {
        Self { base, rows, columns, pitch_bytes: columns * size_of::<T>() as i64 }
    }
}

/// A tile in shared memory, and the threads that copy it.
///
/// What lies outside a matrix loads as zero and is not stored. Finish loads with
/// [`tile_wait`](crate::tile_wait), or with [`tile_arrive`](crate::tile_arrive) and
/// [`tile_wait_mbarrier`](crate::tile_wait_mbarrier).
#[derive(Clone, Copy)]
pub struct Tile<T> {
    pub start: Shared,
    pub layout: u64,
    /// The caller's own index among `threads`.
    pub thread: u32,
    /// A count, or a [`thread_layout`](crate::thread_layout).
    pub threads: u32,
    element: PhantomData<T>,
}

/// Calls a copy with the arguments that all of them share, around its own.
macro_rules! copy {
    ($function:ident, $tile:ident, $matrix:ident, $($own:expr),*) => {{
        let Tile { start, layout, thread, threads, .. } = $tile;
        let Matrix { base, rows, columns, pitch_bytes } = $matrix;
        let base = base.cast_mut();
        unsafe {
            abi::$function(start, layout, base, rows, columns, pitch_bytes, $($own,)* thread, threads)
        }
    }};
}

impl<T> Tile<T> {
    /// Copied by the first `threads` threads of a one-dimensional block.
    #[inline(always)]
    pub unsafe fn new(
        start: Shared,
        [rows, columns]: [u32; 2],
        swizzle: u32,
        threads: u32,
    ) -> Self {
        let layout = unsafe { abi::tile_layout(rows, columns, size_of::<T>() as u32, swizzle) };
        Self { start, layout, thread: abi::tid_x(), threads, element: PhantomData }
    }

    /// The first shared address after the tile.
    #[inline(always)]
    pub fn end(self) -> Shared {
        self.start + abi::tile_bytes(self.layout)
    }

    #[inline(always)]
    pub fn address(self, row: u32, column: u32) -> Shared {
        abi::tile_address(self.start, self.layout, row, column)
    }

    /// See [`load_tile`](crate::load_tile). One thread calls it.
    #[inline(always)]
    pub unsafe fn load_tma(self, map: *const TensorMap, row: i32, column: i32, mbarrier: Shared) {
        unsafe { abi::load_tile(self.start, self.layout, map, column, row, mbarrier) }
    }

    /// See [`async_copy_with_bound_check`](crate::async_copy_with_bound_check).
    #[inline(always)]
    pub unsafe fn load(self, matrix: Matrix<T>, row: i64, column: i64) {
        copy!(async_copy_with_bound_check, self, matrix, row, column)
    }

    /// See [`store_tile`](crate::store_tile).
    #[inline(always)]
    pub unsafe fn store(self, matrix: Matrix<T>, row: i64, column: i64) {
        copy!(store_tile, self, matrix, row, column)
    }

    /// See [`gather_tile_i32`](crate::gather_tile_i32).
    #[inline(always)]
    pub unsafe fn gather(self, matrix: Matrix<T>, indices: *const i32, count: i64, column: i64) {
        copy!(gather_tile_i32, self, matrix, indices, count, column)
    }

    /// See [`scatter_tile_i32`](crate::scatter_tile_i32).
    #[inline(always)]
    pub unsafe fn scatter(self, matrix: Matrix<T>, indices: *const i32, count: i64, column: i64) {
        copy!(scatter_tile_i32, self, matrix, indices, count, column)
    }
}

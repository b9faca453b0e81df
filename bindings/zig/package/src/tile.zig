const tenon = @import("tenon.zig");

/// A row-major matrix in global memory, at any address and with any pitch.
pub fn Matrix(comptime T: type) type {
    return struct {
        base: [*]const T,
        rows: i64,
        columns: i64,
        pitch_bytes: i64,

        /// With no gap between its rows.
        pub inline fn dense(base: [*]const T, rows: i64, columns: i64) @This() {
            return .{ .base = base, .rows = rows, .columns = columns, .pitch_bytes = columns * @sizeOf(T) };
        }
    };
}

/// A tile in shared memory, and the threads that copy it.
///
/// What lies outside a matrix loads as zero and is not stored. Finish loads with `tile_wait`, or
/// with `tile_arrive` and `tile_wait_mbarrier`.
pub fn Tile(comptime T: type) type {
    return struct {
        const Self = @This();

        start: tenon.Shared,
        layout: u64,
        /// The caller's own index among `threads`.
        thread: u32,
        /// A count, or a `thread_layout`.
        threads: u32,

        /// Copied by the first `threads` threads of a one-dimensional block.
        pub inline fn init(start: tenon.Shared, shape: [2]u32, swizzle: u32, threads: u32) Self {
            const layout = tenon.tile_layout(shape[0], shape[1], @sizeOf(T), swizzle);
            return .{ .start = start, .layout = layout, .thread = tenon.tid_x(), .threads = threads };
        }

        /// The first shared address after the tile.
        pub inline fn end(self: Self) tenon.Shared {
            return self.start + tenon.tile_bytes(self.layout);
        }

        pub inline fn address(self: Self, row: u32, column: u32) tenon.Shared {
            return tenon.tile_address(self.start, self.layout, row, column);
        }

        /// See `load_tile`. One thread calls it.
        pub inline fn loadTma(self: Self, map: *const tenon.TensorMap, row: i32, column: i32, mbarrier: tenon.Shared) void {
            tenon.load_tile(self.start, self.layout, map, column, row, mbarrier);
        }

        /// See `async_copy_with_bound_check`.
        pub inline fn load(self: Self, matrix: Matrix(T), row: i64, column: i64) void {
            self.copy(tenon.async_copy_with_bound_check, matrix, .{ row, column });
        }

        /// See `store_tile`.
        pub inline fn store(self: Self, matrix: Matrix(T), row: i64, column: i64) void {
            self.copy(tenon.store_tile, matrix, .{ row, column });
        }

        /// See `gather_tile_i32`.
        pub inline fn gather(self: Self, matrix: Matrix(T), indices: [*]const i32, count: i64, column: i64) void {
            self.copy(tenon.gather_tile_i32, matrix, .{ indices, count, column });
        }

        /// See `scatter_tile_i32`.
        pub inline fn scatter(self: Self, matrix: Matrix(T), indices: [*]const i32, count: i64, column: i64) void {
            self.copy(tenon.scatter_tile_i32, matrix, .{ indices, count, column });
        }

        inline fn copy(self: Self, comptime function: anytype, matrix: Matrix(T), own: anytype) void {
            const source = .{ @constCast(matrix.base), matrix.rows, matrix.columns, matrix.pitch_bytes };
            @call(.auto, function, .{ self.start, self.layout } ++ source ++ own ++ .{ self.thread, self.threads });
        }
    };
}

title: Tile loads and gathers
summary: >
  Threads 0 to `threads - 1` of any group fill a tile from a matrix of `rows` by `columns` elements, each passing its own
  `thread` and otherwise the same arguments. A larger `thread` does nothing. Any base and pitch is allowed. What lies outside
  the matrix arrives as zero, and nothing outside the bytes from its first element to its last is read. The tile is undefined
  until one of the completion calls here has returned.
library: tiles
define:
  index_types: [{name: i32, c: int32_t}, {name: i64, c: int64_t}]
  indexed_rows: IndexedRows<${index.c}>{indices, index_count}
functions:
  - name: async_copy_with_bound_check
    params: >
      shared tile, u64 layout, const_ptr matrix, i64 rows, i64 columns, i64 pitch_bytes, i64 row, i64 column, u32 thread,
      u32 threads
    composite: true
    effects: [memory]
    targets: all
    contract: Starts loading the tile whose first element is (`row`, `column`). Either may be negative or past the end.

  - name: load_tile_cp_async
    params: >
      shared tile, u64 layout, const_ptr matrix, i64 rows, i64 columns, i64 pitch_bytes, i64 tile_row, i64 tile_column,
      u32 thread, u32 threads
    composite: true
    effects: [memory]
    targets: all
    contract: As `tenon_async_copy_with_bound_check`, with the position counted in whole tiles.

  - name: gather_tile_${index}
    axes: {index: index_types}
    params: >
      shared tile, u64 layout, const_ptr matrix, i64 rows, i64 columns, i64 pitch_bytes, in ${index}[] indices, i64 index_count,
      i64 column, u32 thread, u32 threads
    body: LoadTile(Walk(tile, layout, {matrix, rows, columns, pitch_bytes}, ${indexed_rows}, column, thread, threads));
    effects: [memory]
    targets: all
    contract: >
      Starts loading tile row `r` from matrix row `indices[r]`, from `column` on. The row is zeros if the index is negative or
      not below `rows`, or if `r` is not below `index_count`, and then `indices[r]` is not read. Indices may repeat, and lie in
      global or shared memory.

  - name: gather_offsets_${index}
    axes: {index: index_types}
    params: >
      out i64[] offsets, u64 layout, i64 rows, i64 pitch_bytes, in ${index}[] indices, i64 index_count, u32 thread, u32 threads
    body: PrepareRows(offsets, Walk(0, layout, {nullptr, rows, 0, pitch_bytes}, ${indexed_rows}, 0, thread, threads));
    effects: [memory]
    targets: all
    contract: >
      Looks up this thread's rows once, for many calls of `tenon_gather_tile_offsets`. `offsets` has an entry for each pass that
      the threads make down the tile: its rows divided by the rows of `tenon_thread_layout`, rounded up. With a plain count for
      `threads`, allow an entry for each row of the tile.

  - name: gather_tile_offsets
    params: >
      shared tile, u64 layout, const_ptr matrix, i64 rows, i64 columns, i64 pitch_bytes, in i64[] offsets, i64 column, u32 thread,
      u32 threads
    composite: true
    effects: [memory]
    targets: all
    contract: >
      As `tenon_gather_tile_i32`, with the rows that `tenon_gather_offsets_i32` or `_i64` found for the same layout, matrix and
      threads. The offsets stay in registers if `layout` and `threads` are constants.

  - name: tile_wait
    params: u32 barrier, u32 barrier_threads
    composite: true
    effects: [convergent, memory]
    targets: all
    contract: >
      Completes every load that the callers have started, and meets at named barrier `barrier`. All loaders and readers call it:
      `barrier_threads` of them, a multiple of 32. Each may then read the tiles by any means, wgmma and TMA included.

  - name: tile_wait_group
    params: u32 pending, u32 barrier, u32 barrier_threads
    composite: true
    effects: [convergent, memory]
    targets: all
    contract: >
      As `tenon_tile_wait`, but only for the loads that `tenon_cp_async_commit_group` has put in groups, less the newest
      `pending` groups.

  - name: tile_arrive
    params: shared mbarrier
    composite: true
    effects: [memory]
    targets: all
    contract: >
      Each loading thread calls it after its loads, by TMA or not. It counts as one arrival, and the phase does not complete
      before those loads have. It does not wait.

  - name: tile_wait_mbarrier
    params: shared mbarrier, u32 parity
    composite: true
    effects: [memory]
    targets: all
    contract: >
      Waits for the phase with this parity, on which the loaders called `tenon_tile_arrive`. The caller may then read the tiles
      by any means, wgmma and TMA included.

title: Tile stores and scatters
summary: >
  Threads 0 to `threads - 1` of any group write a tile to a matrix of `rows` by `columns` elements, each passing its own `thread`
  and otherwise the same arguments. Any base and pitch is allowed, except that overlapping rows trap. No byte outside the
  matrix's elements is touched. A barrier over the tile's writers and these threads comes before the call, and
  another before the tile is written again.
library: tiles
functions:
  - name: store_tile
    params: >
      shared tile, u64 layout, ptr matrix, i64 rows, i64 columns, i64 pitch_bytes, i64 row, i64 column, u32 thread, u32 threads
    composite: true
    effects: [memory]
    targets: all
    contract: Stores the tile with its first element at (`row`, `column`). Either may be negative or past the end.

  - name: scatter_tile_${index}
    axes: {index: tile_load::index_types}
    params: >
      shared tile, u64 layout, ptr matrix, i64 rows, i64 columns, i64 pitch_bytes, in ${index}[] indices, i64 index_count,
      i64 column, u32 thread, u32 threads
    body: StoreTile(Walk(tile, layout, {matrix, rows, columns, pitch_bytes}, ${tile_load::indexed_rows}, column, thread, threads));
    effects: [memory]
    targets: all
    contract: >
      Stores tile row `r` in matrix row `indices[r]`, from `column` on. Nothing is stored if the index is negative or not below
      `rows`, or if `r` is not below `index_count`. Where an index repeats, each element of that row comes from one of its
      tile rows, not always the same one. Where elements are misaligned, that holds only for each byte.

title: Tile updates
summary: >
  Tile stores that apply a `TENON_MEMORY_OPERATION_` to each element, 16 bytes at a time wherever the matrix's alignment allows.
  All else is as in `tenon_store_tile`. They trap unless the layout's elements have the type's size and the base and pitch are
  multiples of it.
library: tiles
define:
  update: UpdateElements<${type.bytes}, ${register}, tenon_memory_operation_${type}, tenon_memory_operation_v${16 / type.bytes}_${type}>{operation}
  register: "${type.packed ? 'uint32_t' : type.c}"
functions:
  - name: update_tile_${type}
    axes: {type: memory_operation::types}
    params: >
      u32 operation, shared tile, u64 layout, ptr matrix, i64 rows, i64 columns, i64 pitch_bytes, i64 row, i64 column,
      u32 thread, u32 threads
    body: |
      StoreTile(Walk(tile, layout, {matrix, rows, columns, pitch_bytes}, DenseRows{row}, column, thread, threads),
                ${update});
    ptx_version: 8.1
    effects: [memory]
    targets: all
    contract: Updates the ${type} elements from (`row`, `column`) on, as `tenon_memory_operation_${type}` does.

  - name: update_tile_${type}_scatter_${index}
    axes: {type: memory_operation::types, index: tile_load::index_types}
    params: >
      u32 operation, shared tile, u64 layout, ptr matrix, i64 rows, i64 columns, i64 pitch_bytes, in ${index}[] indices,
      i64 index_count, i64 column, u32 thread, u32 threads
    body: |
      StoreTile(Walk(tile, layout, {matrix, rows, columns, pitch_bytes}, ${tile_load::indexed_rows}, column, thread, threads),
                ${update});
    ptx_version: 8.1
    effects: [memory]
    targets: all
    contract: >
      Updates the rows that `tenon_scatter_tile_${index}` would store. Where an index repeats, the atomic operations apply every
      tile row, in no fixed order. With `TENON_MEMORY_OPERATION_ADD` indices must not repeat.

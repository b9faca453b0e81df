title: Epilogues
summary: >
  One warp writes its 16 rows of a wgmma accumulator, or a row of mma's 16x8 accumulators laid end to end, which is the same
  layout: `fragment` has `fragment_columns / 2` values. `fragment_columns` is a constant multiple of 8, at most 256. All 32
  lanes call with the same arguments, and no other warp is involved.
library: tiles
constants:
  - {name: EPILOGUE_SCRATCH_BYTES, value: 2048, meaning: "The shared memory that one warp's epilogue needs, aligned to 128."}
define:
  types: [{name: f16, output: "Output::kF16"}, {name: bf16, output: "Output::kBf16"}, {name: f32, output: "Output::kF32"}]
functions:
  - name: stage_accumulators_${type}
    axes: {type: types}
    params: shared tile, u64 layout, u32 tile_row, in f32[] fragment, u32 fragment_columns, f32 alpha
    body: StageAccumulators<${type.output}>(tile, layout, tile_row, fragment, fragment_columns, alpha);
    effects: [convergent, memory]
    targets: all
    contract: >
      Writes `alpha * fragment` as ${type} to the first columns of the tile's 16 rows from `tile_row`. Pass `fragment + 4 j` to start
      at the accumulator's column `8 j`. It ends with the proxy fence, so only a barrier need come before a store of any kind.
      It traps if the tile is misaligned, or the layout has no such rows, columns or elements.

  - name: epilogue_${type}
    axes: {type: types}
    params: >
      in f32[] fragment, u32 fragment_columns, f32 alpha, f32 beta, shared scratch, ptr matrix, i64 rows, i64 columns,
      i64 pitch_bytes, i64 row, i64 column
    body: |
      Epilogue<${type.output}>(fragment, fragment_columns, alpha, beta, scratch, {matrix, rows, columns, pitch_bytes},
          DenseRows{row}, column);
    effects: [convergent, memory]
    targets: all
    contract: >
      Sets the ${type} elements from (`row`, `column`) to `alpha * fragment + beta * matrix`, rounded once, in coalesced
      stores with the bounds of `tenon_store_tile`. With `beta` 0 the matrix is not read. `scratch` is this warp's own
      `TENON_EPILOGUE_SCRATCH_BYTES`, and is free again on return.

  - name: epilogue_${type}_scatter_${index}
    axes: {type: types, index: tile_load::index_types}
    params: >
      in f32[] fragment, u32 fragment_columns, f32 alpha, f32 beta, shared scratch, ptr matrix, i64 rows, i64 columns,
      i64 pitch_bytes, in ${index}[] indices, i64 index_count, i64 column
    body: |
      Epilogue<${type.output}>(fragment, fragment_columns, alpha, beta, scratch, {matrix, rows, columns, pitch_bytes},
          ${tile_load::indexed_rows}, column);
    effects: [convergent, memory]
    targets: all
    contract: >
      As `tenon_epilogue_${type}`, with the warp's row `r` going to row `indices[r]` by the rules of `tenon_scatter_tile_${index}`.
      Unless `beta` is 0, indices do not repeat.

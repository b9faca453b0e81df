title: Accumulator stores
summary: Moves a wgmma accumulator into shared memory, in the layout that a TMA store reads.
functions:
  - name: store_accumulator_${type}
    axes: {type: [bf16, f16]}
    params: shared tile, in f32[] fragment, u32 columns, u32 swizzle
    body: |
      StoreAccumulator</*kBf16=*/${type == 'bf16' ? 'true' : 'false'}>(tile, fragment, columns, swizzle);
    effects: [convergent, memory]
    targets: clusters
    contract: >
      A warpgroup rounds a 64 x `columns` accumulator (`columns / 2` registers; a constant multiple of 8) to ${type} and stores it.
      With `swizzle` 0 the tile is row-major and aligned to 16. With 32, 64 or 128 it is a row of boxes, each 64 rows of `swizzle`
      bytes, aligned to 128. It ends with the proxy fence, so only a barrier need come before the TMA store. Pass
      `fragment + 4 j` to store from column `8 j` on.

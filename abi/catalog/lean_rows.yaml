title: Lean row copies
summary: >
  Row gathers, repacking and stores for the inside of a GEMM. They do less than the general tile copies, in fewer
  registers, and never trap: a trap between a wgmma and its wait makes ptxas serialise the multiplies.
library: tiles
functions:
  - name: laneid_here
    result: u32
    ptx: mov.u32 $result, %laneid;
    effects: [volatile]
    targets: all
    contract: >
      As `tenon_laneid`, but read where the call stands. The optimiser then cannot hoist addresses made from it out of a loop that
      has no registers to keep them in.

  - name: cp_async_cg_16_or_zeros
    params: shared destination, const_global source, bool zeros
    ptx: cp.async.cg.shared.global.L2::256B [$destination], [$source], 16, $zeros;
    effects: [memory]
    targets: all
    ptx_version: 7.5
    contract: >
      Starts copying 16 aligned bytes, or with `zeros` writing that many zeros and reading nothing. It is one machine
      instruction, where a run-time `source_bytes` takes six. A miss brings the whole 256 bytes around it into L2.

  - name: gather_vectors
    params: shared destination, u32 stride, const_ptr column, u32 rows, u32 pitch_bytes, in i32[] indices, u32 count
    composite: true
    effects: [memory]
    targets: all
    contract: >
      One thread starts `count` copies of 16 aligned bytes: from `column + indices[i] * pitch_bytes` to `destination + i * stride`,
      or zeros if the index is negative or not below `rows`. `count` is a constant, so the indices can stay in registers. The
      copies complete as any tile load does.

  - name: store_rows_b16
    params: shared tile, u32 first_row, ptr row, u32 columns
    composite: true
    effects: [convergent, memory]
    targets: all
    contract: >
      A warp stores `columns` (1 to 256) 16-bit elements of each of four rows, from `first_row` (0 or 4) of a tile of 8 by 256
      with the 128-byte swizzle, aligned to 1024. Lane `l` passes the global address of the `l / 8`th, aligned to 2, or null to
      skip it, so one call serves odd pitches, scatters and ragged edges. A warp barrier comes between the tile's writes and
      the call, and another before it is written again.

  - name: repack_vectors
    params: ptr destination, u64 stride, const_ptr column, u32 pitch_bytes, in i32[8] indices, u32 shift
    composite: true
    effects: [memory]
    targets: all
    contract: >
      One thread copies eight vectors of 16 bytes within global memory: from `column + indices[i] * pitch_bytes` to the aligned
      `destination + i * stride`. Every source lies `shift` (0 to 15) bytes past
      a multiple of 16, as rows 16 apart do at any pitch. It may read all of the aligned vectors that a source overlaps.

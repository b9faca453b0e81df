title: Warpgroup matrix multiply
library: wgmma
summary: >
  Four consecutive warps, the first a multiple of four, compute D = A B + D for a 64 x N tile, asynchronously. The order is:
  fence, one or more multiplies, commit, wait. Between the fence and the wait, only further multiplies of the same shape may
  touch the accumulator. In warp `w` and lane `l`, accumulator element `i` is row `16 w + l / 4 + 8 (i / 2 % 2)`, column
  `8 (i / 4) + 2 (l % 4) + i % 2`.
constants:
  - {name: WGMMA_TRANSPOSE_A, value: 1, meaning: "A's tile is contiguous along M instead of K."}
  - {name: WGMMA_TRANSPOSE_B, value: 2, meaning: "B's tile is contiguous along N instead of K."}
  - {name: WGMMA_NEGATE, value: 4, meaning: Subtract the product instead of adding it.}
  - {name: WGMMA_SATURATE, value: 8, meaning: Clamp an integer sum instead of wrapping it.}
define:
  half_types: [{name: bf16, bits: 16}, {name: f16, bits: 16}]
  # Only an A in shared memory can be transposed.
  forms:
    - name: ss
      param: u64 a
      operand: $a
      transpose_flag: WGMMA_TRANSPOSE_A
      transpose_operand: "${options & WGMMA_TRANSPOSE_A ? 1 : 0}"
      what: "`a` and `b` are descriptors"
    - name: rs
      param: in u32[4] a
      operand: "{$a}"
      what: "`a` is an A fragment, unchanged until the wait, and `b` a descriptor"

  # What `options` does to the instruction. Only 16-bit types have the transposes.
  signs: "${options & WGMMA_NEGATE ? -1 : 1}, 1"
  saturate: "${options & WGMMA_SATURATE ? 'satfinite' : ''}"
  half_flags: ${form.transpose_flag} WGMMA_TRANSPOSE_B WGMMA_NEGATE
  half_operands: "${signs}${,form.transpose_operand}, ${options & WGMMA_TRANSPOSE_B ? 1 : 0}"

  # Each warp has 16 rows, laid out as in `mma`.
  d_row: thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8
  d_column: i / 4 * 8 + thread % 4 * 2 + i % 2
  a_row: thread / 32 * 16 + thread % 32 / 4 + i / ${mma::run} % 2 * 8
  k: ${256 / a.bits}
  operand_matrices:
    d: {element: "${d}", rows: 64, columns: "${n}", row: "${d_row}", column: "${d_column}"}
    a: {element: "${a}", rows: 64, columns: "${k}", row: "${a_row}", column: "${mma::a_column}"}
    b: {element: "${b}", rows: "${k}", columns: "${n}"}

  float_d: inout ${d.register}[${n / 2 / d.per_register}] d
  params: ${form.param}, u64 b, bool accumulate
  opcode: wgmma.mma_async.sync.aligned.m64n${n}k${k}
  operands: "{$d}, ${form.operand}, $b, $accumulate"
  contract: Starts D = A B, plus D if `accumulate`. ${form.what}. `options` is a constant sum of the `TENON_WGMMA_` flags.
functions:
  - name: wgmma_mma_async_m64n${n}k${256 / a.bits}_${d}_${a}_${b}_${form}
    axes: {a: half_types, b: half_types, d: mma::float_sums, form: forms, n: 8..256/8}
    where: a == b && (d == 'f32' || a == 'f16')
    params: ${float_d}, ${params}, flags(${half_flags}) options
    matrices: operand_matrices
    ptx: ${opcode}.${d}.${a}.${b} ${operands}, ${half_operands};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.0
    contract: ${contract}

  - name: wgmma_fence
    ptx: wgmma.fence.sync.aligned;
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.0
    contract: The bare instruction. It holds no register in place, so pin each fragment first, or use `tenon_wgmma_fence_f32`.

  - name: wgmma_fence_${type}
    axes: {type: [f32, u32, i32]}
    params: inout ${type}[count] fragment, u32 count
    body: |
      tenon_wgmma_pin_${type}(fragment, count);
      tenon_wgmma_fence();
    effects: [convergent, memory]
    targets: sm_90a
    contract: >
      Orders earlier writes to the `count` registers of `fragment` before the multiplies that follow. The whole warpgroup
      calls it before the first multiply, and again after changing an accumulator or a register operand.

  - name: wgmma_commit_group
    ptx: wgmma.commit_group.sync.aligned;
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.0
    contract: Makes a group of the multiplies since the last commit. The whole warpgroup calls it.

  - name: wgmma_wait_group_${type}
    axes: {type: [f32, u32, i32]}
    params: pinned ${type}[count] fragment, u32 count, limit(0..7) pending
    ptx: wgmma.wait_group.sync.aligned ${pending};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.0
    contract: >
      Waits for all but the newest `pending` groups, and keeps every use of the `count` registers of `fragment` below the
      wait. Those groups' shared tiles are then free, as far as this warp is concerned. Pin any other fragment that they used.

  - name: wgmma_pin_${type}
    axes: {type: [f32, u32, i32]}
    params: pinned ${type}[count] fragment, u32 count
    ptx: ""
    effects: [memory]
    targets: sm_90a
    contract: >
      Emits nothing, but no access to the `count` registers of `fragment` moves across it. Call it after a wait for each
      further accumulator or register operand, and before a fence for each one that was written.

  - name: wgmma_descriptor
    params: shared address, u32 leading_bytes, u32 stride_bytes, u32 swizzle
    result: u64
    composite: true
    targets: sm_90a
    contract: >
      Packs a matrix descriptor from PTX's leading and stride byte offsets, which are multiples of 16 as the address is.
      `swizzle` is 0, 32, 64 or 128 bytes; any other traps. It acts on the address's own bits, as TMA's does.

  - name: wgmma_descriptor_k_major
    params: shared tile, u32 swizzle
    result: u64
    composite: true
    targets: sm_90a
    contract: >
      The descriptor of a tile whose rows run along K and are `swizzle` bytes long (32, 64 or 128), as TMA writes it with that
      swizzle. The tile is aligned to 128. Each further multiply along K is 32 bytes on.

  - name: wgmma_descriptor_mn_major
    params: shared tile, u32 swizzle, u32 box_bytes
    result: u64
    composite: true
    targets: sm_90a
    contract: >
      The descriptor, for use with a transpose flag, of a tile whose rows run along M or N and are `swizzle` bytes long (32, 64
      or 128), one row for each k. A wider tile continues in boxes `box_bytes` apart. Each further multiply along K is 16 rows on.

  - name: wgmma_descriptor_advance
    params: u64 descriptor, u32 bytes
    result: u64
    composite: true
    targets: sm_90a
    contract: The same descriptor, `bytes` (a multiple of 16) further on in shared memory.

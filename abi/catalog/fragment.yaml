title: Fragments
library: fragment
summary: >
  Where element `i` of a thread's fragment lies in its matrix, and how an accumulator becomes the next multiply's A.
  `thread` is the lane for `mma`, and the index in the warpgroup for
  wgmma. `i` counts elements, not registers, and `bits` is the width of one: a power of two up to 64, with 32 for tf32. The manifest has
  the same data for each parameter.
define:
  reorders: and reorders them with four shuffles into the A fragment of a wgmma or an `mma`.
functions:
  - name: fragment_accumulator_${axis}
    axes: {axis: [row, column]}
    params: u32 thread, u32 i
    result: u32
    composite: true
    targets: all
    contract: The ${axis} in D, which is M x N, for any type and shape.

  - name: fragment_${matrix}_${axis}
    axes:
      matrix: [{name: a, what: "A, which is M x K"}, {name: b, what: "the B of `mma`, which is K x 8"}]
      axis: [row, column]
    params: u32 thread, u32 i, u32 bits
    result: u32
    composite: true
    targets: all
    contract: The ${axis} in ${matrix.what}.

  - name: accumulator_to_a_${type}
    axes: {type: [bf16, f16]}
    params: out u32[4] a, in f32[8] sums
    body: |
      TENON_UNROLL
      for (uint32_t i = 0; i < 4; ++i) a[i] = tenon_cvt_rn_${type}x2_f32(sums[2 * i], sums[2 * i + 1]);
    targets: all
    contract: >
      Rounds 16 columns of an accumulator to the nearest ${type}, as the A fragment of a wgmma or an `mma`. Pass `sums + 8 j` for
      step `j` along K.

  - name: accumulator_to_a_${type}
    axes: {type: [tf32]}
    params: out u32[4] a, in f32[4] sums
    composite: true
    effects: [convergent]
    targets: all
    contract: A whole warp rounds 8 columns of an accumulator to the nearest tf32, ${reorders} Pass `sums + 4 j` for step `j` along K.

  - name: accumulator_to_a_${type}
    axes: {type: [e4m3, e5m2]}
    params: out u32[4] a, in f32[16] sums
    body: |
      AccumulatorToBytes</*kE4m3=*/${type == 'e4m3' ? 'true' : 'false'}>(a, sums);
    effects: [convergent]
    targets: sm_89 clusters
    ptx_version: 8.1
    contract: >
      A whole warp rounds 32 columns of an accumulator to the nearest finite ${type}, ${reorders} Pass `sums + 16 j` for step `j` along K.

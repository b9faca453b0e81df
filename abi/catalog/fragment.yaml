title: Fragments
library: fragment
summary: >
  Where element `i` of a thread's fragment lies in its matrix, and how an accumulator becomes the next multiply's A.
  `thread` is the lane for `mma`, and the index in the warpgroup for
  wgmma. `i` counts elements, not registers, and `bits` is the width of one: a power of two up to 64, with 32 for tf32. The manifest has
  the same data for each parameter.
define:
  - &axis [row, column]
functions:
  - name: fragment_accumulator_${axis}
    axes: {axis: *axis}
    params: u32 thread, u32 i
    result: u32
    composite: true
    targets: all
    contract: The ${axis} in D, which is M x N, for any type and shape.

  - name: fragment_${matrix}_${axis}
    axes:
      matrix: [{name: a, what: "A, which is M x K"}, {name: b, what: "the B of `mma`, which is K x 8"}]
      axis: *axis
    params: u32 thread, u32 i, u32 bits
    result: u32
    composite: true
    targets: all
    contract: The ${axis} in ${matrix.what}.

  - name: accumulator_to_a_${type}
    axes: {type: [bf16, f16]}
    params: out u32[4] a, in f32[8] sums
    composite: true
    targets: all
    contract: >
      Rounds 16 columns of an accumulator to the nearest ${type}, as the A fragment of a wgmma or an `mma`. Pass `sums + 8 j` for
      step `j` along K.

  - name: accumulator_to_a_${type}
    axes:
      type:
        - {name: tf32, columns: 8}
        - {name: e4m3, columns: 32, targets: sm_89 clusters, ptx_version: 8.1}
        - {name: e5m2, columns: 32, targets: sm_89 clusters, ptx_version: 8.1}
    params: out u32[4] a, in f32[${type.columns / 2}] sums
    composite: true
    effects: [convergent]
    targets: all
    contract: >
      A whole warp rounds ${type.columns} columns of an accumulator to the nearest ${type == 'tf32' ? '' : 'finite '}${type}, and
      reorders them with four shuffles into the A fragment of a wgmma or an `mma`. Pass `sums + ${type.columns / 2} j` for step `j`
      along K.

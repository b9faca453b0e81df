title: Fragment coordinates
summary: >
  Where element `i` of a thread's fragment lies in its matrix. `thread` is the lane for `mma`, and the index in the warpgroup for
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

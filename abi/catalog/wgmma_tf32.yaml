title: Warpgroup matrix multiply, tf32
library: wgmma_tf32
summary: >
  Both tiles run along K. An element is an f32 whose low 13 bits are ignored. The fence, commit, wait and descriptors are in the
  `wgmma` library.
define:
  - &tf32 [{name: tf32, bits: 32}]
functions:
  - like: wgmma.multiply
    axes:
      a: *tf32
      b: *tf32
      kind: [{name: tf32, options: 0 4, transposes: ""}]
    where: d == 'f32'

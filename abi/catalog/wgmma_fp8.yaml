title: Warpgroup matrix multiply, fp8
library: wgmma_fp8
summary: >
  Both tiles run along K. The fence, commit, wait and descriptors are in the `wgmma` library. The hardware adds fp8 products with
  fewer bits than f32 has, so a long sum should be moved into a second accumulator every few multiplies.
define:
  - &fp8 [{name: e4m3, bits: 8}, {name: e5m2, bits: 8}]
functions:
  - like: wgmma.multiply
    axes:
      a: *fp8
      b: *fp8
      kind: [{name: fp8, options: 0 4, transposes: ""}]

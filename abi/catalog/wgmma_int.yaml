title: Warpgroup matrix multiply, integers
library: wgmma_int
summary: >
  Both tiles run along K. N is 8, 24 or a multiple of 16. The product of single bits counts those that are set in both operands.
  The fence, commit, wait and descriptors are in the `wgmma` library.
define:
  - &integer [{name: s8, bits: 8}, {name: u8, bits: 8}, {name: b1, bits: 1}]
functions:
  - like: wgmma.multiply
    axes:
      a: *integer
      b: *integer
      kind:
        - {name: integer, options: "${a == 'b1' ? '0' : '0 8'}", transposes: "", ptx_version: "${a == b ? '8.0' : '8.4'}"}
      d: [{name: s32, register: i32, count: "${n / 2}"}]
      n: 8 16 24 32..256/16
    where: a.bits == b.bits

title: Warpgroup matrix multiply, tf32
library: wgmma_tf32
summary: >
  Both tiles run along K. An element is an f32 whose low 13 bits are ignored. The fence, commit, wait and descriptors are in the
  `wgmma` library.
functions:
  - name: wgmma_mma_async_m64n${n}k${256 / a.bits}_${d}_${a}_${b}_${form}
    axes: {a: [{name: tf32, bits: 32}], b: [tf32], d: [f32], form: wgmma::forms, n: 8..256/8}
    params: inout f32[${n / 2}] d, ${wgmma::params}, flags(WGMMA_NEGATE) options
    matrices: wgmma::operand_matrices
    ptx: ${wgmma::opcode}.f32.tf32.tf32 ${wgmma::operands}, ${wgmma::signs};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.0
    contract: ${wgmma::contract}

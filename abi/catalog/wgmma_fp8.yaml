title: Warpgroup matrix multiply, fp8
library: wgmma_fp8
summary: >
  Both tiles run along K. The fence, commit, wait and descriptors are in the `wgmma` library. The hardware adds fp8 products with
  fewer bits than f32 has, so a long sum should be moved into a second accumulator every few multiplies.
functions:
  - name: wgmma_mma_async_m64n${n}k${256 / a.bits}_${d}_${a}_${b}_${form}
    axes: {a: mma::fp8_types, b: mma::fp8_types, d: mma::float_sums, form: wgmma::forms, n: 8..256/8}
    params: ${wgmma::float_d}, ${wgmma::params}, flags(WGMMA_NEGATE) options
    matrices: wgmma::operand_matrices
    ptx: ${wgmma::opcode}.${d}.${a}.${b} ${wgmma::operands}, ${wgmma::signs};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.0
    contract: ${wgmma::contract}

title: Warpgroup matrix multiply, integers
library: wgmma_int
summary: >
  Both tiles run along K. N is 8, 24 or a multiple of 16. The product of single bits counts those that are set in both operands.
  The fence, commit, wait and descriptors are in the `wgmma` library.
define:
  byte_types: [{name: s8, bits: 8}, {name: u8, bits: 8}]
  widths: 8 16 24 32..256/16
functions:
  - name: wgmma_mma_async_m64n${n}k${256 / a.bits}_${d}_${a}_${b}_${form}
    axes: {a: byte_types, b: byte_types, d: [s32], n: widths, form: wgmma::forms}
    params: inout i32[${n / 2}] d, ${wgmma::params}, flags(WGMMA_SATURATE) options
    matrices: wgmma::operand_matrices
    ptx: ${wgmma::opcode}${.wgmma::saturate}.s32.${a}.${b} ${wgmma::operands};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: "${a == b ? '8.0' : '8.4'}"
    contract: ${wgmma::contract}

  - name: wgmma_mma_async_m64n${n}k${256 / a.bits}_${d}_${a}_${b}_${form}
    axes: {a: [{name: b1, bits: 1}], b: [b1], d: [s32], n: widths, form: wgmma::forms}
    params: inout i32[${n / 2}] d, ${wgmma::params}, flags() options
    matrices: wgmma::operand_matrices
    ptx: ${wgmma::opcode}.s32.b1.b1.and.popc ${wgmma::operands};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.0
    contract: ${wgmma::contract}

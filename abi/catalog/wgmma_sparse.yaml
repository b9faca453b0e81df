title: Sparse warpgroup matrix multiply
library: wgmma_sparse
summary: >
  As a dense wgmma, for an A of which half is zeros. `a` is the stored half, a 64 x K/2 matrix laid out as the dense form's A. B is 64
  bytes deep, so a tile that runs along K needs a swizzle of 64 or 128, or none, and each further multiply is 64 bytes on. `metadata` says
  where A's elements belong: see `tenon_sparse_metadata`. The fence, commit, wait and descriptors are in the `wgmma` library.
define:
  k: ${512 / a.bits}
  operand_matrices:
    d: {element: "${d}", rows: 64, columns: "${n}", row: "${wgmma::d_row}", column: "${wgmma::d_column}"}
    a: {element: "${a}", rows: 64, columns: "${k / 2}", row: "${wgmma::a_row}", column: "${mma::a_column}"}
    b: {element: "${b}", rows: "${k}", columns: "${n}"}
  params: "${form.param}, u64 b, u32 metadata, imm(${a.bits == 8 ? '0' : '0 1'}) selector, bool accumulate"
  opcode: wgmma.mma_async.sp.sync.aligned.m64n${n}k${k}
  operands: "{$d}, ${form.operand}, $b, $metadata, ${selector}, $accumulate"
  contract: >
    Starts D = A B, plus D if `accumulate`. ${form.what}.
    The constant `selector` says which pair of each quad holds `metadata`, and `options` is a constant sum of the `TENON_WGMMA_` flags.
functions:
  - name: wgmma_mma_async_sp_m64n${n}k${512 / a.bits}_${d}_${a}_${b}_${form}
    axes: {a: wgmma::half_types, b: wgmma::half_types, d: mma::float_sums, form: wgmma::forms, n: 8..256/8}
    where: a == b && (d == 'f32' || a == 'f16')
    params: ${wgmma::float_d}, ${params}, flags(${wgmma::half_flags}) options
    matrices: operand_matrices
    ptx: ${opcode}.${d}.${a}.${b} ${operands}, ${wgmma::half_operands};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.2
    contract: ${contract}

  - name: wgmma_mma_async_sp_m64n${n}k${512 / a.bits}_${d}_${a}_${b}_${form}
    axes: {a: [{name: tf32, bits: 32}], b: [tf32], d: [f32], form: wgmma::forms, n: 8..256/8}
    params: inout f32[${n / 2}] d, ${params}, flags(WGMMA_NEGATE) options
    matrices: operand_matrices
    ptx: ${opcode}.f32.tf32.tf32 ${operands}, ${wgmma::signs};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.2
    contract: ${contract}

  - name: wgmma_mma_async_sp_m64n${n}k${512 / a.bits}_${d}_${a}_${b}_${form}
    axes: {a: mma::fp8_types, b: mma::fp8_types, d: mma::float_sums, form: wgmma::forms, n: 8..256/8}
    params: ${wgmma::float_d}, ${params}, flags(WGMMA_NEGATE) options
    matrices: operand_matrices
    ptx: ${opcode}.${d}.${a}.${b} ${operands}, ${wgmma::signs};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.2
    contract: ${contract}

  - name: wgmma_mma_async_sp_m64n${n}k${512 / a.bits}_${d}_${a}_${b}_${form}
    axes: {a: wgmma_int::byte_types, b: wgmma_int::byte_types, d: [s32], n: wgmma_int::widths, form: wgmma::forms}
    params: inout i32[${n / 2}] d, ${params}, flags(WGMMA_SATURATE) options
    matrices: operand_matrices
    ptx: ${opcode}${.wgmma::saturate}.s32.${a}.${b} ${operands};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: "${a == b ? '8.2' : '8.4'}"
    contract: ${contract}

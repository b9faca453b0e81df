title: Sparse warp matrix multiply
library: sparse
summary: >
  As `mma`, for an A of which half is zeros. `a` is the fragment of the stored half, a 16 x K/2 matrix, and `metadata` says where its
  elements belong: see `tenon_sparse_metadata`. Where one or two threads of a quad can hold all the metadata of its rows, `selector`
  says which thread or pair does.
define:
  fragments:
    d: {element: "${d}", rows: 16, columns: 8, row: "${mma::d_row}", column: "${mma::d_column}"}
    a: {element: "${a}", rows: 16, columns: "${k / 2}", row: "${mma::a_row}", column: "${mma::a_column}"}
    b: {element: "${b}", rows: "${k}", columns: 8, row: "${mma::b_row}", column: thread / 4}
  registers: ${k * a.bits / 128} # of A, and of B
  selectors: "${(a.bits >= 16 ? 8 : 4) / registers}"
  params: in u32[${registers}] a, in u32[${registers}] b, u32 metadata, imm(0..${selectors - 1}) selector
  opcode: mma.sp::ordered_metadata.sync.aligned.m16n8k${k}.row.col
  operands: "{$d}, {$a}, {$b}, {$d}, $metadata, ${selector}"
  contract: A whole warp computes D += A B. Each chunk's lower index comes first in `metadata`, and `selector` is a constant.
  byte_each: "Each element has a byte: a 6-bit one lies in bits 0 to 5, and a 4-bit one in bits 2 to 5."
functions:
  - name: mma_sp_ordered_metadata_m16n8k${k}_${d}_${a}_${b}${_mode}
    axes: {a: mma::wide_types, b: mma::wide_types, d: mma::float_sums, k: [8, 16, 32], mode: [""]}
    where: a == b && (d == 'f32' || a == 'f16') && k * a.bits in '256 512'
    params: inout ${d.register}[${4 / d.per_register}] d, ${params}
    matrices: fragments
    ptx: ${opcode}.${d}.${a}.${b}.${d} ${operands};
    effects: [convergent]
    targets: all
    ptx_version: 8.5
    contract: ${contract}

  - name: mma_sp_ordered_metadata_m16n8k${k}_${d}_${a}_${b}${_mode}
    axes: {a: mma::fp8_types, b: mma::fp8_types, d: [f32], k: [64], mode: [""]}
    params: inout f32[4] d, ${params}
    matrices: fragments
    ptx: ${opcode}.f32.${a}.${b}.f32 ${operands};
    effects: [convergent]
    targets: sm_89 clusters
    ptx_version: 8.5
    contract: ${contract}

  - name: mma_sp_ordered_metadata_m16n8k${k}_${d}_${a}_${b}${_mode}
    axes: {a: mma::integer_types, b: mma::integer_types, d: [s32], k: [32, 64, 128], mode: mma::overflows}
    where: a.bits == b.bits && k * a.bits in '256 512'
    params: inout i32[4] d, ${params}
    matrices: fragments
    ptx: ${opcode}${.mode}.s32.${a}.${b}.s32 ${operands};
    effects: [convergent]
    targets: all
    ptx_version: 8.5
    contract: ${contract} ${mode.what}

  - name: mma_sp_ordered_metadata_m16n8k${k}_${d}_${a}_${b}${_mode}
    axes: {a: mma::narrow_types, b: mma::narrow_types, d: mma::float_sums, k: [64], mode: [{name: f8f6f4, packs_fp4: false}]}
    where: d == 'f16' || !(a in 'e4m3 e5m2' && b in 'e4m3 e5m2')
    params: inout ${d.register}[${4 / d.per_register}] d, ${params}
    matrices: fragments
    ptx: ${opcode}.kind::f8f6f4.${d}.${a}.${b}.${d} ${operands};
    effects: [convergent]
    targets: family_120
    ptx_version: 8.7
    contract: ${contract} ${byte_each}

  - name: mma_sp_ordered_metadata_m16n8k${k}_${d}_${a}_${b}${_mode}
    axes: {mode: mma::scalings, a: mma::narrow_types, b: mma::narrow_types, d: [f32], k: [64, 128]}
    where: "mode.packs_fp4 ? k == 128 && a == 'e2m1' && b == 'e2m1' : k == 64"
    params: inout f32[4] d, ${params}, ${mma::scale_params}
    matrices: fragments
    ptx: ${opcode}.${mma::scaled_types} ${operands}, ${mma::scale_operands};
    effects: [convergent]
    targets: "${mode.packs_fp4 ? 'sm_120a sm_121a' : 'family_120'}"
    ptx_version: 8.7
    contract: >
      A whole warp computes D += A B, with ${mode.factors} ${mode.scale} factors for each row of A and column of B, placed as in the dense
      form. The block in the name counts stored elements, so a factor covers ${k / mode.factors} along K. Each chunk's lower index comes
      first in `metadata`. ${mode.packs_fp4 ? '' : byte_each}

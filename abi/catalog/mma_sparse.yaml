title: Sparse warp matrix multiply
library: sparse
summary: >
  As `mma`, for an A of which half is zeros. `a` is the fragment of the stored half, a 16 x K/2 matrix, and `metadata` says where its
  elements belong: see `tenon_sparse_metadata`. Where one or two threads of a quad can hold all the metadata of its rows, `selector`
  says which thread or pair does.
define:
  - &f32 {name: f32, register: f32, count: 4}
  - &f16 {name: f16, register: u32, count: 2}
  - &wide [{name: f16, bits: 16}, {name: bf16, bits: 16}, {name: tf32, bits: 32}]
  - &fp8 [{name: e4m3, bits: 8}, {name: e5m2, bits: 8}]
  - &integer [{name: s8, bits: 8}, {name: u8, bits: 8}, {name: s4, bits: 4}, {name: u4, bits: 4}]
  - &narrow
    - {name: e4m3, bits: 8, small: 0}
    - {name: e5m2, bits: 8, small: 0}
    - {name: e3m2, bits: 8, small: 1}
    - {name: e2m3, bits: 8, small: 1}
    - {name: e2m1, bits: "${512 / k}", small: 1}
  - &byte_each "Each element has a byte: a 6-bit one lies in bits 0 to 5, and a 4-bit one in bits 2 to 5."
templates:
  # An entry supplies `k` and the types `d`, `a` and `b`.
  multiply:
    name: mma_sp_ordered_metadata_m16n8k${k}_${d}_${a}_${b}${_mode}
    axes:
      mode: [{name: "", ptx: "", what: ""}]
      shared:
        - name: ""
          params: >
            inout ${d.register}[${d.count}] d, in u32[${k * a.bits / 128}] a, in u32[${k * a.bits / 128}] b, u32 metadata,
            imm(0..${(a.bits >= 16 ? 1024 : 512) / (k * a.bits) - 1}) selector
          opcode: "mma.sp::ordered_metadata.sync.aligned.m16n8k${k}.row.col"
          operands: "{$d}, {$a}, {$b}, {$d}, $metadata, ${selector}"
    params: ${shared.params}
    matrices:
      d:
        element: ${d}
        rows: 16
        columns: 8
        row: thread / 4 + i / 2 * 8
        column: thread % 4 * 2 + i % 2
      a:
        element: ${a}
        rows: 16
        columns: ${k / 2}
        row: thread / 4 + i / ${32 / a.bits} % 2 * 8
        column: i / ${64 / a.bits} * ${128 / a.bits} + thread % 4 * ${32 / a.bits} + i % ${32 / a.bits}
      b:
        element: ${b}
        rows: ${k}
        columns: 8
        row: i / ${32 / a.bits} * ${128 / a.bits} + thread % 4 * ${32 / a.bits} + i % ${32 / a.bits}
        column: thread / 4
    ptx: ${shared.opcode}${mode.ptx}.${d}.${a}.${b}.${d} ${shared.operands};
    effects: [convergent]
    targets: all
    ptx_version: 8.5
    contract: A whole warp computes D += A B. Each chunk's lower index comes first in `metadata`, and `selector` is a constant. ${mode.what}
functions:
  - like: mma_sparse.multiply
    axes: {a: *wide, b: *wide, d: [*f32, *f16], k: [8, 16, 32]}
    where: a == b && (d == 'f32' || a == 'f16') && (k * a.bits == 256 || k * a.bits == 512)

  - like: mma_sparse.multiply
    axes: {a: *fp8, b: *fp8, d: [*f32], k: [64]}
    targets: sm_89 clusters

  - like: mma_sparse.multiply
    axes:
      a: *integer
      b: *integer
      d: [{name: s32, register: i32, count: 4}]
      k: [32, 64, 128]
      mode:
        - {name: "", ptx: "", what: The sum wraps.}
        - {name: satfinite, ptx: .satfinite, what: The sum is clamped.}
    where: a.bits == b.bits && (k * a.bits == 256 || k * a.bits == 512)

  - like: mma_sparse.multiply
    axes:
      a: *narrow
      b: *narrow
      d: [*f32, *f16]
      k: [64]
      mode: [{name: f8f6f4, ptx: ".kind::f8f6f4", what: *byte_each}]
    where: a.small || b.small || d == 'f16'
    targets: family_120
    ptx_version: 8.7

  - like: mma_sparse.multiply
    axes:
      mode:
        - {name: mxf8f6f4_block32_ue8m0, kind: mxf8f6f4, vector: 1, scale: ue8m0, what: *byte_each}
        - {name: mxf4_block32_ue8m0, kind: mxf4, vector: 2, scale: ue8m0, what: "", targets: sm_120a sm_121a}
        - {name: mxf4nvf4_block32_ue8m0, kind: mxf4nvf4, vector: 2, scale: ue8m0, what: "", targets: sm_120a sm_121a}
        - {name: mxf4nvf4_block16_ue4m3, kind: mxf4nvf4, vector: 4, scale: ue4m3, what: "", targets: sm_120a sm_121a}
      a: *narrow
      b: *narrow
      d: [*f32]
      k: [64, 128]
    where: (k == 64) == (mode.vector == 1) && k * a.bits == 512 && a.bits == b.bits
    params: ${shared.params}, u32 scale_a, b16 byte_a, b16 thread_a, u32 scale_b, b16 byte_b, b16 thread_b
    ptx: >
      ${shared.opcode}.kind::${mode.kind}.block_scale.scale_vec::${mode.vector}X.f32.${a}.${b}.f32.${mode.scale}
      ${shared.operands}, $scale_a, {$byte_a, $thread_a}, $scale_b, {$byte_b, $thread_b};
    targets: family_120
    ptx_version: 8.7
    contract: >
      A whole warp computes D += A B, with ${mode.vector} ${mode.scale} factors for each row of A and column of B, placed as in the dense
      form. The block in the name counts stored elements, so a factor covers ${k / mode.vector} along K. Each chunk's lower index comes
      first in `metadata`. ${mode.what}

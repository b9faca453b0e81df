title: Warp matrix multiply
library: mma
summary: >
  A whole warp computes D += A B at once, on fragments in registers. A is M x K, B is K x N and N is 8. Elements narrower than a
  register are packed from its low end. `tenon_fragment_a_row` and its kin say where each one lies.
define:
  - &f32 {name: f32, register: f32, count: "${m / 4}"}
  - &f16 {name: f16, register: u32, count: "${m / 8}"}
  - &s32 [{name: s32, register: i32, count: "${m / 4}"}]
  - &wide
    - {name: f16, bits: 16}
    - {name: bf16, bits: 16}
    - {name: tf32, bits: 32}
  - &fp8 [{name: e4m3, bits: 8}, {name: e5m2, bits: 8}]
  - &integer
    - {name: s8, bits: 8}
    - {name: u8, bits: 8}
    - {name: s4, bits: 4}
    - {name: u4, bits: 4}
  - &narrow
    - {name: e4m3, bits: 8, small: 0}
    - {name: e5m2, bits: 8, small: 0}
    - {name: e3m2, bits: 8, small: 1}
    - {name: e2m3, bits: 8, small: 1}
    - {name: e2m1, bits: "${256 / k}", small: 1}
  - &byte_each "Each element has a byte: a 6-bit one lies in bits 0 to 5, and a 4-bit one in bits 2 to 5, which is 2 bits above where `ldmatrix` puts it."
  - &bit [{name: b1, bits: 1}]
  - &f64 [{name: f64, bits: 32, register: f64, count: "${m / 4}"}] # one to a register, as tf32 is
templates:
  # An entry supplies `m`, `k` and the types `d`, `a` and `b`.
  multiply:
    name: mma_m${m}n8k${k}_${d}_${a}_${b}${_mode}
    axes: {mode: [{name: "", before: "", after: "", what: ""}]}
    params: >
      inout ${d.register}[${d.count}] d, in ${a == 'f64' ? a : 'u32'}[${m * k * a.bits / 1024}] a,
      in ${a == 'f64' ? a : 'u32'}[${k * a.bits / 128}] b
    matrices:
      d:
        element: ${d}
        rows: ${m}
        columns: 8
        row: thread / 4 + i / 2 * 8
        column: thread % 4 * 2 + i % 2
      a:
        element: ${a}
        rows: ${m}
        columns: ${k}
        row: thread / 4 + i / ${32 / a.bits} % 2 * 8
        column: i / ${64 / a.bits} * ${128 / a.bits} + thread % 4 * ${32 / a.bits} + i % ${32 / a.bits}
      b:
        element: ${b}
        rows: ${k}
        columns: 8
        row: i / ${32 / a.bits} * ${128 / a.bits} + thread % 4 * ${32 / a.bits} + i % ${32 / a.bits}
        column: thread / 4
    ptx: mma.sync.aligned.m${m}n8k${k}.row.col${mode.before}.${d}.${a}.${b}.${d}${mode.after} {$d}, {$a}, {$b}, {$d};
    effects: [convergent]
    targets: all
    contract: D += A B. ${mode.what}
functions:
  - like: mma.multiply
    axes: {a: *wide, b: *wide, d: [*f32, *f16], m: [16], k: [4, 8, 16]}
    where: a == b && (d == 'f32' || a == 'f16') && (k * a.bits == 128 || k * a.bits == 256)

  - like: mma.multiply
    axes: {a: *f64, b: *f64, d: *f64, m: [8, 16], k: [4, 8, 16]}
    where: m == 16 || k == 4
    targets: "${m == 8 ? 'all' : 'clusters'}"
    ptx_version: "${m == 8 ? '7.0' : '7.8'}"

  - like: mma.multiply
    axes: {a: *fp8, b: *fp8, d: [*f32, *f16], m: [16], k: [16, 32]}
    targets: sm_89 clusters
    ptx_version: "${k == 32 && d == 'f32' ? '8.4' : '8.7'}"

  - like: mma.multiply
    axes:
      a: *integer
      b: *integer
      d: *s32
      m: [8, 16]
      k: [16, 32, 64]
      mode:
        - {name: "", before: "", after: "", what: The sum wraps.}
        - {name: satfinite, before: .satfinite, after: "", what: The sum is clamped.}
    where: a.bits == b.bits && (k * a.bits == 128 || m == 16 && k * a.bits == 256)

  - like: mma.multiply
    axes:
      a: *bit
      b: *bit
      d: *s32
      m: [8, 16]
      k: [128, 256]
      mode:
        - {name: and_popc, before: "", after: .and.popc, what: It counts the bits set in both., ptx_version: 7.1}
        - {name: xor_popc, before: "", after: .xor.popc, what: It counts the bits that differ.}
    where: m == 16 || k == 128

  - like: mma.multiply
    axes:
      a: *narrow
      b: *narrow
      d: [*f32, *f16]
      m: [16]
      k: [32]
      mode: [{name: f8f6f4, before: ".kind::f8f6f4", after: "", what: *byte_each}]
    where: a.small || b.small
    targets: family_120
    ptx_version: 8.7

  - like: mma.multiply
    axes:
      mode:
        - {name: mxf8f6f4_block32_ue8m0, kind: mxf8f6f4, vector: 1, scale: ue8m0, what: *byte_each}
        - {name: mxf4_block32_ue8m0, kind: mxf4, vector: 2, scale: ue8m0, what: ""}
        - {name: mxf4nvf4_block32_ue8m0, kind: mxf4nvf4, vector: 2, scale: ue8m0, what: ""}
        - {name: mxf4nvf4_block16_ue4m3, kind: mxf4nvf4, vector: 4, scale: ue4m3, what: ""}
      a: *narrow
      b: *narrow
      d: [*f32]
      m: [16]
      k: [32, 64]
    where: (k == 32) == (mode.vector == 1) && k * a.bits == 256 && a.bits == b.bits
    params: >
      inout f32[4] d, in u32[4] a, in u32[2] b, u32 scale_a, b16 byte_a, b16 thread_a, u32 scale_b, b16 byte_b, b16 thread_b
    ptx: >
      mma.sync.aligned.m16n8k${k}.row.col.kind::${mode.kind}.block_scale.scale_vec::${mode.vector}X.f32.${a}.${b}.f32.${mode.scale}
      {$d}, {$a}, {$b}, {$d}, $scale_a, {$byte_a, $thread_a}, $scale_b, {$byte_b, $thread_b};
    targets: family_120
    ptx_version: 8.7
    contract: >
      D += A B, with ${mode.vector} ${mode.scale} factors for each row of A and column of B. They start at byte `byte_a` of `scale_a` in
      pair `thread_a` (0 or 1) of each quad, and at byte `byte_b` of `scale_b` in thread `thread_b` (0 to 3). ${mode.what}

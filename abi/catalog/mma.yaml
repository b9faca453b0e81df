title: Warp matrix multiply
library: mma
summary: >
  A whole warp computes D += A B at once, on fragments in registers. A is M x K, B is K x N and N is 8. Elements narrower than a
  register are packed from its low end. `tenon_fragment_a_row` and its kin say where each one lies.
define:
  wide_types: [{name: f16, bits: 16}, {name: bf16, bits: 16}, {name: tf32, bits: 32}]
  fp8_types: [{name: e4m3, bits: 8}, {name: e5m2, bits: 8}]
  integer_types: [{name: s8, bits: 8}, {name: u8, bits: 8}, {name: s4, bits: 4}, {name: u4, bits: 4}]
  # An e2m1 has a byte, except in the kinds that take nothing else.
  narrow_types:
    - {name: e4m3, bits: 8}
    - {name: e5m2, bits: 8}
    - {name: e3m2, bits: 8}
    - {name: e2m3, bits: 8}
    - {name: e2m1, bits: "${mode.packs_fp4 ? 4 : 8}"}
  float_sums: [{name: f32, register: f32, per_register: 1}, {name: f16, register: u32, per_register: 2}]
  overflows: [{name: "", what: The sum wraps.}, {name: satfinite, what: The sum is clamped.}]
  # `factors` is how many scale factors a row of A has.
  scalings:
    - {name: mxf8f6f4_block32_ue8m0, kind: mxf8f6f4, factors: 1, scale: ue8m0}
    - {name: mxf4_block32_ue8m0, kind: mxf4, factors: 2, scale: ue8m0, packs_fp4: true}
    - {name: mxf4nvf4_block32_ue8m0, kind: mxf4nvf4, factors: 2, scale: ue8m0, packs_fp4: true}
    - {name: mxf4nvf4_block16_ue4m3, kind: mxf4nvf4, factors: 4, scale: ue4m3, packs_fp4: true}
  scale_params: u32 scale_a, b16 byte_a, b16 thread_a, u32 scale_b, b16 byte_b, b16 thread_b
  scale_operands: $scale_a, {$byte_a, $thread_a}, $scale_b, {$byte_b, $thread_b}
  scaled_types: kind::${mode.kind}.block_scale.scale_vec::${mode.factors}X.f32.${a}.${b}.f32.${mode.scale}
  byte_each: >
    Each element has a byte: a 6-bit one lies in bits 0 to 5, and a 4-bit one in bits 2 to 5, which is 2 bits above where `ldmatrix`
    puts it.

  # A thread holds runs of neighbours along K, a register each. A quad's four runs lie side by side.
  run: ${32 / a.bits}
  along_k: thread % 4 * ${run} + i % ${run}
  a_row: thread / 4 + i / ${run} % 2 * 8
  a_column: i / ${2 * run} * ${4 * run} + ${along_k}
  b_row: i / ${run} * ${4 * run} + ${along_k}
  d_row: thread / 4 + i / 2 * 8
  d_column: thread % 4 * 2 + i % 2
  fragments:
    d: {element: "${d}", rows: "${m}", columns: 8, row: "${d_row}", column: "${d_column}"}
    a: {element: "${a}", rows: "${m}", columns: "${k}", row: "${a_row}", column: "${a_column}"}
    b: {element: "${b}", rows: "${k}", columns: 8, row: "${b_row}", column: thread / 4}

  a_and_b: in u32[${m * k / 32 / run}] a, in u32[${k * 8 / 32 / run}] b
  opcode: mma.sync.aligned.m${m}n8k${k}.row.col
  operands: "{$d}, {$a}, {$b}, {$d}"
functions:
  - name: mma_m${m}n8k${k}_${d}_${a}_${b}${_mode}
    axes: {a: wide_types, b: wide_types, d: float_sums, m: [16], k: [4, 8, 16], mode: [""]}
    where: a == b && (d == 'f32' || a == 'f16') && k * a.bits in '128 256'
    params: inout ${d.register}[${4 / d.per_register}] d, ${a_and_b}
    matrices: fragments
    ptx: ${opcode}.${d}.${a}.${b}.${d} ${operands};
    effects: [convergent]
    targets: all
    contract: D += A B.

  # An f64 is one to a register, as a tf32 is.
  - name: mma_m${m}n8k${k}_${d}_${a}_${b}${_mode}
    axes:
      a: [{name: f64, bits: 32}]
      b: [f64]
      d: [f64]
      m: [8, {name: 16, targets: clusters, ptx_version: 7.8}]
      k: [4, 8, 16]
      mode: [""]
    where: m == 16 || k == 4
    params: inout f64[${m / 4}] d, in f64[${m * k / 32}] a, in f64[${k / 4}] b
    matrices: fragments
    ptx: ${opcode}.f64.f64.f64.f64 ${operands};
    effects: [convergent]
    targets: all
    contract: D += A B.

  - name: mma_m${m}n8k${k}_${d}_${a}_${b}${_mode}
    axes: {a: fp8_types, b: fp8_types, d: float_sums, m: [16], k: [16, 32], mode: [""]}
    params: inout ${d.register}[${4 / d.per_register}] d, ${a_and_b}
    matrices: fragments
    ptx: ${opcode}.${d}.${a}.${b}.${d} ${operands};
    effects: [convergent]
    targets: sm_89 clusters
    ptx_version: "${k == 32 && d == 'f32' ? '8.4' : '8.7'}"
    contract: D += A B.

  - name: mma_m${m}n8k${k}_${d}_${a}_${b}${_mode}
    axes: {a: integer_types, b: integer_types, d: [s32], m: [8, 16], k: [16, 32, 64], mode: overflows}
    where: a.bits == b.bits && (k * a.bits == 128 || m == 16 && k * a.bits == 256)
    params: inout i32[${m / 4}] d, ${a_and_b}
    matrices: fragments
    ptx: ${opcode}${.mode}.s32.${a}.${b}.s32 ${operands};
    effects: [convergent]
    targets: all
    contract: D += A B. ${mode.what}

  - name: mma_m${m}n8k${k}_${d}_${a}_${b}${_mode}
    axes:
      a: [{name: b1, bits: 1}]
      b: [b1]
      d: [s32]
      m: [8, 16]
      k: [128, 256]
      mode:
        - {name: and_popc, ptx: and.popc, what: It counts the bits set in both., ptx_version: 7.1}
        - {name: xor_popc, ptx: xor.popc, what: It counts the bits that differ.}
    where: m == 16 || k == 128
    params: inout i32[${m / 4}] d, ${a_and_b}
    matrices: fragments
    ptx: ${opcode}.s32.b1.b1.s32.${mode.ptx} ${operands};
    effects: [convergent]
    targets: all
    contract: D += A B. ${mode.what}

  - name: mma_m${m}n8k${k}_${d}_${a}_${b}${_mode}
    axes: {a: narrow_types, b: narrow_types, d: float_sums, m: [16], k: [32], mode: [{name: f8f6f4, packs_fp4: false}]}
    where: "!(a in 'e4m3 e5m2' && b in 'e4m3 e5m2')"
    params: inout ${d.register}[${4 / d.per_register}] d, ${a_and_b}
    matrices: fragments
    ptx: ${opcode}.kind::f8f6f4.${d}.${a}.${b}.${d} ${operands};
    effects: [convergent]
    targets: family_120
    ptx_version: 8.7
    contract: D += A B. ${byte_each}

  - name: mma_m${m}n8k${k}_${d}_${a}_${b}${_mode}
    axes: {mode: scalings, a: narrow_types, b: narrow_types, d: [f32], m: [16], k: [32, 64]}
    where: "mode.packs_fp4 ? k == 64 && a == 'e2m1' && b == 'e2m1' : k == 32"
    params: inout f32[4] d, ${a_and_b}, ${scale_params}
    matrices: fragments
    ptx: ${opcode}.${scaled_types} ${operands}, ${scale_operands};
    effects: [convergent]
    targets: family_120
    ptx_version: 8.7
    contract: >
      D += A B, with ${mode.factors} ${mode.scale} factors for each row of A and column of B. They start at byte `byte_a` of `scale_a` in
      pair `thread_a` (0 or 1) of each quad, and at byte `byte_b` of `scale_b` in thread `thread_b` (0 to 3).
      ${mode.packs_fp4 ? '' : byte_each}

title: Sparse warpgroup matrix multiply
library: wgmma_sparse
summary: >
  As a dense wgmma, for an A of which half is zeros. `a` is the stored half, a 64 x K/2 matrix laid out as the dense form's A. B is 64
  bytes deep, so a tile that runs along K needs a swizzle of 64 or 128, or none, and each further multiply is 64 bytes on. `metadata` says
  where A's elements belong: see `tenon_sparse_metadata`. The fence, commit, wait and descriptors are in the `wgmma` library.
define:
  - &half [{name: bf16, bits: 16}, {name: f16, bits: 16}]
  - &tf32 [{name: tf32, bits: 32}]
  - &fp8 [{name: e4m3, bits: 8}, {name: e5m2, bits: 8}]
  - &integer [{name: s8, bits: 8}, {name: u8, bits: 8}]
templates:
  # An entry supplies the types `a` and `b`, and a `kind` that says what `options` does.
  multiply:
    name: wgmma_mma_async_sp_m64n${n}k${512 / a.bits}_${d}_${a}_${b}_${form}
    axes:
      d:
        - {name: f32, register: f32, count: "${n / 2}"}
        - {name: f16, register: u32, count: "${n / 4}"}
      form:
        - {name: ss, a: u64 a, ptx: $a, what: "`a` and `b` are descriptors"}
        - {name: rs, a: "in u32[4] a", ptx: "{$a}", what: "`a` is an A fragment, unchanged until the wait, and `b` a descriptor"}
      n: 8..256/8
    params: >
      inout ${d.register}[${d.count}] d, ${form.a}, u64 b, u32 metadata, imm(0..${a.bits >= 16}) selector, bool accumulate,
      imm(${kind.options}) options
    matrices:
      d:
        element: ${d}
        rows: 64
        columns: ${n}
        row: thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8
        column: i / 4 * 8 + thread % 4 * 2 + i % 2
      a:
        element: ${a}
        rows: 64
        columns: ${256 / a.bits}
        row: thread / 32 * 16 + thread % 32 / 4 + i / ${32 / a.bits} % 2 * 8
        column: i / ${64 / a.bits} * ${128 / a.bits} + thread % 4 * ${32 / a.bits} + i % ${32 / a.bits}
      b: {element: "${b}", rows: "${512 / a.bits}", columns: "${n}"}
    ptx: >
      wgmma.mma_async.sp.sync.aligned.m64n${n}k${512 / a.bits}${options & 8 ? '.satfinite' : ''}.${d}.${a}.${b}
      {$d}, ${form.ptx}, $b, $metadata, ${selector}, $accumulate${d == 's32' ? '' : options & 4 ? ', -1, 1' : ', 1, 1'}${kind.transposes};
    effects: [convergent, memory]
    targets: sm_90a
    ptx_version: 8.2
    contract: >
      Starts D = A B, plus D if `accumulate`. ${form.what}.
      The constant `selector` says which pair of each quad holds `metadata`, and `options` is a constant sum of the `TENON_WGMMA_` flags.
functions:
  - like: wgmma_sparse.multiply
    axes:
      a: *half
      b: *half
      kind:
        - name: half
          options: "${form == 'ss' ? '0..7' : '0 2 4 6'}"
          transposes: "${form == 'rs' ? '' : options & 1 ? ', 1' : ', 0'}, ${options >> 1 & 1}"
    where: a == b && (d == 'f32' || a == 'f16')

  - like: wgmma_sparse.multiply
    axes: {a: *tf32, b: *tf32, kind: [{name: tf32, options: 0 4, transposes: ""}]}
    where: d == 'f32'

  - like: wgmma_sparse.multiply
    axes: {a: *fp8, b: *fp8, kind: [{name: fp8, options: 0 4, transposes: ""}]}

  - like: wgmma_sparse.multiply
    axes:
      a: *integer
      b: *integer
      kind: [{name: integer, options: 0 8, transposes: "", ptx_version: "${a == b ? '8.2' : '8.4'}"}]
      d: [{name: s32, register: i32, count: "${n / 2}"}]
      n: 8 16 24 32..256/16

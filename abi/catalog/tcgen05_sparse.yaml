title: Sparse tensor-memory matrix multiply
library: sparse
summary: >
  As the dense `tcgen05_mma`, for an A of which half is zeros. `a` is the stored half, laid out as the dense form's A, and B is twice as
  deep. `metadata` is an address in tensor memory, in an even column and the same lane as `d`, and
  `tenon_tcgen05_sparse_metadata_row` gives its layout. `instruction` comes from `tenon_tcgen05_instruction_descriptor_sparse`.
define:
  - &kinds [f16, tf32, f8f6f4, {name: i8, targets: sm_100a sm_110a}]
  - &masked
    - {name: "", params: "", ptx: "", what: ""}
    - name: masked
      params: ", in u32[${4 * group}] disabled"
      ptx: " {$disabled},"
      what: Each set bit of `disabled` leaves one lane of D as it was.
  - &operands
    - name: ""
      params: u32 d, ${form.a}, u64 b, u32 metadata, u32 instruction, bool accumulate
      ptx: "[$d], ${form.ptx}, $b, [$metadata], $instruction"
      what: One thread starts D = A B, plus D if `accumulate`, for a sparse A. Ordinary writes to a shared operand need a proxy fence first.
functions:
  - like: tcgen05_mma.multiply
    name: tcgen05_mma_sp_cta_group_${group}_${kind}_${form}${_masked}
    axes: {kind: *kinds, masked: *masked, sparse: *operands}
    params: ${sparse.params}${masked.params}, imm(0..3) collector
    ptx: tcgen05.mma.sp.cta_group::${group}.kind::${kind}.collector::a::${shared.collector} ${sparse.ptx},${masked.ptx} $accumulate;
    contract: ${sparse.what} `collector` is a `TENON_TCGEN05_COLLECTOR_` constant for A. ${masked.what}

  - like: tcgen05_mma.multiply
    name: tcgen05_mma_sp_cta_group_${group}_${kind}_${form}${_masked}_scale_d
    axes: {kind: [f16, tf32], masked: *masked, sparse: *operands}
    params: ${sparse.params}${masked.params}, imm(0..15) halvings
    ptx: tcgen05.mma.sp.cta_group::${group}.kind::${kind} ${sparse.ptx},${masked.ptx} $accumulate, ${halvings};
    targets: family_100
    contract: ${sparse.what} The old D is first halved `halvings` times. ${masked.what}

  - like: tcgen05_mma.multiply
    name: tcgen05_mma_sp_cta_group_${group}_${kind}_block${block}_${form}
    axes:
      kind: [mxf8f6f4, {name: mxf4, targets: sm_100a sm_103a sm_110a}, {name: mxf4nvf4, targets: sm_100a sm_103a sm_110a}]
      block: [32, 16]
      sparse: *operands
    where: block == 32 || kind == 'mxf4nvf4'
    params: ${sparse.params}, u32 scale_a, u32 scale_b, imm(0..3) collector
    ptx: >
      tcgen05.mma.sp.cta_group::${group}.kind::${kind}.block_scale.block${block}.collector::a::${shared.collector}
      ${sparse.ptx}, [$scale_a], [$scale_b], $accumulate;
    ptx_version: 8.8
    contract: >
      ${sparse.what} M is ${128 * group}. Each ${2 * block} elements along K, of which A stores ${block}, share a factor from tensor memory
      at `scale_a` or `scale_b`. `collector` is a `TENON_TCGEN05_COLLECTOR_` constant for A.

  - like: tcgen05_mma.multiply
    name: tcgen05_mma_ws_sp_${kind}_${form}${_masked}
    axes: {kind: *kinds, masked: ["", zero_columns], group: [1], sparse: *operands}
    params: "${sparse.params}${masked ? ', u64 zero_columns' : ''}, imm(0..3) buffer, imm(0..3) collector"
    ptx: >
      tcgen05.mma.ws.sp.cta_group::1.kind::${kind}.collector::b${buffer}::${shared.collector}
      ${sparse.ptx}, $accumulate${masked ? ', $zero_columns' : ''};
    contract: >
      ${sparse.what} This weight-stationary form has an N of 64 or 128, and keeps B in one of four buffers, as the
      `TENON_TCGEN05_COLLECTOR_` constant says. ${masked ? '`zero_columns` comes from `tenon_tcgen05_zero_column_descriptor`.' : ''}

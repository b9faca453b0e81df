title: Sparse tensor-memory matrix multiply
library: sparse
summary: >
  As the dense `tcgen05_mma`, for an A of which half is zeros. `a` is the stored half, laid out as the dense form's A, and B is twice as
  deep. `metadata` is an address in tensor memory, in an even column and the same lane as `d`, and
  `tenon_tcgen05_sparse_metadata_row` gives its layout. `instruction` comes from `tenon_tcgen05_instruction_descriptor_sparse`.
define:
  # What every multiply starts with.
  params: u32 d, ${form.param}, u64 b, u32 metadata, u32 instruction, bool accumulate
  operands: "[$d], ${form.operand}, $b, [$metadata], $instruction"
  contract: >
    One thread starts D = A B, plus D if `accumulate`, for a sparse A. Ordinary writes to a shared operand need a proxy fence first.
functions:
  - name: tcgen05_mma_sp_cta_group_${group}_${kind}_${form}${_masked}
    axes: {kind: tcgen05_mma::kinds, masked: tcgen05_mma::lane_masks, group: [1, 2], form: tcgen05_mma::forms}
    params: ${params}${,masked.param}, imm(tcgen05_mma::collectors) collector
    ptx: tcgen05.mma.sp.cta_group::${group}.kind::${kind}.collector::a::${collector.ptx} ${operands}${,masked.operand}, $accumulate;
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: ${contract} `collector` is a `TENON_TCGEN05_COLLECTOR_` constant for A. ${masked.what}

  - name: tcgen05_mma_sp_cta_group_${group}_${kind}_${form}${_masked}_scale_d
    axes: {kind: [f16, tf32], masked: tcgen05_mma::lane_masks, group: [1, 2], form: tcgen05_mma::forms}
    params: ${params}${,masked.param}, imm(0..15) halvings
    ptx: tcgen05.mma.sp.cta_group::${group}.kind::${kind} ${operands}${,masked.operand}, $accumulate, ${halvings};
    effects: [memory]
    targets: family_100
    ptx_version: 8.6
    predicated: true
    contract: ${contract} The old D is first halved `halvings` times. ${masked.what}

  - name: tcgen05_mma_sp_cta_group_${group}_${kind}_block${block}_${form}
    axes:
      kind: [mxf8f6f4, {name: mxf4, targets: sm_100a sm_103a sm_110a}, {name: mxf4nvf4, targets: sm_100a sm_103a sm_110a}]
      block: [32, 16]
      group: [1, 2]
      form: tcgen05_mma::forms
    where: block == 32 || kind == 'mxf4nvf4'
    params: ${params}, u32 scale_a, u32 scale_b, imm(tcgen05_mma::collectors) collector
    ptx: >
      tcgen05.mma.sp.cta_group::${group}.kind::${kind}.block_scale.block${block}.collector::a::${collector.ptx}
      ${operands}, [$scale_a], [$scale_b], $accumulate;
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.8
    predicated: true
    contract: >
      ${contract} M is ${128 * group}. Each ${2 * block} elements along K, of which A stores ${block}, share a factor from tensor memory
      at `scale_a` or `scale_b`. `collector` is a `TENON_TCGEN05_COLLECTOR_` constant for A.

  - name: tcgen05_mma_ws_sp_${kind}_${form}${_masked}
    axes: {kind: tcgen05_mma::kinds, masked: tcgen05_mma::column_masks, form: tcgen05_mma::forms}
    params: ${params}${,masked.param}, imm(0..3) buffer, imm(tcgen05_mma::collectors) collector
    ptx: tcgen05.mma.ws.sp.cta_group::1.kind::${kind}.collector::b${buffer}::${collector.ptx} ${operands}, $accumulate${,masked.operand};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: >
      ${contract} This weight-stationary form has an N of 64 or 128, and keeps B in one of four buffers, as the
      `TENON_TCGEN05_COLLECTOR_` constant says. ${masked.what}

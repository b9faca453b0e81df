title: Tensor-memory matrix multiply
library: tcgen05
summary: >
  One thread starts D = A B + D for its whole group of blocks, and a commit tracks it. `d` is an address in tensor memory and `b` a
  descriptor. `a` is a descriptor in the `ss` form and an address in tensor memory in the `ts` form. `instruction` gives the shape and
  the types, and comes from `tenon_tcgen05_instruction_descriptor` or its block-scaled kin. Shared operands are read through
  the asynchronous proxy: each thread that wrote one with ordinary stores or `cp.async` calls `tenon_fence_proxy_async_shared`, and a
  barrier follows, before the multiply.
constants:
  - {name: TCGEN05_COLLECTOR_DISCARD, value: 0, meaning: "Read the operand, and do not keep it. The default."}
  - {name: TCGEN05_COLLECTOR_FILL, value: 1, meaning: "Read the operand, and keep it in the collector buffer."}
  - {name: TCGEN05_COLLECTOR_USE, value: 2, meaning: "The buffer holds the operand, and still will."}
  - {name: TCGEN05_COLLECTOR_LASTUSE, value: 3, meaning: "The buffer holds the operand, for the last time."}
define:
  kinds: [f16, tf32, f8f6f4, {name: i8, targets: sm_100a sm_110a}]
  forms: [{name: ss, param: u64 a, operand: $a}, {name: ts, param: u32 a, operand: "[$a]"}]
  lane_masks:
    - ""
    - name: masked
      param: in u32[${4 * group}] disabled
      operand: "{$disabled}"
      what: Each set bit of `disabled` leaves one lane of D as it was.
  column_masks:
    - ""
    - name: zero_columns
      param: u64 zero_columns
      operand: $zero_columns
      what: "`zero_columns` comes from `tenon_tcgen05_zero_column_descriptor`."
  collectors:
    - {name: TCGEN05_COLLECTOR_DISCARD, ptx: discard}
    - {name: TCGEN05_COLLECTOR_FILL, ptx: fill}
    - {name: TCGEN05_COLLECTOR_USE, ptx: use}
    - {name: TCGEN05_COLLECTOR_LASTUSE, ptx: lastuse}
  # What every multiply starts with.
  params: u32 d, ${form.param}, u64 b, u32 instruction, bool accumulate
  operands: "[$d], ${form.operand}, $b, $instruction"
  contract: Starts D = A B, plus D if `accumulate`. Ordinary writes to a shared operand need a proxy fence first.
functions:
  - name: tcgen05_mma_cta_group_${group}_${kind}_${form}${_masked}
    axes: {kind: kinds, masked: lane_masks, group: [1, 2], form: forms}
    params: ${params}${,masked.param}, imm(collectors) collector
    ptx: tcgen05.mma.cta_group::${group}.kind::${kind}.collector::a::${collector.ptx} ${operands}${,masked.operand}, $accumulate;
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: ${contract} `collector` is a `TENON_TCGEN05_COLLECTOR_` constant for A. ${masked.what}

  - name: tcgen05_mma_cta_group_${group}_${kind}_${form}${_masked}_scale_d
    axes: {kind: [f16, tf32], masked: lane_masks, group: [1, 2], form: forms}
    params: ${params}${,masked.param}, imm(0..15) halvings
    ptx: tcgen05.mma.cta_group::${group}.kind::${kind} ${operands}${,masked.operand}, $accumulate, ${halvings};
    effects: [memory]
    targets: family_100
    ptx_version: 8.6
    predicated: true
    contract: ${contract} The old D is first halved `halvings` times. ${masked.what}

  # block32 and block16 are the spellings of scale_vec::1X, 2X and 4X that every target takes.
  - name: tcgen05_mma_cta_group_${group}_${kind}_block${block}_${form}
    axes: {kind: [mxf8f6f4, mxf4, mxf4nvf4], block: [32, 16], group: [1, 2], form: forms}
    where: block == 32 || kind == 'mxf4nvf4'
    params: ${params}, u32 scale_a, u32 scale_b, imm(collectors) collector
    ptx: >
      tcgen05.mma.cta_group::${group}.kind::${kind}.block_scale.block${block}.collector::a::${collector.ptx}
      ${operands}, [$scale_a], [$scale_b], $accumulate;
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.8
    predicated: true
    contract: >
      ${contract} Each ${block} elements along K share a factor from tensor memory at `scale_a` or `scale_b`. `collector` is a
      `TENON_TCGEN05_COLLECTOR_` constant for A.

  - name: tcgen05_mma_ws_${kind}_${form}${_masked}
    axes: {kind: kinds, masked: column_masks, form: forms}
    params: ${params}${,masked.param}, imm(0..3) buffer, imm(collectors) collector
    ptx: tcgen05.mma.ws.cta_group::1.kind::${kind}.collector::b${buffer}::${collector.ptx} ${operands}, $accumulate${,masked.operand};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: >
      ${contract} This weight-stationary form keeps B in one of four buffers, as the `TENON_TCGEN05_COLLECTOR_` constant says.
      ${masked.what}

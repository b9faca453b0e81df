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
  - &kinds [f16, tf32, f8f6f4, {name: i8, targets: sm_100a sm_110a}]
  - &masked
    - {name: "", params: "", ptx: "", what: ""}
    - name: masked
      params: ", in u32[${4 * group}] disabled"
      ptx: " {$disabled},"
      what: Each set bit of `disabled` leaves one lane of D as it was.
templates:
  multiply:
    axes:
      group: [1, 2]
      form: [{name: ss, a: u64 a, ptx: $a}, {name: ts, a: u32 a, ptx: "[$a]"}]
      shared:
        - name: ""
          params: u32 d, ${form.a}, u64 b, u32 instruction, bool accumulate
          ptx: "[$d], ${form.ptx}, $b, $instruction"
          collector: "${collector == 0 ? 'discard' : collector == 1 ? 'fill' : collector == 2 ? 'use' : 'lastuse'}"
          what: Starts D = A B, plus D if `accumulate`. Ordinary writes to a shared operand need a proxy fence first.
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
functions:
  - like: tcgen05_mma.multiply
    name: tcgen05_mma_cta_group_${group}_${kind}_${form}${_masked}
    axes: {kind: *kinds, masked: *masked}
    params: ${shared.params}${masked.params}, imm(0..3) collector
    ptx: tcgen05.mma.cta_group::${group}.kind::${kind}.collector::a::${shared.collector} ${shared.ptx},${masked.ptx} $accumulate;
    contract: ${shared.what} `collector` is a `TENON_TCGEN05_COLLECTOR_` constant for A. ${masked.what}

  - like: tcgen05_mma.multiply
    name: tcgen05_mma_cta_group_${group}_${kind}_${form}${_masked}_scale_d
    axes: {kind: [f16, tf32], masked: *masked}
    params: ${shared.params}${masked.params}, imm(0..15) halvings
    ptx: tcgen05.mma.cta_group::${group}.kind::${kind} ${shared.ptx},${masked.ptx} $accumulate, ${halvings};
    targets: family_100
    contract: ${shared.what} The old D is first halved `halvings` times. ${masked.what}

  # block32 and block16 are the spellings of scale_vec::1X, 2X and 4X that every target takes.
  - like: tcgen05_mma.multiply
    name: tcgen05_mma_cta_group_${group}_${kind}_block${block}_${form}
    axes: {kind: [mxf8f6f4, mxf4, mxf4nvf4], block: [32, 16]}
    where: block == 32 || kind == 'mxf4nvf4'
    params: ${shared.params}, u32 scale_a, u32 scale_b, imm(0..3) collector
    ptx: >
      tcgen05.mma.cta_group::${group}.kind::${kind}.block_scale.block${block}.collector::a::${shared.collector}
      ${shared.ptx}, [$scale_a], [$scale_b], $accumulate;
    ptx_version: 8.8
    contract: >
      ${shared.what} Each ${block} elements along K share a factor from tensor memory at `scale_a` or `scale_b`. `collector` is a
      `TENON_TCGEN05_COLLECTOR_` constant for A.

  - like: tcgen05_mma.multiply
    name: tcgen05_mma_ws_${kind}_${form}${_masked}
    axes: {kind: *kinds, masked: ["", zero_columns], group: [1]}
    params: "${shared.params}${masked ? ', u64 zero_columns' : ''}, imm(0..3) buffer, imm(0..3) collector"
    ptx: >
      tcgen05.mma.ws.cta_group::1.kind::${kind}.collector::b${buffer}::${shared.collector}
      ${shared.ptx}, $accumulate${masked ? ', $zero_columns' : ''};
    contract: >
      ${shared.what} This weight-stationary form keeps B in one of four buffers, as the `TENON_TCGEN05_COLLECTOR_` constant says.
      ${masked ? '`zero_columns` comes from `tenon_tcgen05_zero_column_descriptor`.' : ''}

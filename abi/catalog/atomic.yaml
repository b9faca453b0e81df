title: Atomics
summary: >
  `atom` gives the old value and `red` does not wait for it. All are relaxed: they order no other access, so add a fence where
  one publishes data. They are atomic over the device for `global`, the cluster for `peer` and the block for `shared`, so use
  `peer` on a block's own memory too if other blocks update it. The address is aligned to the whole operand. Sums round to
  nearest, and an f32 sum in global memory flushes subnormals to zero.
library: atomics
define:
  - &space
    - {name: global, ptx: relaxed.gpu.global}
    - {name: shared, ptx: relaxed.cta.shared}
    - {name: peer, ptx: "relaxed.cluster.shared::cluster", targets: clusters, ptx_version: 7.8}
  # `takes` has a bit for each `kind` of type that the operation accepts, and `peer_lacks` for those that need a loop in another block.
  - &operation
    - {name: add, takes: 0x77, peer_lacks: 0x40, bits: 0, effect: Adds `value`}
    - {name: min, takes: 0x0f, peer_lacks: 0x0a, bits: 0, effect: Keeps the smaller of itself and `value`}
    - {name: max, takes: 0x0f, peer_lacks: 0x0a, bits: 0, effect: Keeps the larger of itself and `value`}
    - {name: inc, takes: 0x01, peer_lacks: 0x00, bits: 0, effect: "Counts up, and becomes 0 after reaching `value`"}
    - {name: dec, takes: 0x01, peer_lacks: 0x00, bits: 0, effect: "Counts down, and becomes `value` from 0 or from above it"}
    - {name: and, takes: 0x03, peer_lacks: 0x02, bits: 1, effect: Keeps the bits that `value` has}
    - {name: or, takes: 0x03, peer_lacks: 0x02, bits: 1, effect: Sets the bits of `value`}
    - {name: xor, takes: 0x03, peer_lacks: 0x02, bits: 1, effect: Flips the bits of `value`}
    - {name: exch, takes: 0x03, peer_lacks: 0x00, bits: 1, effect: Becomes `value`}
  - &type
    - {name: u32, kind: 0x01, register: u32, ptx: u32, bits: b32}
    - {name: u64, kind: 0x02, register: u64, ptx: u64, bits: b64}
    - {name: i32, kind: 0x04, register: i32, ptx: s32}
    - {name: i64, kind: 0x08, register: i64, ptx: s64, bits: b64}
    - {name: f32, kind: 0x10, register: f32, ptx: f32}
    - {name: f64, kind: 0x10, register: f64, ptx: f64}
    - {name: f16, kind: 0x20, register: b16, ptx: noftz.f16}
    - {name: f16x2, kind: 0x40, register: u32, ptx: noftz.f16x2, bits: b32}
    - {name: bf16, kind: 0x20, register: b16, ptx: noftz.bf16, targets: clusters, ptx_version: 7.8}
    - {name: bf16x2, kind: 0x40, register: u32, ptx: noftz.bf16x2, bits: b32, targets: clusters, ptx_version: 7.8}
  - &vector_operation
    - {name: add, effect: adds its part of the operand}
    - {name: min, effect: "keeps the smaller of itself and its part of the operand, or the one that is not a NaN"}
    - {name: max, effect: "keeps the larger of itself and its part of the operand, or the one that is not a NaN"}
functions:
  - name: atom_${space}_${operation}_${type}
    axes: {space: *space, operation: *operation, type: *type}
    where: operation.takes & type.kind && !(space == 'peer' && operation.peer_lacks & type.kind)
    params: ${space} address, ${type.register} value
    result: ${type.register}
    ptx: "atom.${space.ptx}.${operation}.${operation.bits ? type.bits : type.ptx} $result, [$address], $value;"
    effects: [memory]
    targets: all
    contract: Gives the ${type} at `address`, and updates it. ${operation.effect}.

  - name: atom_${space}_cas_${type}
    axes:
      space: *space
      type:
        - {name: u16, register: b16, ptx: b16, c: uint16_t}
        - {name: u32, register: u32, ptx: b32, c: uint32_t}
        - {name: u64, register: u64, ptx: b64, c: uint64_t}
    params: ${space} address, ${type.register} expected, ${type.register} value
    result: ${type.register}
    ptx: atom.${space.ptx}.cas.${type.ptx} $result, [$address], $expected, $value;
    effects: [memory]
    targets: all
    contract: Gives the ${type} at `address`, and replaces it with `value` if it equals `expected`.

  - name: red_${space}_${operation}_${type}
    axes: {space: *space, operation: *operation, type: *type}
    where: operation != 'exch' && operation.takes & type.kind && !(space == 'peer' && operation.peer_lacks & type.kind)
    params: ${space} address, ${type.register} value
    ptx: "red.${space.ptx}.${operation}.${operation.bits ? type.bits : type.ptx} [$address], $value;"
    effects: [memory]
    targets: all
    contract: Updates the ${type} at `address`. ${operation.effect}.

  # For these, in another block, ptxas 13.0 emits a load and a store that are not atomic, and adds a pair as one integer.
  - name: ${instruction}_peer_${operation}_${type}
    axes:
      instruction:
        - {name: atom, old: $result, verb: "Gives the ${type} at `address`, and updates it"}
        - {name: red, old: old, verb: "Updates the ${type} at `address`"}
      operation: *operation
      type: *type
    where: operation.peer_lacks & type.kind
    params: peer address, ${type.register} value
    result: "${instruction == 'atom' ? type.register : ''}"
    ptx: |
      .reg .${type.bits} old, expected, updated;
      .reg .pred stale;
      ld.relaxed.cluster.shared::cluster.${type.bits} expected, [$address];
      again:
      ${operation}.${operation.bits ? type.bits : operation == 'add' ? type : type.ptx} updated, expected, $value;
      atom.relaxed.cluster.shared::cluster.cas.${type.bits} ${instruction.old}, [$address], expected, updated;
      setp.ne.${type.bits} stale, ${instruction.old}, expected;
      mov.${type.bits} expected, ${instruction.old};
      @stale bra again;
    effects: [memory]
    targets: clusters
    ptx_version: 7.8
    contract: ${instruction.verb}. ${operation.effect}. It is a compare-and-swap loop, since ptxas miscompiles the instruction.

  - name: red_global_${operation}_${type}x2
    axes: {operation: *vector_operation, type: [{name: f16}, {name: bf16}]}
    where: operation != 'add'
    params: global address, u32 value
    ptx: |
      .reg .b16 low, high;
      mov.b32 {low, high}, $value;
      red.relaxed.gpu.global.${operation}.noftz.v2.${type} [$address], {low, high};
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: Each of two elements ${operation.effect}. Each is atomic by itself.

  - name: red_global_${operation}_v${count}_${type}
    axes:
      operation: *vector_operation
      count: [2, 4]
      type:
        - {name: f32, register: f32, rounding: ""}
        - {name: f16x2, register: u32, rounding: .noftz}
        - {name: bf16x2, register: u32, rounding: .noftz}
    where: operation == 'add' || type != 'f32'
    params: global address, in ${type.register}[${count}] values
    ptx: red.relaxed.gpu.global.${operation}${type.rounding}.v${count}.${type} [$address], {$values};
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: Each element of ${4 * count} bytes ${operation.effect}. Each is atomic by itself.

  - name: red_async_${operation}_${type}
    axes: {operation: *operation, type: *type}
    where: operation != 'exch' && operation.takes & type.kind && (type.kind & 0x05 || type == 'u64' && operation == 'add')
    params: peer address, ${type} value, peer mbarrier
    ptx: >
      red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.${operation}.${operation.bits ? type.bits : type.ptx}
      [$address], $value, [$mbarrier];
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: >
      Starts updating the ${type} at `address`, and completes its bytes on `mbarrier`, which is in the same block. ${operation.effect}.
      The launch needs a cluster attribute.

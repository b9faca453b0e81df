title: Atomics
summary: >
  `atom` gives the old value and `red` does not wait for it. All are relaxed: they order no other access, so add a fence where
  one publishes data. They are atomic over the device for `global`, the cluster for `peer` and the block for `shared`, so use
  `peer` on a block's own memory too if other blocks update it. The address is aligned to the whole operand. Sums round to
  nearest, and an f32 sum in global memory flushes subnormals to zero.
library: atomics
define:
  spaces:
    - {name: global, ptx: relaxed.gpu.global}
    - {name: shared, ptx: relaxed.cta.shared}
    - {name: peer, ptx: "relaxed.cluster.shared::cluster", targets: clusters, ptx_version: 7.8}
  # `loops_in_peer` has the types that need a loop in another block. An `untyped` operation names only the type's `bits`.
  operations:
    - {name: add, types: u32 u64 i32 f32 f64 f16 f16x2 bf16 bf16x2, loops_in_peer: f16x2 bf16x2, effect: Adds `value`}
    - {name: min, types: u32 u64 i32 i64, loops_in_peer: u64 i64, effect: Keeps the smaller of itself and `value`}
    - {name: max, types: u32 u64 i32 i64, loops_in_peer: u64 i64, effect: Keeps the larger of itself and `value`}
    - {name: inc, types: u32, effect: "Counts up, and becomes 0 after reaching `value`"}
    - {name: dec, types: u32, effect: "Counts down, and becomes `value` from 0 or from above it"}
    - {name: and, types: u32 u64, loops_in_peer: u64, untyped: true, effect: Keeps the bits that `value` has}
    - {name: or, types: u32 u64, loops_in_peer: u64, untyped: true, effect: Sets the bits of `value`}
    - {name: xor, types: u32 u64, loops_in_peer: u64, untyped: true, effect: Flips the bits of `value`}
    - {name: exch, types: u32 u64, untyped: true, effect: Becomes `value`}
  types:
    - {name: u32, register: u32, ptx: u32, bits: b32}
    - {name: u64, register: u64, ptx: u64, bits: b64}
    - {name: i32, register: i32, ptx: s32}
    - {name: i64, register: i64, ptx: s64, bits: b64}
    - {name: f32, register: f32, ptx: f32}
    - {name: f64, register: f64, ptx: f64}
    - {name: f16, register: b16, ptx: noftz.f16}
    - {name: f16x2, register: u32, ptx: noftz.f16x2, bits: b32}
    - {name: bf16, register: b16, ptx: noftz.bf16, targets: clusters, ptx_version: 7.8}
    - {name: bf16x2, register: u32, ptx: noftz.bf16x2, bits: b32, targets: clusters, ptx_version: 7.8}
  ptx_type: "${operation.untyped ? type.bits : type.ptx}"
  is_one_instruction: ${type in operation.types && !(space == 'peer' && type in operation.loops_in_peer)}
  vector_operations:
    - {name: add, effect: adds its part of the operand}
    - {name: min, effect: "keeps the smaller of itself and its part of the operand, or the one that is not a NaN"}
    - {name: max, effect: "keeps the larger of itself and its part of the operand, or the one that is not a NaN"}
functions:
  - name: atom_${space}_${operation}_${type}
    axes: {space: spaces, operation: operations, type: types}
    where: is_one_instruction
    params: ${space} address, ${type.register} value
    result: ${type.register}
    ptx: atom.${space.ptx}.${operation}.${ptx_type} $result, [$address], $value;
    effects: [memory]
    targets: all
    contract: Gives the ${type} at `address`, and updates it. ${operation.effect}.

  - name: atom_${space}_cas_${type}
    axes:
      space: spaces
      type:
        - {name: u16, register: b16, ptx: b16}
        - {name: u32, register: u32, ptx: b32}
        - {name: u64, register: u64, ptx: b64}
    params: ${space} address, ${type.register} expected, ${type.register} value
    result: ${type.register}
    ptx: atom.${space.ptx}.cas.${type.ptx} $result, [$address], $expected, $value;
    effects: [memory]
    targets: all
    contract: Gives the ${type} at `address`, and replaces it with `value` if it equals `expected`.

  - name: red_${space}_${operation}_${type}
    axes: {space: spaces, operation: operations, type: types}
    where: operation != 'exch' && is_one_instruction
    params: ${space} address, ${type.register} value
    ptx: red.${space.ptx}.${operation}.${ptx_type} [$address], $value;
    effects: [memory]
    targets: all
    contract: Updates the ${type} at `address`. ${operation.effect}.

  # For these, in another block, ptxas 13.0 emits a load and a store that are not atomic, and adds a pair as one integer.
  - name: ${instruction}_peer_${operation}_${type}
    axes:
      instruction:
        - {name: atom, old: $result, verb: "Gives the ${type} at `address`, and updates it"}
        - {name: red, old: old, verb: "Updates the ${type} at `address`"}
      operation: operations
      type: types
    where: type in operation.loops_in_peer
    params: peer address, ${type.register} value
    result: "${instruction == 'atom' ? type.register : ''}"
    ptx: |
      .reg .${type.bits} old, expected, updated;
      .reg .pred stale;
      ld.relaxed.cluster.shared::cluster.${type.bits} expected, [$address];
      again:
      ${operation}.${operation == 'add' ? type : ptx_type} updated, expected, $value;
      atom.relaxed.cluster.shared::cluster.cas.${type.bits} ${instruction.old}, [$address], expected, updated;
      setp.ne.${type.bits} stale, ${instruction.old}, expected;
      mov.${type.bits} expected, ${instruction.old};
      @stale bra again;
    effects: [memory]
    targets: clusters
    ptx_version: 7.8
    contract: ${instruction.verb}. ${operation.effect}. It is a compare-and-swap loop, since ptxas miscompiles the instruction.

  - name: red_global_${operation}_${type}x2
    axes: {operation: vector_operations, type: [f16, bf16]}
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
      operation: vector_operations
      count: [2, 4]
      type:
        - {name: f32, register: f32}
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
    axes: {operation: operations, type: types}
    where: operation != 'exch' && type in operation.types && (type in 'u32 i32' || type == 'u64' && operation == 'add')
    params: peer address, ${type} value, peer mbarrier
    ptx: >
      red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.${operation}.${ptx_type}
      [$address], $value, [$mbarrier];
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: >
      Starts updating the ${type} at `address`, and completes its bytes on `mbarrier`, which is in the same block. ${operation.effect}.
      The launch needs a cluster attribute.

title: Memory operations
summary: >
  Composable Kernel's `memory_operation_enum`: four ways to update an output in global memory. `operation` is one of the
  constants, and folds when it is known; any other value traps. The atomic kinds are relaxed, cover the device and act on each
  element by itself. `atomic_max` ranks -0 below +0. `atomic_add` on f32 flushes subnormals to zero. Integer sums wrap.
library: atomics
constants:
  - {name: MEMORY_OPERATION_SET, value: 0, meaning: Stores the value.}
  - {name: MEMORY_OPERATION_ATOMIC_ADD, value: 1, meaning: Adds the value atomically.}
  - {name: MEMORY_OPERATION_ATOMIC_MAX, value: 2, meaning: Keeps the larger value atomically.}
  - {name: MEMORY_OPERATION_ADD, value: 3, meaning: "Loads, adds and stores. No other thread may update the element meanwhile."}
define:
  wide_nan: "`atomic_max` ignores a NaN operand. A NaN in memory stays if its sign bit is clear, so start from -infinity."
  half_nan: "`atomic_max` ignores a NaN operand, and replaces a NaN in memory."
  # `class` is in intrinsics/device/memory_operation.h. A register of a `packed` type holds two elements.
  types:
    - {name: i32, class: I32, c: int32_t, register: i32, bytes: 4}
    - {name: u32, class: U32, c: uint32_t, register: u32, bytes: 4}
    - {name: f32, class: F32, c: float, register: f32, bytes: 4, nan: "${wide_nan}"}
    - {name: f64, class: F64, c: double, register: f64, bytes: 8, nan: "${wide_nan}"}
    - {name: f16, class: F16, c: uint16_t, register: u32, bytes: 2, packed: true, nan: "${half_nan}"}
    - {name: bf16, class: Bf16, c: uint16_t, register: u32, bytes: 2, packed: true, nan: "${half_nan}"}
  registers: "${type.packed ? count / 2 : count}"
functions:
  - name: memory_operation_${type}
    axes: {type: types}
    params: u32 operation, global address, ${type.register} value
    body: |
      const auto element = static_cast<${type.c}>(value);
      update::Apply<update::${type.class}, 1>(operation, address, &element);
    effects: [memory]
    targets: all
    predicated: true
    contract: >
      Updates one ${type}${type.packed ? ' from the low half of `value`' : ''}. The address is aligned to ${type.bytes}.
      ${type.nan}

  - name: memory_operation_v${count}_${type}
    axes: {count: [2, 4, 8], type: types}
    where: count * type.bytes <= 16
    params: u32 operation, global address, in ${type.register}[${registers}] values
    body: update::Apply<update::${type.class}, ${registers}>(operation, address, values);
    effects: [memory]
    targets: all
    ptx_version: 8.1
    contract: >
      Updates ${count} elements${type.packed ? ', packed two to a word,' : ''} with the widest instructions that the target has.
      The address is aligned to ${count * type.bytes}. ${type.nan}

title: Packed arithmetic
summary: >
  Two f16 or bf16 values in a `uint32_t`, or two f32 values in a `uint64_t`, each worked on by itself. Results round to the
  nearest, ties to even, and keep subnormals.
library: numeric
define:
  operations:
    - {name: add, what: "`a + b`"}
    - {name: sub, what: "`a - b`"}
    - {name: mul, what: "`a * b`"}
functions:
  - name: ${operation}_rn_${type}
    axes:
      operation: operations
      type:
        - {name: f16x2, register: u32}
        - {name: bf16x2, register: u32, targets: clusters, ptx_version: 7.8}
        - {name: f32x2, register: u64, targets: blackwell, ptx_version: 8.6}
    params: ${type.register} a, ${type.register} b
    result: ${type.register}
    ptx: ${operation}.rn.${type} $result, $a, $b;
    targets: all
    contract: ${operation.what}. It is never fused with another operation.

  - name: fma_rn${_relu}_${type}
    axes:
      relu:
        - ""
        - {name: relu, what: A negative result becomes 0.}
      type:
        - {name: f16x2, register: u32}
        - {name: bf16x2, register: u32}
        - {name: f32x2, register: u64, targets: blackwell, ptx_version: 8.6}
    where: relu == '' || type != 'f32x2'
    params: ${type.register} a, ${type.register} b, ${type.register} c
    result: ${type.register}
    ptx: fma.rn${.relu}.${type} $result, $a, $b, $c;
    targets: all
    contract: "`a * b + c`, rounded once. ${relu.what}"

  - name: ${operation}_${type}
    axes:
      operation:
        - {name: min, ptx: min, what: smaller, nan: only if both are}
        - {name: max, ptx: max, what: larger, nan: only if both are}
        - {name: min_nan, ptx: min.NaN, what: smaller, nan: if either is}
        - {name: max_nan, ptx: max.NaN, what: larger, nan: if either is}
      type: [f16x2, bf16x2]
    params: u32 a, u32 b
    result: u32
    ptx: ${operation.ptx}.${type} $result, $a, $b;
    targets: all
    contract: The ${operation.what} of the two, with -0 below +0. It is a NaN ${operation.nan}.

  - name: ${operation}_${type}
    axes:
      operation: [{name: neg, what: "`-a`"}, {name: abs, what: The magnitude of `a`}]
      type: [f16x2, bf16x2]
    params: u32 a
    result: u32
    ptx: ${operation}.${type} $result, $a;
    targets: all
    contract: ${operation.what}. A NaN gives some NaN.

  - name: ${function}_approx${_ftz}_${type}
    axes:
      function: [{name: ex2, what: 2 to the power of `a`}, {name: tanh, what: The hyperbolic tangent of `a`}]
      ftz: ["", ftz]
      type: [f16x2, {name: bf16x2, targets: clusters, ptx_version: 7.8}]
    where: (ftz != '') == (function == 'ex2' && type == 'bf16x2')
    params: u32 a
    result: u32
    ptx: ${function}.approx${.ftz}.${type} $result, $a;
    targets: all
    contract: "${function.what}, within 2 units in the last place. ${ftz == '' ? '' : 'Subnormal inputs and results are taken as zero.'}"

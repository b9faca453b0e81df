title: Multicast memory
summary: >
  A multimem address, from the driver's `cuMulticastCreate`, names a location on each of several GPUs. A store or a reduction acts on
  all of them, and a load combines them. Any other address is undefined. An address is aligned to the size of its access, and
  16-bit floats travel in pairs. The simulator has one GPU, so there any global address is a group of one.
library: multimem
define:
  - &integer_operation
    - {name: add, kinds: 1}
    - {name: min, kinds: 3}
    - {name: max, kinds: 3}
    - {name: and, kinds: 4}
    - {name: or, kinds: 4}
    - {name: xor, kinds: 4}
  - &scalar
    - {name: u32, kind: 1, register: u32, c: uint32_t, element: U32}
    - {name: s32, kind: 1, register: i32, c: int32_t, element: I32}
    - {name: u64, kind: 1, register: u64, c: uint64_t, element: U64}
    - {name: s64, kind: 2, register: i64, c: int64_t, element: I64}
    - {name: b32, kind: 4, register: u32, c: uint32_t, element: U32}
    - {name: b64, kind: 4, register: u64, c: uint64_t, element: U64}
  - &floats
    - {name: f32, register: f32, element: F32, sum: ""}
    - {name: f16x2, register: u32, element: F16x2, sum: ".acc::f32", ptx_version: 8.2}
    - {name: bf16x2, register: u32, element: Bf16x2, sum: ".acc::f32", ptx_version: 8.2}
  # The narrow scopes cannot reach another GPU, so one type stands for them.
  - &scope [{name: "", wide: 1}, {name: cta, wide: 0}, {name: cluster, wide: 0}, {name: gpu, wide: 1}, {name: sys, wide: 1}]
functions:
  - name: multimem_ld_reduce_${order}${_scope}_${operation}_${type}
    axes: {order: [weak, relaxed, acquire], scope: *scope, operation: *integer_operation, type: *scalar}
    where: operation.kinds & type.kind && (order == 'weak') == (scope == '') && (scope.wide || operation == 'add' && type == 'u32')
    params: const_global address
    result: ${type.register}
    ptx: multimem.ld_reduce.${order}${.scope}.global.${operation}.${type} $result, [$address];
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: The `${operation}` of the location on every GPU, loaded with ${order} order.

  - name: multimem_ld_reduce_relaxed_sys_${operation}_v4_${type}
    axes: {operation: [add, min, max], type: *floats}
    where: operation == 'add' || type != 'f32'
    params: out ${type.register}[4] values, const_global address
    ptx: "multimem.ld_reduce.relaxed.sys.global.${operation}${operation == 'add' ? type.sum : ''}.v4.${type} {$values}, [$address];"
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: "The `${operation}` of each element on every GPU. ${operation == 'add' ? 'Sums are formed in f32.' : ''}"

  - name: multimem_st_${order}${_scope}_b${bits}
    axes: {order: [weak, relaxed, release], scope: *scope, bits: [32, 64]}
    where: (order == 'weak') == (scope == '')
    params: global address, u${bits} value
    ptx: multimem.st.${order}${.scope}.global.b${bits} [$address], $value;
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: Stores to the location on every GPU, with ${order} order.

  - name: multimem_st_relaxed_sys_v4_${type}
    axes: {type: *floats}
    params: global address, in ${type.register}[4] values
    ptx: multimem.st.relaxed.sys.global.v4.${type} [$address], {$values};
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: Stores 16 bytes to the location on every GPU.

  - name: multimem_red_${order}_${scope}_${operation}_${type}
    axes: {order: [relaxed, release], scope: *scope, operation: *integer_operation, type: *scalar}
    where: operation.kinds & type.kind && scope != '' && (scope.wide || operation == 'add' && type == 'u32')
    params: global address, ${type.register} value
    ptx: multimem.red.${order}.${scope}.global.${operation}.${type} [$address], $value;
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: An atomic `${operation}` on the location on every GPU, with ${order} order.

  - name: multimem_red_relaxed_sys_add_v4_${type}
    axes: {type: *floats}
    params: global address, in ${type.register}[4] values
    ptx: multimem.red.relaxed.sys.global.add.v4.${type} [$address], {$values};
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: Adds each element, atomically, to the location on every GPU.

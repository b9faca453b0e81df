title: Multicast memory
summary: >
  A multimem address, from the driver's `cuMulticastCreate`, names a location on each of several GPUs. A store or a reduction acts on
  all of them, and a load combines them. Any other address is undefined. An address is aligned to the size of its access, and
  16-bit floats travel in pairs. The simulator has one GPU, so there any global address is a group of one.
library: multimem
define:
  integer_operations:
    - {name: add, types: u32 s32 u64}
    - {name: min, types: u32 s32 u64 s64}
    - {name: max, types: u32 s32 u64 s64}
    - {name: and, types: b32 b64}
    - {name: or, types: b32 b64}
    - {name: xor, types: b32 b64}
  integers:
    - {name: u32, register: u32}
    - {name: s32, register: i32}
    - {name: u64, register: u64}
    - {name: s64, register: i64}
    - {name: b32, register: u32}
    - {name: b64, register: u64}
  floats:
    - {name: f32, register: f32}
    - {name: f16x2, register: u32, sum: ".acc::f32", ptx_version: 8.2}
    - {name: bf16x2, register: u32, sum: ".acc::f32", ptx_version: 8.2}
  scopes: ["", cta, cluster, gpu, sys]
  # The narrow scopes cannot reach another GPU, so one type stands for them.
  is_offered: ${type in operation.types && (!(scope in 'cta cluster') || operation == 'add' && type == 'u32')}
functions:
  - name: multimem_ld_reduce_${order}${_scope}_${operation}_${type}
    axes: {order: [weak, relaxed, acquire], scope: scopes, operation: integer_operations, type: integers}
    where: is_offered && (order == 'weak') == (scope == '')
    params: const_global address
    result: ${type.register}
    ptx: multimem.ld_reduce.${order}${.scope}.global.${operation}.${type} $result, [$address];
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: The `${operation}` of the location on every GPU, loaded with ${order} order.

  - name: multimem_ld_reduce_relaxed_sys_${operation}_v4_${type}
    axes: {operation: [add, min, max], type: floats}
    where: operation == 'add' || type != 'f32'
    params: out ${type.register}[4] values, const_global address
    ptx: "multimem.ld_reduce.relaxed.sys.global.${operation}${operation == 'add' ? type.sum : ''}.v4.${type} {$values}, [$address];"
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: "The `${operation}` of each element on every GPU. ${operation == 'add' ? 'Sums are formed in f32.' : ''}"

  - name: multimem_st_${order}${_scope}_b${bits}
    axes: {order: [weak, relaxed, release], scope: scopes, bits: [32, 64]}
    where: (order == 'weak') == (scope == '')
    params: global address, u${bits} value
    ptx: multimem.st.${order}${.scope}.global.b${bits} [$address], $value;
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: Stores to the location on every GPU, with ${order} order.

  - name: multimem_st_relaxed_sys_v4_${type}
    axes: {type: floats}
    params: global address, in ${type.register}[4] values
    ptx: multimem.st.relaxed.sys.global.v4.${type} [$address], {$values};
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: Stores 16 bytes to the location on every GPU.

  - name: multimem_red_${order}_${scope}_${operation}_${type}
    axes: {order: [relaxed, release], scope: scopes, operation: integer_operations, type: integers}
    where: is_offered && scope != ''
    params: global address, ${type.register} value
    ptx: multimem.red.${order}.${scope}.global.${operation}.${type} [$address], $value;
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: An atomic `${operation}` on the location on every GPU, with ${order} order.

  - name: multimem_red_relaxed_sys_add_v4_${type}
    axes: {type: floats}
    params: global address, in ${type.register}[4] values
    ptx: multimem.red.relaxed.sys.global.add.v4.${type} [$address], {$values};
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: Adds each element, atomically, to the location on every GPU.

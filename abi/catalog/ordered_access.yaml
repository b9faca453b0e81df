title: Ordered loads and stores
summary: >
  Global accesses that threads may race on, such as flags. A `release` store that an `acquire` load reads orders the writer's
  earlier accesses before the reader's later ones, if both scopes take in both threads. `relaxed` orders nothing else.
library: memory
functions:
  - name: ld_${order}_${scope}_global_${type}
    axes: {order: [relaxed, acquire], scope: fence::scopes, type: [u32, u64]}
    params: const_global address
    result: ${type}
    ptx: ld.${order}.${scope}.global.${type} $result, [$address];
    effects: [memory]
    targets: all
    contract: An atomic load with ${order} order over the ${scope.reach}. The address is aligned to its size.

  - name: st_${order}_${scope}_global_${type}
    axes: {order: [relaxed, release], scope: fence::scopes, type: [u32, u64]}
    params: global address, ${type} value
    ptx: st.${order}.${scope}.global.${type} [$address], $value;
    effects: [memory]
    targets: all
    predicated: true
    contract: An atomic store with ${order} order over the ${scope.reach}. The address is aligned to its size.

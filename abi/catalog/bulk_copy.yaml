title: Bulk copies and reductions
summary: >
  One thread moves a run of bytes, with no tensor map. Both addresses and `bytes` are multiples of 16. A load completes its
  bytes on an mbarrier, which must expect them. A store or a reduction into global memory is part of the thread's next bulk
  group. The threads that wrote a shared source call `tenon_fence_proxy_async_shared` and then a barrier first.
  Sums of floats round to the nearest, and keep subnormals.
library: bulk
define:
  # `global` and `peer` have the types that each destination allows.
  operations:
    - {name: add, global: u32 s32 u64 f16 bf16 f32 f64, peer: u32 s32 u64, what: the sum of the two}
    - {name: min, global: u32 s32 u64 s64 f16 bf16, peer: u32 s32, what: the smaller of the two}
    - {name: max, global: u32 s32 u64 s64 f16 bf16, peer: u32 s32, what: the larger of the two}
    - {name: inc, global: u32, peer: u32, what: "0 if it is at least the source's, or else one more"}
    - {name: dec, global: u32, peer: u32, what: "the source's if it is 0 or above that, or else one less"}
    - {name: and, global: b32 b64, peer: b32, what: the bitwise and of the two}
    - {name: or, global: b32 b64, peer: b32, what: the bitwise or of the two}
    - {name: xor, global: b32 b64, peer: b32, what: the bitwise exclusive or of the two}
  types: [u32, b32, s32, u64, s64, f16, bf16, f32, f64, b64]
  noftz: "${operation == 'add' && type in 'f16 bf16' ? 'noftz' : ''}"
functions:
  - name: cp_async_bulk_load${_space}${_hint}
    axes:
      space:
        - {name: "", ptx: cluster}
        - {name: cta, ptx: cta, ptx_version: 8.6, note: "It names `shared::cta` on every target."}
      hint: tma::hints
    params: shared destination, const_global source, u32 bytes, shared mbarrier${,hint.param}
    newer_from: 120
    ptx: >
      cp.async.bulk.shared::${newer ? 'cta' : space.ptx}.global.mbarrier::complete_tx::bytes${.hint.qualifier}
      [$destination], [$source], $bytes, [$mbarrier]${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Starts copying from global to shared memory. ${space.note} ${hint.contract}

  - name: cp_async_bulk_load_multicast${_hint}
    axes: {hint: tma::hints}
    params: shared destination, const_global source, u32 bytes, shared mbarrier, b16 mask${,hint.param}
    ptx: >
      cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster${.hint.qualifier}
      [$destination], [$source], $bytes, [$mbarrier], $mask${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: >
      Starts copying into each block whose rank's bit is set in `mask`, at the same two addresses in each. Every receiver has
      initialised its mbarrier and freed its buffer before this call. ${hint.contract}

  - name: cp_async_bulk_store${_hint}
    axes: {hint: tma::hints}
    params: global destination, shared source, u32 bytes${,hint.param}
    ptx: cp.async.bulk.global.shared::cta.bulk_group${.hint.qualifier} [$destination], [$source], $bytes${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Starts copying from shared to global memory. ${hint.contract}

  - name: cp_async_bulk_store_cp_mask
    params: global destination, shared source, u32 bytes, b16 mask
    ptx: cp.async.bulk.global.shared::cta.bulk_group.cp_mask [$destination], [$source], $bytes, $mask;
    effects: [memory]
    targets: blackwell
    ptx_version: 8.6
    predicated: true
    contract: Starts copying from shared to global memory. Of each 16 bytes, it writes those whose bit is set in `mask`.

  - name: cp_async_bulk_prefetch_l2${_hint}
    axes: {hint: tma::hints}
    params: const_global source, u32 bytes${,hint.param}
    ptx: cp.async.bulk.prefetch.L2.global${.hint.qualifier} [$source], $bytes${,hint.operand};
    effects: [volatile]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Starts fetching the bytes into L2. Nothing reports its completion. ${hint.contract}

  - name: cp_reduce_async_bulk_${operation}_${type}${_hint}
    axes: {operation: operations, type: types, hint: tma::hints}
    where: type in operation.global && (hint == '' || operation == 'add')
    params: global destination, shared source, u32 bytes${,hint.param}
    ptx: >
      cp.reduce.async.bulk.global.shared::cta.bulk_group${.hint.qualifier}.${operation}${.noftz}.${type}
      [$destination], [$source], $bytes${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Starts replacing each ${type} in global memory, atomically, with ${operation.what}. ${hint.contract}

  - name: cp_reduce_async_bulk_${operation}_${type}_peer
    axes: {operation: operations, type: types}
    where: type in operation.peer
    params: peer destination, shared source, u32 bytes, peer mbarrier
    ptx: >
      cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes.${operation}.${type}
      [$destination], [$source], $bytes, [$mbarrier];
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: >
      Starts replacing each ${type} in another block's shared memory, atomically, with ${operation.what}. It completes the bytes on
      `mbarrier`, which is in that block. This block keeps the source, and does not exit, until then.

  - name: st_bulk
    params: shared destination, u64 bytes
    ptx: st.bulk.weak.shared::cta [$destination], $bytes, 0;
    effects: [memory]
    targets: blackwell
    ptx_version: 8.6
    predicated: true
    contract: Zeroes shared memory, as ordinary stores would. The address and `bytes` are multiples of 8.

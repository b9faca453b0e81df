title: Bulk copies and reductions
summary: >
  One thread moves a run of bytes, with no tensor map. Both addresses and `bytes` are multiples of 16. A load completes its
  bytes on an mbarrier, which must expect them. A store or a reduction into global memory is part of the thread's next bulk
  group. The threads that wrote a shared source call `tenon_fence_proxy_async_shared` and then a barrier first.
  Sums of floats round to the nearest, and keep subnormals.
library: bulk
define:
  # `global` and `peer` have the bits of the types that each destination allows.
  - &operation
    - {name: add, global: 0x1ed, peer: 0x0d, what: the sum of the two}
    - {name: min, global: 0x07d, peer: 0x05, what: the smaller of the two}
    - {name: max, global: 0x07d, peer: 0x05, what: the larger of the two}
    - {name: inc, global: 0x001, peer: 0x01, what: "0 if it is at least the source's, or else one more"}
    - {name: dec, global: 0x001, peer: 0x01, what: "the source's if it is 0 or above that, or else one less"}
    - {name: and, global: 0x202, peer: 0x02, what: the bitwise and of the two}
    - {name: or, global: 0x202, peer: 0x02, what: the bitwise or of the two}
    - {name: xor, global: 0x202, peer: 0x02, what: the bitwise exclusive or of the two}
  - &type
    - {name: u32, bit: 0x001, element: U32}
    - {name: b32, bit: 0x002, element: U32}
    - {name: s32, bit: 0x004, element: I32}
    - {name: u64, bit: 0x008, element: U64}
    - {name: s64, bit: 0x010, element: I64}
    - {name: f16, bit: 0x020, element: F16}
    - {name: bf16, bit: 0x040, element: Bf16}
    - {name: f32, bit: 0x080, element: F32}
    - {name: f64, bit: 0x100, element: F64}
    - {name: b64, bit: 0x200, element: U64}
functions:
  - like: tma.bulk
    name: cp_async_bulk_load${_space}${_hint}
    axes:
      space:
        - {name: "", ptx: cluster, note: ""}
        - {name: cta, ptx: cta, ptx_version: 8.6, note: "It names `shared::cta` on every target."}
    params: shared destination, const_global source, u32 bytes, shared mbarrier${hint.params}
    newer_from: 120
    ptx: >
      cp.async.bulk.shared::${newer ? 'cta' : space.ptx}.global.mbarrier::complete_tx::bytes${hint.qualifier}
      [$destination], [$source], $bytes, [$mbarrier]${hint.ptx};
    contract: Starts copying from global to shared memory. ${space.note} ${hint.contract}

  - like: tma.bulk
    name: cp_async_bulk_load_multicast${_hint}
    params: shared destination, const_global source, u32 bytes, shared mbarrier, b16 mask${hint.params}
    ptx: >
      cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster${hint.qualifier}
      [$destination], [$source], $bytes, [$mbarrier], $mask${hint.ptx};
    contract: >
      Starts copying into each block whose rank's bit is set in `mask`, at the same two addresses in each. Every receiver has
      initialised its mbarrier and freed its buffer before this call. ${hint.contract}

  - like: tma.bulk
    name: cp_async_bulk_store${_hint}
    params: global destination, shared source, u32 bytes${hint.params}
    ptx: cp.async.bulk.global.shared::cta.bulk_group${hint.qualifier} [$destination], [$source], $bytes${hint.ptx};
    contract: Starts copying from shared to global memory. ${hint.contract}

  - name: cp_async_bulk_store_cp_mask
    params: global destination, shared source, u32 bytes, b16 mask
    ptx: cp.async.bulk.global.shared::cta.bulk_group.cp_mask [$destination], [$source], $bytes, $mask;
    effects: [memory]
    targets: blackwell
    ptx_version: 8.6
    predicated: true
    contract: Starts copying from shared to global memory. Of each 16 bytes, it writes those whose bit is set in `mask`.

  - like: tma.bulk
    name: cp_async_bulk_prefetch_l2${_hint}
    params: const_global source, u32 bytes${hint.params}
    ptx: cp.async.bulk.prefetch.L2.global${hint.qualifier} [$source], $bytes${hint.ptx};
    effects: [volatile]
    contract: Starts fetching the bytes into L2. Nothing reports its completion. ${hint.contract}

  - like: tma.bulk
    name: cp_reduce_async_bulk_${operation}_${type}${_hint}
    axes: {operation: *operation, type: *type}
    where: operation.global & type.bit && (hint == '' || operation == 'add')
    params: global destination, shared source, u32 bytes${hint.params}
    ptx: >
      cp.reduce.async.bulk.global.shared::cta.bulk_group${hint.qualifier}.${operation}${operation == 'add' && type.bit & 0x60 ? '.noftz' : ''}.${type}
      [$destination], [$source], $bytes${hint.ptx};
    contract: Starts replacing each ${type} in global memory, atomically, with ${operation.what}. ${hint.contract}

  - name: cp_reduce_async_bulk_${operation}_${type}_peer
    axes: {operation: *operation, type: *type}
    where: operation.peer & type.bit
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

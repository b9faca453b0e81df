title: Tensor copies (TMA)
summary: >
  One thread copies a box of a tensor between global and shared memory. The tensor map comes from the host API, and
  lies in a by-value kernel parameter, in constant memory or in global memory, never on the stack. Coordinates count
  elements, with the contiguous axis first. The box's first column lies at a multiple of 16 bytes. The shared address is
  aligned to 128. A swizzle acts on the address's own bits, so its pattern starts at a multiple of eight times its span.
  With a padded 4- or 6-bit element the first coordinate is a multiple of 128, and an mbarrier counts the packed bytes, 64 or 96 for
  each row of 128 in shared memory. `TENON_ELEMENT_U4_PADDED` can only be loaded, and no packed element can be reduced.
define:
  ranks:
    - {name: 1, params: "i32 x", operands: "$x"}
    - {name: 2, params: "i32 x, i32 y", operands: "$x, $y"}
    - {name: 3, params: "i32 x, i32 y, i32 z", operands: "$x, $y, $z"}
    - {name: 4, params: "i32 x, i32 y, i32 z, i32 w", operands: "$x, $y, $z, $w"}
    - {name: 5, params: "i32 x, i32 y, i32 z, i32 w, i32 v", operands: "$x, $y, $z, $w, $v"}
  hints:
    - ""
    - {name: cache_hint, qualifier: "L2::cache_hint", param: u64 policy, operand: $policy, contract: "`policy` is an L2 cache policy."}
constants:
  - {name: L2_EVICT_NORMAL, value: 0x1000000000000000, meaning: The cache policy that changes nothing.}
  - {name: L2_EVICT_FIRST, value: 0x12F0000000000000, meaning: The cache policy for data that is used once.}
  - {name: L2_EVICT_LAST, value: 0x14F0000000000000, meaning: The cache policy for data that should stay in L2.}
functions:
  - name: cp_async_bulk_tensor_${rank}d_load${_hint}
    axes: {rank: ranks, hint: hints}
    params: shared destination, tensor_map map, ${rank.params}, shared mbarrier${,hint.param}
    # For a destination that may be another block's, sm_120 needs a call, and ptxas then drops setmaxnreg. Naming the block's own
    # memory takes PTX 8.6, which not every frontend for Hopper writes.
    newer_from: 120
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::${newer ? 'cta' : 'cluster'}.global.tile.mbarrier::complete_tx::bytes${.hint.qualifier}
      [$destination], [$map, {${rank.operands}}], [$mbarrier]${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: >
      Starts loading a box. It completes the whole box's bytes on `mbarrier`, which must expect them; elements outside
      the tensor arrive as zeros and count. ${hint.contract}

  - name: cp_async_bulk_tensor_${rank}d_load_multicast${_hint}
    axes: {rank: ranks, hint: hints}
    params: shared destination, tensor_map map, ${rank.params}, shared mbarrier, b16 mask${,hint.param}
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::cluster.global.tile.mbarrier::complete_tx::bytes.multicast::cluster${.hint.qualifier}
      [$destination], [$map, {${rank.operands}}], [$mbarrier], $mask${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: >
      Starts loading a box into each block whose rank's bit is set in `mask`, at the same two addresses in each. Every
      receiver expects the bytes on its own mbarrier, and has initialised it and freed its buffer before this call. ${hint.contract}

  - name: cp_async_bulk_tensor_${rank}d_store${_hint}
    axes: {rank: ranks, hint: hints}
    params: tensor_map map, ${rank.params}, shared source${,hint.param}
    ptx: >
      cp.async.bulk.tensor.${rank}d.global.shared::cta.tile.bulk_group${.hint.qualifier}
      [$map, {${rank.operands}}], [$source]${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: >
      Starts storing a box, as part of this thread's next bulk group. The threads that wrote `source` call
      `tenon_fence_proxy_async_shared` and then a barrier first. Coordinates are not negative. Elements outside the tensor are
      dropped, except that each row is written up to the next multiple of 16 bytes. ${hint.contract}

  - name: cp_async_bulk_commit_group
    ptx: cp.async.bulk.commit_group;
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Makes a group of this thread's bulk stores since the last commit. The group may be empty.

  - name: cp_async_bulk_wait_group${_until}
    axes:
      until:
        - {name: "", done: have completed}
        - {name: read, done: "have read their source, which may then be reused"}
    params: limit(0..7) pending
    ptx: cp.async.bulk.wait_group${.until} ${pending};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Waits until all but the newest `pending` of this thread's bulk groups ${until.done}.

  - name: prefetch_tensormap
    params: tensor_map map
    ptx: prefetch.tensormap [$map];
    effects: [volatile]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Starts fetching a tensor map, so that the first copy does not wait for it.

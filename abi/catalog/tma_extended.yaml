title: Tensor reductions, prefetches and block pairs
summary: >
  More tiled copies, under the rules of the [plain ones](tma.md). On Blackwell the blocks of ranks 2n and 2n + 1 are a pair, which
  can share one tcgen05 multiply, and so one mbarrier for both blocks' loads.
library: bulk
functions:
  - name: cp_reduce_async_bulk_tensor_${rank}d_${operation}${_hint}
    axes:
      operation:
        - {name: add, types: "u32, i32, u64, f16, bf16, f32 or f64"}
        - {name: min, types: "u32, i32, u64, i64, f16 or bf16"}
        - {name: max, types: "u32, i32, u64, i64, f16 or bf16"}
        - {name: inc, types: u32}
        - {name: dec, types: u32}
        - {name: and, types: "u32, i32 or u64"}
        - {name: or, types: "u32, i32 or u64"}
        - {name: xor, types: "u32, i32 or u64"}
      rank: tma::ranks
      hint: tma::hints
    where: hint == '' || operation == 'add'
    params: tensor_map map, ${rank.params}, shared source${,hint.param}
    ptx: >
      cp.reduce.async.bulk.tensor.${rank}d.global.shared::cta.${operation}.tile.bulk_group${.hint.qualifier}
      [$map, {${rank.operands}}], [$source]${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: >
      As `tenon_cp_async_bulk_tensor_${rank}d_store`, but each element of the tensor gets an atomic `${operation}` with the box's.
      The map's element is ${operation.types}. ${hint.contract}

  - name: cp_async_bulk_prefetch_tensor_${rank}d${_hint}
    axes: {rank: tma::ranks, hint: tma::hints}
    params: tensor_map map, ${rank.params}${,hint.param}
    ptx: cp.async.bulk.prefetch.tensor.${rank}d.L2.global.tile${.hint.qualifier} [$map, {${rank.operands}}]${,hint.operand};
    effects: [volatile]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Starts fetching a box into L2. Nothing reports its completion. ${hint.contract}

  - name: cp_async_bulk_tensor_${rank}d_load_cta${_hint}
    axes: {rank: tma::ranks, hint: tma::hints}
    params: shared destination, tensor_map map, ${rank.params}, shared mbarrier${,hint.param}
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::cta.global.tile.mbarrier::complete_tx::bytes${.hint.qualifier}
      [$destination], [$map, {${rank.operands}}], [$mbarrier]${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.6
    predicated: true
    contract: >
      As `tenon_cp_async_bulk_tensor_${rank}d_load`, but it names `shared::cta` on every target. ${hint.contract}

  - name: cp_async_bulk_tensor_${rank}d_load${_space}_cta_group_2${_hint}
    axes: {space: [{name: "", ptx: cluster}, {name: cta, ptx: cta}], rank: tma::ranks, hint: tma::hints}
    params: shared destination, tensor_map map, ${rank.params}, peer mbarrier${,hint.param}
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::${space.ptx}.global.tile.mbarrier::complete_tx::bytes.cta_group::2${.hint.qualifier}
      [$destination], [$map, {${rank.operands}}], [$mbarrier]${,hint.operand};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: As `tenon_cp_async_bulk_tensor_${rank}d_load${_space}`, but `mbarrier` is in either block of this one's pair. ${hint.contract}

  - name: cp_async_bulk_tensor_${rank}d_load_multicast_cta_group_2${_hint}
    axes: {rank: tma::ranks, hint: tma::hints}
    params: shared destination, tensor_map map, ${rank.params}, peer mbarrier, b16 mask${,hint.param}
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::cluster.global.tile.mbarrier::complete_tx::bytes.multicast::cluster.cta_group::2${.hint.qualifier}
      [$destination], [$map, {${rank.operands}}], [$mbarrier], $mask${,hint.operand};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: >
      As `tenon_cp_async_bulk_tensor_${rank}d_load_multicast`, but each receiver's bytes complete in the even block of its pair if
      `mbarrier` is in an even block, and otherwise in the odd one. ${hint.contract}

  - name: cp_async_bulk_tensor_2d_gather4_cta_group_2${_hint}
    axes: {hint: tma::hints}
    params: shared destination, tensor_map map, i32 column, i32 row0, i32 row1, i32 row2, i32 row3, peer mbarrier${,hint.param}
    ptx: >
      cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.mbarrier::complete_tx::bytes.cta_group::2${.hint.qualifier}
      [$destination], [$map, {$column, $row0, $row1, $row2, $row3}], [$mbarrier]${,hint.operand};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: As `tenon_cp_async_bulk_tensor_2d_gather4`, but `mbarrier` is in either block of this one's pair. ${hint.contract}

  - name: cp_async_bulk_tensor_2d_gather4_multicast_cta_group_2${_hint}
    axes: {hint: tma::hints}
    params: >
      shared destination, tensor_map map, i32 column, i32 row0, i32 row1, i32 row2, i32 row3, peer mbarrier,
      b16 mask${,hint.param}
    ptx: >
      cp.async.bulk.tensor.2d.shared::cluster.global.tile::gather4.mbarrier::complete_tx::bytes.multicast::cluster.cta_group::2${.hint.qualifier}
      [$destination], [$map, {$column, $row0, $row1, $row2, $row3}], [$mbarrier], $mask${,hint.operand};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: Starts loading four rows, by the rules of `tenon_cp_async_bulk_tensor_2d_load_multicast_cta_group_2`. ${hint.contract}

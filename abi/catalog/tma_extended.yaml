title: Tensor reductions, prefetches and block pairs
summary: >
  More tiled copies, under the rules of the [plain ones](tma.md). On Blackwell the blocks of ranks 2n and 2n + 1 are a pair, which
  can share one tcgen05 multiply, and so one mbarrier for both blocks' loads.
library: bulk
define:
  - &rank
    - {name: 1, params: "i32 x", ptx: "$x", model: "x"}
    - {name: 2, params: "i32 x, i32 y", ptx: "$x, $y", model: "x, y"}
    - {name: 3, params: "i32 x, i32 y, i32 z", ptx: "$x, $y, $z", model: "x, y, z"}
    - {name: 4, params: "i32 x, i32 y, i32 z, i32 w", ptx: "$x, $y, $z, $w", model: "x, y, z, w"}
    - {name: 5, params: "i32 x, i32 y, i32 z, i32 w, i32 v", ptx: "$x, $y, $z, $w, $v", model: "x, y, z, w, v"}
  - &hint
    - {name: "", qualifier: "", params: "", ptx: "", contract: ""}
    - {name: cache_hint, qualifier: ".L2::cache_hint", params: ", u64 policy", ptx: ", $policy", contract: "`policy` is an L2 cache policy."}
functions:
  - name: cp_reduce_async_bulk_tensor_${rank}d_${operation}${_hint}
    axes:
      rank: *rank
      operation:
        - {name: add, model: kAdd, types: "u32, i32, u64, f16, bf16, f32 or f64"}
        - {name: min, model: kMin, types: "u32, i32, u64, i64, f16 or bf16"}
        - {name: max, model: kMax, types: "u32, i32, u64, i64, f16 or bf16"}
        - {name: inc, model: kIncrement, types: u32}
        - {name: dec, model: kDecrement, types: u32}
        - {name: and, model: kAnd, types: "u32, i32 or u64"}
        - {name: or, model: kOr, types: "u32, i32 or u64"}
        - {name: xor, model: kXor, types: "u32, i32 or u64"}
      hint: *hint
    where: hint == '' || operation == 'add'
    params: tensor_map map, ${rank.params}, shared source${hint.params}
    ptx: >
      cp.reduce.async.bulk.tensor.${rank}d.global.shared::cta.${operation}.tile.bulk_group${hint.qualifier}
      [$map, {${rank.ptx}}], [$source]${hint.ptx};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    model: TmaStore(map, {${rank.model}}, source, ReduceElements<AtomicOp::${operation.model}>)
    contract: >
      As `tenon_cp_async_bulk_tensor_${rank}d_store`, but each element of the tensor gets an atomic `${operation}` with the box's.
      The map's element is ${operation.types}. ${hint.contract}

  - name: cp_async_bulk_prefetch_tensor_${rank}d${_hint}
    axes: {rank: *rank, hint: *hint}
    params: tensor_map map, ${rank.params}${hint.params}
    ptx: cp.async.bulk.prefetch.tensor.${rank}d.L2.global.tile${hint.qualifier} [$map, {${rank.ptx}}]${hint.ptx};
    effects: [volatile]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    model: PrefetchRows(TiledRows(map, {${rank.model}}))
    contract: Starts fetching a box into L2. Nothing reports its completion. ${hint.contract}

  - name: cp_async_bulk_tensor_${rank}d_load_cta${_hint}
    axes: {rank: *rank, hint: *hint}
    params: shared destination, tensor_map map, ${rank.params}, shared mbarrier${hint.params}
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::cta.global.tile.mbarrier::complete_tx::bytes${hint.qualifier}
      [$destination], [$map, {${rank.ptx}}], [$mbarrier]${hint.ptx};
    effects: [memory]
    targets: clusters
    ptx_version: 8.6
    predicated: true
    model: TmaLoad(destination, map, {${rank.model}}, mbarrier)
    contract: >
      As `tenon_cp_async_bulk_tensor_${rank}d_load`, but it tells ptxas that the destination is this block's. Prefer it on
      sm_120 and sm_121, where the other form takes a test and a call. ${hint.contract}

  - name: cp_async_bulk_tensor_${rank}d_load_cta_group_2${_hint}
    axes: {rank: *rank, hint: *hint}
    params: shared destination, tensor_map map, ${rank.params}, peer mbarrier${hint.params}
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::cluster.global.tile.mbarrier::complete_tx::bytes.cta_group::2${hint.qualifier}
      [$destination], [$map, {${rank.ptx}}], [$mbarrier]${hint.ptx};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    model: LoadRowsInPair(TiledRows(map, {${rank.model}}), tenon_peer_t{destination}, mbarrier)
    contract: As `tenon_cp_async_bulk_tensor_${rank}d_load`, but `mbarrier` is in either block of this one's pair. ${hint.contract}

  - name: cp_async_bulk_tensor_${rank}d_load_multicast_cta_group_2${_hint}
    axes: {rank: *rank, hint: *hint}
    params: shared destination, tensor_map map, ${rank.params}, peer mbarrier, b16 mask${hint.params}
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::cluster.global.tile.mbarrier::complete_tx::bytes.multicast::cluster.cta_group::2${hint.qualifier}
      [$destination], [$map, {${rank.ptx}}], [$mbarrier], $mask${hint.ptx};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    model: LoadRowsMulticastInPairs(TiledRows(map, {${rank.model}}), destination, mbarrier, mask)
    contract: >
      As `tenon_cp_async_bulk_tensor_${rank}d_load_multicast`, but each receiver's bytes complete in the even block of its pair if
      `mbarrier` is in an even block, and otherwise in the odd one. ${hint.contract}

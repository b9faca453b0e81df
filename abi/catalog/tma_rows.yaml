title: TMA row gather and scatter
summary: >
  On Blackwell one thread copies `w` columns of any four rows of a 2-D tensor, to or from a dense tile of four rows in shared memory,
  aligned to 128 and under the map's swizzle. The map is tiled, and its box is `w` by 1. The first column lies at a multiple of
  16 bytes. Rows and columns outside the tensor load as zeros, and are dropped as by any TMA store.
library: tiles
functions:
  - name: cp_async_bulk_tensor_2d_gather4${_hint}
    axes: {hint: tma::hints}
    params: shared destination, tensor_map map, i32 column, i32 row0, i32 row1, i32 row2, i32 row3, shared mbarrier${,hint.param}
    ptx: >
      cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.mbarrier::complete_tx::bytes${.hint.qualifier}
      [$destination], [$map, {$column, $row0, $row1, $row2, $row3}], [$mbarrier]${,hint.operand};
    effects: [memory]
    targets: blackwell
    ptx_version: 8.6
    predicated: true
    contract: Starts loading four rows. It completes all their bytes on `mbarrier`, which must expect them. ${hint.contract}

  - name: cp_async_bulk_tensor_2d_gather4_multicast${_hint}
    axes: {hint: tma::hints}
    params: >
      shared destination, tensor_map map, i32 column, i32 row0, i32 row1, i32 row2, i32 row3, shared mbarrier,
      b16 mask${,hint.param}
    ptx: >
      cp.async.bulk.tensor.2d.shared::cluster.global.tile::gather4.mbarrier::complete_tx::bytes.multicast::cluster${.hint.qualifier}
      [$destination], [$map, {$column, $row0, $row1, $row2, $row3}], [$mbarrier], $mask${,hint.operand};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: >
      Starts loading four rows into each block whose rank's bit is set in `mask`, by the rules of
      `tenon_cp_async_bulk_tensor_2d_load_multicast`. ${hint.contract}

  - name: cp_async_bulk_tensor_2d_scatter4${_hint}
    axes: {hint: tma::hints}
    params: tensor_map map, i32 column, i32 row0, i32 row1, i32 row2, i32 row3, shared source${,hint.param}
    ptx: >
      cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group${.hint.qualifier}
      [$map, {$column, $row0, $row1, $row2, $row3}], [$source]${,hint.operand};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: >
      Starts storing four rows, by the rules of `tenon_cp_async_bulk_tensor_2d_store`: no coordinate is negative. A row that
      repeats has no defined winner. ${hint.contract}

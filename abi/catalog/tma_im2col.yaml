title: Tensor copies for convolution (im2col)
summary: >
  An im2col map views a tensor as channels, then one to three spatial axes, then images. Its window is the tensor with the lower
  corner added to the first position of each spatial axis, and the upper corner to the last. A copy starts at the given pixel, which
  is inside the window, and takes the map's number of pixels: along w by its element stride, then h, d and the image, wrapping at the
  window's edge. Shared memory gets a row of channels for each pixel. The rules of the [tiled copies](tma.md) hold too.
library: bulk
define:
  ranks:
    - name: 3
      params: i32 channel, i32 w, i32 image
      operands: $channel, $w, $image
      offset_params: b16 w_offset
      offset_operands: $w_offset
      offset_limit: 65535
    - name: 4
      params: i32 channel, i32 w, i32 h, i32 image
      operands: $channel, $w, $h, $image
      offset_params: b16 w_offset, b16 h_offset
      offset_operands: $w_offset, $h_offset
      offset_limit: 255
    - name: 5
      params: i32 channel, i32 w, i32 h, i32 d, i32 image
      operands: $channel, $w, $h, $d, $image
      offset_params: b16 w_offset, b16 h_offset, b16 d_offset
      offset_operands: $w_offset, $h_offset, $d_offset
      offset_limit: 31
functions:
  - name: cp_async_bulk_tensor_${rank}d_load_im2col${_hint}
    axes: {rank: ranks, hint: tma::hints}
    params: shared destination, tensor_map map, ${rank.params}, shared mbarrier, ${rank.offset_params}${,hint.param}
    newer_from: 120
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::${newer ? 'cta' : 'cluster'}.global.im2col.mbarrier::complete_tx::bytes${.hint.qualifier}
      [$destination], [$map, {${rank.operands}}], [$mbarrier], {${rank.offset_operands}}${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: >
      Starts loading the pixels, each moved by the offsets (0 to ${rank.offset_limit}), which name one tap of the filter. It completes
      all their bytes on `mbarrier`; what lies outside the tensor arrives as zeros. ${hint.contract}

  - name: cp_async_bulk_tensor_${rank}d_load_im2col_multicast${_hint}
    axes: {rank: ranks, hint: tma::hints}
    params: shared destination, tensor_map map, ${rank.params}, shared mbarrier, ${rank.offset_params}, b16 mask${,hint.param}
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes.multicast::cluster${.hint.qualifier}
      [$destination], [$map, {${rank.operands}}], [$mbarrier], {${rank.offset_operands}}, $mask${,hint.operand};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: As `tenon_cp_async_bulk_tensor_${rank}d_load_im2col`, into each block whose rank's bit is set in `mask`. ${hint.contract}

  - name: cp_async_bulk_tensor_${rank}d_load_im2col_cta_group_2
    axes: {rank: ranks}
    params: shared destination, tensor_map map, ${rank.params}, peer mbarrier, ${rank.offset_params}
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes.cta_group::2
      [$destination], [$map, {${rank.operands}}], [$mbarrier], {${rank.offset_operands}};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: As `tenon_cp_async_bulk_tensor_${rank}d_load_im2col`, but `mbarrier` is in either block of this one's pair.

  - name: cp_async_bulk_tensor_${rank}d_load_im2col_${mode}
    axes:
      rank: ranks
      mode:
        - {name: w, ptx: w, what: "the map's number of pixels, then `halo` more"}
        - {name: w_128, ptx: "w::128", what: "128 pixels, with `halo` more after each 32"}
    params: shared destination, tensor_map map, ${rank.params}, shared mbarrier, b16 halo, b16 w_offset
    ptx: >
      cp.async.bulk.tensor.${rank}d.shared::cluster.global.im2col::${mode.ptx}.mbarrier::complete_tx::bytes
      [$destination], [$map, {${rank.operands}}], [$mbarrier], {$halo, $w_offset};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: >
      Starts loading ${mode.what}, along w alone, with the window moved by `w_offset`. The map comes from the driver's
      `cuTensorMapEncodeIm2colWide`.

  - name: cp_async_bulk_tensor_${rank}d_store_im2col
    axes: {rank: ranks}
    params: tensor_map map, ${rank.params}, shared source
    ptx: cp.async.bulk.tensor.${rank}d.global.shared::cta.im2col_no_offs.bulk_group [$map, {${rank.operands}}], [$source];
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Starts storing the pixels, as part of this thread's next bulk group. The window lies inside the tensor.

  - name: cp_reduce_async_bulk_tensor_${rank}d_${operation}_im2col
    axes:
      rank: ranks
      operation: [add, min, max]
    params: tensor_map map, ${rank.params}, shared source
    ptx: cp.reduce.async.bulk.tensor.${rank}d.global.shared::cta.${operation}.im2col_no_offs.bulk_group [$map, {${rank.operands}}], [$source];
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: >
      As `tenon_cp_async_bulk_tensor_${rank}d_store_im2col`, but with an atomic `${operation}` on each element, of a type that
      `tenon_cp_reduce_async_bulk_tensor_${rank}d_${operation}` allows.

  - name: cp_async_bulk_prefetch_tensor_${rank}d_im2col
    axes: {rank: ranks}
    params: tensor_map map, ${rank.params}, ${rank.offset_params}
    ptx: cp.async.bulk.prefetch.tensor.${rank}d.L2.global.im2col [$map, {${rank.operands}}], {${rank.offset_operands}};
    effects: [volatile]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Starts fetching into L2 what `tenon_cp_async_bulk_tensor_${rank}d_load_im2col` would load.

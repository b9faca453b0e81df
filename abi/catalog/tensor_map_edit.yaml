title: Editing tensor maps on the device
summary: >
  A kernel can change the fields of a tiled map, in the units of `tenon_tensor_map_desc`. Nothing checks the result, which must keep
  the host API's rules. Either edit a copy in shared memory and publish it with `tenon_tensormap_cp_fenceproxy_*`, or edit it in
  global memory and call `tenon_fence_proxy_tensormap_release_*`. TMA caches maps, so each block then calls
  `tenon_fence_proxy_tensormap_acquire_*` before its next copy. A map is aligned to 128 for editing, and no copy in flight uses it.
library: bulk
define:
  spaces: [{name: global, ptx: global}, {name: shared, ptx: "shared::cta"}]
functions:
  - name: tensormap_replace_global_address_${space}
    axes: {space: spaces}
    params: ${space} map, const_global base
    ptx: tensormap.replace.tile.global_address.${space.ptx}.b1024.b64 [$map], $base;
    effects: [memory]
    targets: sm_90a blackwell_specific
    ptx_version: 8.3
    predicated: true
    contract: Sets the tensor's address.

  - name: tensormap_replace_${field}_${space}
    axes:
      field:
        - {name: global_dim, last: 4, bits: 32, what: "the tensor's size along `axis`, in elements"}
        - {name: global_stride, last: 3, bits: 64, what: "the bytes from one index of axis `axis + 1` to the next"}
        - {name: box_dim, last: 4, bits: 32, what: "the box's size along `axis`, in elements"}
        - {name: element_stride, last: 4, bits: 32, what: "the step between copied elements along `axis`"}
      space: spaces
    params: ${space} map, imm(0..${field.last}) axis, u${field.bits} value
    ptx: tensormap.replace.tile.${field}.${space.ptx}.b1024.b${field.bits} [$map], ${axis}, $value;
    effects: [memory]
    targets: sm_90a blackwell_specific
    ptx_version: 8.3
    predicated: true
    contract: Sets ${field.what}.

  # PTX numbers ranks and elements differently from the host API, so both go in the name.
  - name: tensormap_replace_rank_${rank}d_${space}
    axes: {rank: 1..5, space: spaces}
    params: ${space} map
    ptx: tensormap.replace.tile.rank.${space.ptx}.b1024.b32 [$map], ${rank - 1};
    effects: [memory]
    targets: sm_90a blackwell_specific
    ptx_version: 8.3
    predicated: true
    contract: Sets the number of axes to ${rank}.

  - name: tensormap_replace_elemtype_${element}_${space}
    axes:
      element:
        - {name: u8, ptx: 0, host: U8}
        - {name: u16, ptx: 1, host: U16}
        - {name: u32, ptx: 2, host: U32}
        - {name: s32, ptx: 3, host: I32}
        - {name: u64, ptx: 4, host: U64}
        - {name: s64, ptx: 5, host: I64}
        - {name: f16, ptx: 6, host: F16}
        - {name: f32, ptx: 7, host: F32}
        - {name: f32_ftz, ptx: 8, host: F32_FTZ}
        - {name: f64, ptx: 9, host: F64}
        - {name: bf16, ptx: 10, host: BF16}
        - {name: tf32, ptx: 11, host: TF32}
        - {name: tf32_ftz, ptx: 12, host: TF32_FTZ}
        - {name: b4x16, ptx: 13, host: U4, targets: blackwell_specific, ptx_version: 8.7}
        - {name: b4x16_p64, ptx: 14, host: U4_PADDED, targets: blackwell_specific, ptx_version: 8.7}
        - {name: b6x16_p32, ptx: 15, host: U6_PADDED, targets: blackwell_specific, ptx_version: 8.7}
      space: spaces
    params: ${space} map
    ptx: tensormap.replace.tile.elemtype.${space.ptx}.b1024.b32 [$map], ${element.ptx};
    effects: [memory]
    targets: sm_90a blackwell_specific
    ptx_version: 8.3
    predicated: true
    contract: Sets the element to the host API's `TENON_ELEMENT_${element.host}`.

  - name: tensormap_replace_${field}_${space}
    axes:
      field:
        - name: swizzle_mode
          settings: [{name: 0, code: 0}, {name: 32, code: 1}, {name: 64, code: 2}, {name: 128, code: 3}]
          what: the swizzle's span in bytes, or 0 for none
        - name: swizzle_atomicity
          settings: [{name: 16, code: 0}, {name: 32, code: 1}, {name: 64, code: 3}]
          what: the bytes that the 128-byte swizzle keeps together
          targets: blackwell_specific
          ptx_version: 8.6
        - name: interleave_layout
          settings: [{name: 0, code: 0}, {name: 16, code: 1}, {name: 32, code: 2}]
          what: the interleave in bytes, or 0 for none
        - name: fill_mode
          settings: [{name: 0, code: 0}, {name: 1, code: 1}]
          what: "what loads outside the tensor give: 0 for zeros, 1 for NaNs"
      space: spaces
    params: ${space} map, imm(field.settings) setting
    ptx: tensormap.replace.tile.${field}.${space.ptx}.b1024.b32 [$map], ${setting.code};
    effects: [memory]
    targets: sm_90a blackwell_specific
    ptx_version: 8.3
    predicated: true
    contract: Sets ${field.what}.

  - name: tensormap_cp_fenceproxy_${scope}
    axes: {scope: fence::scopes}
    params: global destination, shared source
    ptx: tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.${scope}.sync.aligned [$destination], [$source], 128;
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 8.3
    contract: >
      Copies a map from shared to global memory, and releases it to the ${scope.reach}'s TMA copies. The whole warp calls it with
      the same addresses, after a `tenon_bar_warp_sync` that follows the edits.

  - name: fence_proxy_tensormap_release_${scope}
    axes: {scope: fence::scopes}
    ptx: fence.proxy.tensormap::generic.release.${scope};
    effects: [memory]
    targets: clusters
    ptx_version: 8.3
    predicated: true
    contract: Releases earlier writes of maps in global memory to the ${scope.reach}'s TMA copies.

  - name: fence_proxy_tensormap_acquire_${scope}
    axes: {scope: fence::scopes}
    params: tensor_map map
    ptx: fence.proxy.tensormap::generic.acquire.${scope} [$map], 128;
    effects: [memory]
    targets: clusters
    ptx_version: 8.3
    predicated: true
    contract: >
      Makes later TMA copies see the map as the ${scope.reach} last released it. The thread that copies calls it, or another of
      its block before a barrier. A map that the host wrote to global memory needs the `sys` form.

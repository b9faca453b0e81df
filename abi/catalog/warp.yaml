title: Warps
summary: A `mask` has a bit for each lane that takes part. Each of those lanes makes the same call with the same mask.
define:
  modes:
    - {name: idx, clamp: 31, source: "lane `lane % 32`"}
    - {name: up, clamp: 0, source: "the lane `lane` below, or its own where there is none"}
    - {name: down, clamp: 31, source: "the lane `lane` above, or its own where there is none"}
    - {name: bfly, clamp: 31, source: "the lane whose index is its own xor `lane`"}
functions:
  - name: elect_sync
    params: u32 mask
    result: bool
    ptx: elect.sync _|$result, $mask;
    effects: [convergent]
    targets: clusters
    ptx_version: 8.0
    contract: 1 in one lane of the mask and 0 in the others. The same mask always elects the same lane.

  - name: bar_warp_sync
    params: u32 mask
    ptx: bar.warp.sync $mask;
    effects: [convergent, memory]
    targets: all
    contract: Waits for the lanes of the mask, and orders their memory accesses.

  - name: shfl_sync_${mode}_${type}
    axes: {mode: modes, type: [u32, f32]}
    params: u32 mask, ${type} value, u32 lane
    result: ${type}
    ptx: shfl.sync.${mode}.b32 $result, $value, $lane, ${mode.clamp}, $mask;
    effects: [convergent]
    targets: all
    contract: Gives each lane the `value` of ${mode.source}. That lane must be in the mask.

  - name: shfl_sync_${mode}_b32
    axes: {mode: modes}
    params: u32 mask, u32 value, u32 lane, u32 control
    result: u32
    ptx: shfl.sync.${mode}.b32 $result, $value, $lane, $control, $mask;
    effects: [convergent]
    targets: all
    contract: >
      As `tenon_shfl_sync_${mode}_u32`, with PTX's operand for segments and clamping. For separate groups of `n` lanes, a power
      of two, `control` is `(32 - n) << 8 | ${mode.clamp}`.

  - name: shfl_sync_${mode}_b32_pred
    axes: {mode: modes}
    params: out u32[1] shuffled, u32 mask, u32 value, u32 lane, u32 control
    result: bool
    ptx: shfl.sync.${mode}.b32 $shuffled|$result, $value, $lane, $control, $mask;
    effects: [convergent]
    targets: all
    contract: As `tenon_shfl_sync_${mode}_b32`, into `shuffled`. It tells whether the source lane was in range.

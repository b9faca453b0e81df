title: Thread maps
summary: >
  CUTLASS's output tile thread maps. A map is `TENON_THREAD_MAP_WORDS` integers of the caller's, and vanishes when its inputs are
  constants. A shape is (column, row, group, cluster, tile). The functions that make a map return 0, or the `TENON_THREAD_MAP_`
  reason why it would miss or double an element; using such a map traps. C++ has the same as constant expressions in
  `tenon/thread_map.h`.
library: tiles
constants:
  - {name: THREAD_MAP_WORDS, value: 32, meaning: The length of the array that holds a thread map.}
  - {name: THREAD_MAP_RANGE, value: 1, meaning: "A size is below 1, or there are over 1024 threads or 262144 elements."}
  - {name: THREAD_MAP_PARTIAL_WARP, value: 2, meaning: The thread count is not a multiple of 32.}
  - {name: THREAD_MAP_ACCESS_SIZE, value: 3, meaning: An access is not 1 to 256 whole bytes.}
  - {name: THREAD_MAP_PARTIAL_ACCESS, value: 4, meaning: A row is not a whole number of accesses.}
  - {name: THREAD_MAP_STEPS, value: 5, meaning: The counts' steps do not cover the tile.}
  - {name: THREAD_MAP_CLUSTERS, value: 6, meaning: The clusters do not divide among the warps.}
  - {name: THREAD_MAP_GROUPS, value: 7, meaning: The groups do not divide among a cluster's warps.}
  - {name: THREAD_MAP_LANES, value: 8, meaning: A warp's patch does not have 32 accesses.}
  - {name: THREAD_MAP_COLUMNS, value: 9, meaning: The width covered at once does not divide a row.}
  - {name: THREAD_MAP_ROWS, value: 10, meaning: The rows do not divide among the threads that share them.}
functions:
  - name: output_tile_optimal_thread_map
    params: out i32[] map, in i32[] shape, in i32[] count, i32 threads, i32 elements_per_access, i32 element_bits
    result: i32
    composite: true
    effects: [memory]
    targets: all
    contract: Makes the map whose warps cover 256 bytes of a row at once, where the shape allows it.

  - name: compacted_thread_map
    params: out i32[] map, in i32[] optimal
    composite: true
    effects: [memory]
    targets: all
    contract: Makes an optimal map's twin over the dense staging tile of one step. It traps on another kind of map.

  - name: output_tile_thread_map
    params: out i32[] map, in i32[] shape, in i32[] count, in i32[] iterations, in i32[] delta, i32 threads, i32 elements_per_access
    result: i32
    composite: true
    effects: [memory]
    targets: all
    contract: Makes the map that spreads a strip-mined pitch-linear map of one step's dense tile over the output tile.

  - name: interleaved_output_tile_thread_map
    params: >
      out i32[] map, i32 warps_contiguous, i32 warps_strided, i32 iterations_contiguous, i32 iterations_strided,
      i32 elements_per_access
    result: i32
    composite: true
    effects: [memory]
    targets: all
    contract: Makes the map for interleaved layouts. Each step is one access; its column is contiguous and its row strided.

  - name: thread_map_${size}
    axes:
      size:
        - {name: accesses, method: Accesses, meaning: The accesses that each thread makes in a step}
        - {name: steps, method: Steps, meaning: The steps that cover the tile}
    params: in i32[] map
    result: i32
    body: return ReadMap(map).${size.method}();
    effects: [memory]
    targets: all
    contract: ${size.meaning}.

  - name: thread_map_${axis}
    axes: {axis: [row, column]}
    params: in i32[] map, i32 thread, i32 access, i32 step
    result: i32
    body: return ReadMap(map).Offset(thread, access, step).${axis};
    effects: [memory]
    targets: all
    contract: The ${axis} of the first element of this access. Access 0 of step 0 gives the thread's initial offset.

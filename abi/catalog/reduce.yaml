title: Sums and maxima
summary: >
  Every thread of a group gives a float and gets the same bits back. A sum's order is fixed, so it repeats from run to run.
  A maximum passes over NaNs unless all are, and takes -0 as below +0. Whole warps call, each lane making the same call.
constants:
  - {name: REDUCE_SCRATCH_BYTES, value: 144, meaning: "The shared memory, aligned to 4, that a block's or cluster's reduction needs."}
define:
  operations: [{name: sum, class: ReduceSum, what: sum}, {name: max, class: ReduceMax, what: largest}]
functions:
  - name: reduce_${operation}_${group}_f32
    axes:
      operation: operations
      group:
        - {name: quad, what: "each four neighbouring lanes, which share the rows of a matrix fragment"}
        - {name: warp, what: the warp}
    params: f32 value
    result: f32
    composite: true
    effects: [convergent]
    targets: all
    contract: The ${operation.what} over ${group.what}.

  - name: reduce_${operation}_block_f32
    axes: {operation: operations}
    params: f32 value, shared scratch, u32 thread, u32 threads, u32 barrier_id
    result: f32
    body: return ReduceBlock<${operation.class}>(value, scratch, thread, threads, barrier_id);
    effects: [convergent, memory]
    targets: all
    contract: >
      The ${operation.what} over `threads` threads in whole warps: the block, or a part with a scratch and a barrier of its own.
      `thread` is the caller's index among them. It synchronises on that barrier, and the scratch is free again on return.

  - name: reduce_${operation}_cluster_f32
    axes: {operation: operations}
    params: f32 value, shared scratch, u32 barrier_id
    result: f32
    body: return ReduceCluster<${operation.class}>(value, scratch, barrier_id);
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 8.0
    contract: >
      The ${operation.what} over every thread of the cluster, whose blocks are whole warps and give the same `scratch`. It uses the
      block barrier and the cluster barrier, so no cluster arrival is outstanding. On return the scratch is free and the block may exit.

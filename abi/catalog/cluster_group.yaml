title: Cluster groups
summary: >
  The members of HIP's and CUDA's `cluster_group`, whose object and arrival token carry no state. Its barrier is the one
  that `tenon_cluster_sync` uses, but the threads of a warp may reach it in different calls. `map_shared_rank` and
  `query_shared_rank` are with the cluster functions.
functions:
  - name: cluster_group_barrier_arrive${_order}
    axes:
      order:
        - {name: "", effect: and releases this thread's earlier writes to the cluster}
        - {name: relaxed, effect: and orders no memory access, ptx_version: 8.0}
    ptx: barrier.cluster.arrive${.order};
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 7.8
    contract: Arrives at the cluster barrier without waiting, ${order.effect}. Unlike on AMD, it is not a block barrier.

  - name: cluster_group_barrier_wait
    ptx: barrier.cluster.wait;
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 7.8
    contract: Waits until every thread of the cluster that has not exited has arrived, and acquires what they released.

  - name: cluster_group_sync
    composite: true
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 7.8
    contract: "`tenon_cluster_group_barrier_arrive`, then `tenon_cluster_group_barrier_wait`."

  - name: cluster_group_${member}_${axis}
    axes:
      member:
        - name: block_index
          value: tenon_cluster_ctaid_${axis}()
          meaning: This block's index in the cluster
        - name: dim_blocks
          value: tenon_cluster_nctaid_${axis}()
          meaning: The cluster's size in blocks
        - name: thread_index
          value: tenon_cluster_ctaid_${axis}() * tenon_ntid_${axis}() + tenon_tid_${axis}()
          meaning: This thread's index in the cluster
        - name: dim_threads
          value: tenon_cluster_nctaid_${axis}() * tenon_ntid_${axis}()
          meaning: The cluster's size in threads
      axis: [x, y, z]
    result: u32
    body: return ${member.value};
    targets: clusters
    ptx_version: 7.8
    contract: ${member.meaning}, along ${axis}.

  - name: cluster_group_${member}
    axes:
      member:
        - {name: block_rank, meaning: "This block's rank in the cluster, with x running fastest"}
        - {name: num_blocks, meaning: The number of blocks in the cluster}
        - {name: thread_rank, meaning: "This thread's rank in the cluster, block by block. It does not follow from `thread_index`"}
        - {name: num_threads, meaning: The number of threads in the cluster}
        - {name: size, meaning: The number of threads in the cluster}
    result: u32
    composite: true
    targets: clusters
    ptx_version: 7.8
    contract: ${member.meaning}.

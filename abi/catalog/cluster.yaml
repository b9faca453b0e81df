title: Clusters
summary: >
  The blocks of a cluster run at the same time and can reach each other's shared memory. A peer's memory may be
  touched only after a cluster barrier shows that it has started, and only while it is sure not to have exited.
  Each thread alternates arriving and waiting, and all threads of a warp execute the same call.
functions:
  - name: cluster_arrive_relaxed
    ptx: barrier.cluster.arrive.relaxed.aligned;
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 8.0
    contract: Arrives at the cluster barrier without waiting. It orders no memory access.

  - name: cluster_arrive
    ptx: barrier.cluster.arrive.aligned;
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 7.8
    contract: Arrives at the cluster barrier without waiting, and releases this thread's earlier writes to the cluster.

  - name: cluster_wait
    ptx: barrier.cluster.wait.aligned;
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 7.8
    contract: Waits until every thread of the cluster that has not exited has arrived, and acquires what they released.

  - name: cluster_sync
    ptx: |
      barrier.cluster.arrive.aligned;
      barrier.cluster.wait.aligned;
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 7.8
    contract: "`tenon_cluster_arrive`, then `tenon_cluster_wait`."

  - name: block_rank_in_cluster
    result: i32
    ptx: mov.u32 $result, %cluster_ctarank;
    targets: clusters
    ptx_version: 7.8
    contract: This block's rank in its cluster, with x running fastest.

  - name: map_shared_rank
    params: shared address, u32 rank
    result: peer
    ptx: mapa.shared::cluster.u32 $result, $address, $rank;
    targets: clusters
    ptx_version: 7.8
    contract: The address of the same shared location in block `rank` of the cluster.

  - name: map_shared_rank_generic
    params: const_ptr pointer, u32 rank
    result: ptr
    ptx: mapa.u64 $result, $pointer, $rank;
    targets: clusters
    ptx_version: 7.8
    contract: For a generic pointer to shared memory, the generic pointer to the same location in block `rank`.

  - name: query_shared_rank
    params: peer address
    result: u32
    ptx: getctarank.shared::cluster.u32 $result, $address;
    targets: clusters
    ptx_version: 7.8
    contract: The rank of the block that owns this address.

  - name: query_shared_rank_generic
    params: const_ptr pointer
    result: u32
    ptx: getctarank.u64 $result, $pointer;
    targets: clusters
    ptx_version: 7.8
    contract: The rank of the block whose shared memory this generic pointer points to.

title: Fences
summary: >
  TMA and wgmma reach memory through the asynchronous proxy, and ordinary loads, stores and `cp.async` through the
  generic one. Barriers order accesses within one proxy only.
define:
  scopes:
    - {name: cta, reach: block}
    - {name: cluster, reach: cluster, targets: clusters, ptx_version: 7.8}
    - {name: gpu, reach: device}
    - {name: sys, reach: whole system}
functions:
  - name: fence_proxy_async${_space}
    axes:
      space:
        - {name: "", what: memory}
        - {name: shared, ptx: ".shared::cta", what: the block's shared memory}
        - {name: peer, ptx: ".shared::cluster", what: the cluster's shared memory}
        - {name: global, ptx: .global, what: global memory}
    ptx: fence.proxy.async${space.ptx};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    contract: >
      Orders this thread's ordinary accesses to ${space.what} against asynchronous ones. Each thread that wrote
      calls it, before the barrier that hands the data to TMA or wgmma.

  - name: fence_mbarrier_init
    ptx: fence.mbarrier_init.release.cluster;
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    contract: Releases this thread's earlier `tenon_mbarrier_init` calls to the cluster. A relaxed cluster arrival may follow.

  - name: fence_${order}_${scope}
    axes:
      order: [{name: acq_rel, meaning: An acquire and release}, {name: sc, meaning: A sequentially consistent}]
      scope: scopes
    ptx: fence.${order}.${scope};
    effects: [memory]
    targets: all
    contract: ${order.meaning} fence over the ${scope.reach}.

title: Transaction barriers
summary: >
  An mbarrier is 8 bytes of shared memory, aligned to 8. Its phase completes when the set number of arrivals and all
  expected bytes have come, and the next phase then begins. Phases are told apart by parity, starting at 0.
  Arrivals release and waits acquire, for the block unless the name says `cluster`.
define:
  scopes:
    - {name: "", reach: block}
    - {name: cluster, ptx: .release.cluster, reach: cluster, targets: clusters, ptx_version: 8.0}
  wait_scopes:
    - {name: "", reach: block}
    - {name: cluster, ptx: .acquire.cluster, reach: cluster, targets: clusters, ptx_version: 8.0}
  peer_scopes:
    - name: cta
      effect: It publishes no write to the peer, so use it to say that a buffer has been read.
    - name: cluster
      effect: It releases this thread's earlier writes to the cluster.
  waits:
    - {name: test_wait, manner: It returns at once}
    - {name: try_wait, manner: It may suspend the thread for a while first, targets: clusters, ptx_version: 7.8}
functions:
  - name: mbarrier_init
    params: shared mbarrier, u32 arrivals
    ptx: mbarrier.init.shared.b64 [$mbarrier], $arrivals;
    effects: [memory]
    targets: all
    predicated: true
    contract: >
      One thread starts phase 0, with 1 to 1048575 arrivals a phase. Before any other use comes a block barrier; before
      use by a peer or by TMA, `tenon_fence_mbarrier_init` and then a barrier over all its users.

  - name: mbarrier_inval
    params: shared mbarrier
    ptx: mbarrier.inval.shared.b64 [$mbarrier];
    effects: [memory]
    targets: all
    predicated: true
    contract: Ends the mbarrier's life, so that its memory can be used for something else.

  - name: mbarrier_arrive${_scope}
    axes: {scope: scopes}
    params: shared mbarrier
    ptx: mbarrier.arrive${scope.ptx}.shared.b64 _, [$mbarrier];
    effects: [memory]
    targets: all
    ptx_version: 7.1
    predicated: true
    contract: One arrival, which releases this thread's earlier writes to the ${scope.reach}.

  - name: mbarrier_arrive_expect_tx${_scope}
    axes: {scope: scopes}
    params: shared mbarrier, u32 bytes
    ptx: mbarrier.arrive.expect_tx${scope.ptx}.shared.b64 _, [$mbarrier], $bytes;
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Makes the phase wait for `bytes` more bytes (under 2^20 in all), then arrives once.

  - name: mbarrier_arrive_${scope}_peer
    axes: {scope: peer_scopes}
    params: peer mbarrier
    ptx: mbarrier.arrive.release.${scope}.shared::cluster.b64 _, [$mbarrier];
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: One arrival on an mbarrier in any block of the cluster. ${scope.effect}

  - name: mbarrier_arrive_expect_tx_${scope}_peer
    axes: {scope: peer_scopes}
    params: peer mbarrier, u32 bytes
    ptx: mbarrier.arrive.expect_tx.release.${scope}.shared::cluster.b64 _, [$mbarrier], $bytes;
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: Makes an mbarrier in any block of the cluster wait for `bytes` more bytes, then arrives once. ${scope.effect}

  - name: mbarrier_${operation}
    axes:
      operation:
        - {name: expect_tx, effect: Makes the phase wait for `bytes` more bytes}
        - {name: complete_tx, effect: Counts `bytes` bytes as delivered}
    params: shared mbarrier, u32 bytes
    ptx: mbarrier.${operation}.relaxed.cta.shared.b64 [$mbarrier], $bytes;
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: ${operation.effect}. It neither arrives nor orders memory.

  - name: mbarrier_${wait}_parity${_scope}
    axes: {wait: waits, scope: wait_scopes}
    params: shared mbarrier, u32 parity
    result: bool
    ptx: mbarrier.${wait}.parity${scope.ptx}.shared.b64 $result, [$mbarrier], $parity;
    effects: [memory]
    targets: all
    ptx_version: 7.1
    contract: >
      Whether the phase with this parity (0 or 1) has completed. ${wait.manner}. On success it acquires
      what the ${scope.reach} released.

  - name: mbarrier_${wait}_parity${_scope}_loop
    axes: {wait: waits, scope: wait_scopes}
    params: shared mbarrier, u32 parity
    ptx: |
      .reg .pred done;
      again:
      mbarrier.${wait}.parity${scope.ptx}.shared.b64 done, [$mbarrier], $parity;
      @!done bra again;
    effects: [memory]
    targets: all
    ptx_version: 7.1
    contract: Repeats `tenon_mbarrier_${wait}_parity${_scope}` until it succeeds.

  - name: mbarrier_wait_parity${_scope}
    axes: {scope: wait_scopes}
    params: shared mbarrier, u32 parity
    composite: true
    effects: [memory]
    targets: all
    contract: >
      Waits until the phase with this parity (0 or 1) has completed, in the best way that the target has, and
      acquires what the ${scope.reach} released. On a new mbarrier, parity 1 returns at once.

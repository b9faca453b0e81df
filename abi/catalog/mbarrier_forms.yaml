title: More mbarrier forms
summary: >
  The rest of PTX's operations on a [transaction barrier](mbarrier.md). An arrival's `state` names the phase that it counted
  towards, for a wait that keeps no parity. `drop` also lowers the arrivals that every later phase needs. A `relaxed` form orders no
  memory; the others release or acquire, for the block unless the name says `cluster`.
library: sync
define:
  actions:
    - arrive
    - {name: arrive_drop, note: Later phases need that many fewer.}
  operands:
    - {name: "", what: Arrives once}
    - {name: count, param: u32 count, ptx: $count, what: Arrives `count` times, targets: clusters, ptx_version: 7.8}
    - {name: expect_tx, qualifier: .expect_tx, param: u32 bytes, ptx: $bytes,
       what: "Makes the phase wait for `bytes` more bytes, then arrives once", targets: clusters, ptx_version: 8.0}
  orders:
    - ""
    - {name: cluster, arrive: .release.cluster, wait: .acquire.cluster, targets: clusters, ptx_version: 8.0}
    - {name: relaxed, arrive: .relaxed.cta, wait: .relaxed.cta, targets: clusters, ptx_version: 8.6}
    - {name: relaxed_cluster, arrive: .relaxed.cluster, wait: .relaxed.cluster, targets: clusters, ptx_version: 8.6}
  transactions:
    - {name: expect_tx, what: Makes the phase wait for `bytes` more bytes}
    - {name: complete_tx, what: Counts `bytes` bytes as delivered}
functions:
  - name: mbarrier_${action}${_operand}${_order}
    axes: {action: actions, operand: operands, order: orders}
    where: action == 'arrive_drop' || operand == 'count' || order in 'relaxed relaxed_cluster'
    params: shared mbarrier${,operand.param}
    ptx: mbarrier.${action}${operand.qualifier}${order.arrive}.shared.b64 _, [$mbarrier]${,operand.ptx};
    effects: [memory]
    targets: all
    ptx_version: 7.1
    predicated: true
    contract: ${operand.what}. ${action.note}

  - name: mbarrier_${action}${_operand}${_order}_state
    axes: {action: actions, operand: operands, order: orders}
    params: shared mbarrier${,operand.param}
    result: u64
    ptx: mbarrier.${action}${operand.qualifier}${order.arrive}.shared.b64 $result, [$mbarrier]${,operand.ptx};
    effects: [memory]
    targets: all
    contract: ${operand.what}, and gives the state. ${action.note}

  - name: mbarrier_${action}${_operand}${_order}_${scope}_peer
    axes:
      action: actions
      operand: operands
      order: [{name: "", ptx: release}, {name: relaxed, ptx: relaxed, ptx_version: 8.6}]
      scope: [cta, cluster]
    where: action == 'arrive_drop' || operand == 'count' || order == 'relaxed'
    params: peer mbarrier${,operand.param}
    ptx: mbarrier.${action}${operand.qualifier}.${order.ptx}.${scope}.shared::cluster.b64 _, [$mbarrier]${,operand.ptx};
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: >
      ${operand.what}, on an mbarrier in any block of the cluster. ${action.note}
      ${order == '' && scope == 'cluster' ? 'It releases earlier writes to the cluster' : 'It publishes no write to the peer'}.

  - name: mbarrier_${action}_no_complete_state
    axes: {action: actions}
    params: shared mbarrier, u32 count
    result: u64
    ptx: mbarrier.${action}.noComplete.shared.b64 $result, [$mbarrier], $count;
    effects: [memory]
    targets: all
    contract: Arrives `count` times, which must leave the phase incomplete, and gives the state. ${action.note}

  - name: mbarrier_pending_count
    params: u64 state
    result: u32
    ptx: mbarrier.pending_count.b64 $result, $state;
    targets: all
    contract: The arrivals that the phase lacked before the `no_complete` arrival that gave this state.

  - name: mbarrier_${transaction}_${place}
    axes:
      transaction: transactions
      place:
        - {name: cluster, type: shared, ptx: "cluster.shared::cta", what: this block}
        - {name: cta_peer, type: peer, ptx: "cta.shared::cluster", what: any block of the cluster}
        - {name: cluster_peer, type: peer, ptx: "cluster.shared::cluster", what: any block of the cluster}
    params: ${place.type} mbarrier, u32 bytes
    ptx: mbarrier.${transaction}.relaxed.${place.ptx}.b64 [$mbarrier], $bytes;
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    predicated: true
    contract: ${transaction.what}, on an mbarrier in ${place.what}. It neither arrives nor orders memory.

  - name: mbarrier_${wait}${_phase}${_order}${_limit}
    axes:
      wait:
        - {name: test_wait, what: It returns at once}
        - {name: try_wait, what: "It may first suspend the thread for ${limit.what}", targets: clusters, ptx_version: 7.8}
      phase:
        - {name: "", type: u64, operand: state, what: of this state}
        - {name: parity, type: u32, operand: parity, what: with this parity (0 or 1)}
      order: orders
      limit:
        - {name: "", what: a while}
        - {name: timed, param: u32 nanoseconds, ptx: $nanoseconds, what: up to about `nanoseconds`}
    where: (limit == '' || wait == 'try_wait') && (phase == '' || limit != '' || order in 'relaxed relaxed_cluster')
    params: shared mbarrier, ${phase.type} ${phase.operand}${,limit.param}
    result: bool
    ptx: mbarrier.${wait}${.phase}${order.wait}.shared.b64 $result, [$mbarrier], $${phase.operand}${,limit.ptx};
    effects: [memory]
    targets: all
    contract: >
      Whether the phase ${phase.what}, which is the current one or the one before, has completed. ${wait.what}.

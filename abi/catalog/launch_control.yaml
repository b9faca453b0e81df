title: Cluster launch control
summary: >
  A running cluster asks for the work of one that has not started. From sm_100 that is the hardware's instruction; on sm_90 the same
  calls take tickets from a counter in global memory. A piece is the work of one cluster, numbered with x running fastest, and a launch has
  fewer than 2^28. A slot is `TENON_CLC_SLOT_BYTES` of this block's shared memory, aligned to 16, that receives one answer. Most kernels
  want the work loop, which hides this protocol. From sm_100 a cancelled cluster never starts, so a kernel counts pieces, never blocks.
constants:
  - {name: CLC_SLOT_BYTES, value: 32, meaning: The size of a result slot on every target.}
  - {name: CLC_RESPONSE_BYTES, value: 16, meaning: The bytes that an answer completes on its mbarrier.}
  - {name: CLC_STATE_BYTES, value: 8, meaning: "The size and alignment of a launch's state, which starts as zeros."}
define:
  # Each ticket also adds a hash of the launch's id to the state's top 28 bits, and each reader subtracts that again. A ticket that
  # another launch took then leaves a huge number there, at no cost in atomics.
  make_stamp: |
    .reg .b64 stamp, step, old;
    mov.u64 stamp, %gridid;
    mul.lo.u64 stamp, stamp, 0x9E3779B000000000;
  add_step: |
    atom.relaxed.gpu.global.add.u64 old, [$state], step;
    mul.lo.u64 stamp, stamp, old;
    sub.u64 old, old, stamp;
functions:
  - name: clc_begin
    params: shared slots, u32 count, global state
    result: i32
    composite: true
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 8.1
    contract: >
      Every thread of the cluster calls this once, before any request. It prepares `count` slots in a row, at least one, and gives the
      cluster's first piece, or -1 for none. That need not be the piece of the cluster's own id. It is also a cluster barrier, so
      mbarriers initialised before it are ready. `state` is one that no other launch in flight uses, as `tenon_clc_get_state` gives.
      With null, sm_90 runs each cluster's own piece and every request fails. From sm_100 `state` is not used.

  - name: clc_end
    params: shared slots
    composite: true
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 8.1
    contract: >
      Every thread of the cluster calls this once, with or without work, after the last answer has arrived. It is a cluster
      barrier, so that no block exits while another reads its memory.

  - name: clc_piece_ctaid_${axis}
    axes: {axis: [x, y, z]}
    params: i32 piece
    result: u32
    composite: true
    targets: clusters
    ptx_version: 7.8
    contract: The index along ${axis} of the first block of this piece's cluster in the launched grid. Each block adds `tenon_cluster_ctaid_${axis}`.

  - name: clc_try_cancel
    params: shared slot, shared mbarrier
    composite: true
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: >
      Each calling thread asks for one piece. The answer fills the slot and completes 16 bytes on `mbarrier`, which must expect them.
      After a success the caller owes the whole cluster's work. A failure does not say that all work is done. A block that has seen
      one asks no more, but still reads the answers that it has in flight. All readers of a slot pass a barrier before it is used again.

  - name: clc_try_cancel_multicast
    params: shared slot, shared mbarrier
    composite: true
    effects: [memory]
    targets: hopper blackwell_specific
    ptx_version: 8.1
    predicated: true
    contract: >
      As `tenon_clc_try_cancel`, but the answer goes to the same two addresses in every block of the cluster, none of which may have
      exited. Each block expects the bytes on its own mbarrier, and waits with cluster scope.

  - name: clc_is_canceled
    params: shared slot
    result: bool
    composite: true
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    contract: Whether the answer in the slot is a piece of work. Wait on its mbarrier first. A proxy fence follows the read.

  - name: clc_get_first_ctaid_${axis}
    axes:
      axis: [{name: x, index: 0}, {name: y, index: 1}, {name: z, index: 2}]
    params: shared slot
    result: u32
    body: return clc::FirstCtaid(slot, ${axis.index});
    effects: [memory]
    targets: clusters
    ptx_version: 8.0
    contract: >
      The index along ${axis} of the first block of the cluster in the answer, or 0 after a failure. Each block adds
      `tenon_cluster_ctaid_${axis}`. Wait on the slot's mbarrier first. A proxy fence follows the read.

  # What the functions above are made of.

  - name: clc_state_add
    params: global state, u64 step
    result: u64
    ptx: atom.relaxed.gpu.global.add.u64 $result, [$state], $step;
    effects: [memory]
    targets: all
    contract: A part of the software form. Adds to the state, and gives it as it was.

  - name: clc_state_compare_and_swap
    params: global state, u64 expected, u64 value
    result: u64
    ptx: atom.relaxed.gpu.global.cas.b64 $result, [$state], $expected, $value;
    effects: [memory]
    targets: all
    contract: A part of the software form. Replaces the state if it is `expected`, and gives it as it was.

  - name: clc_state_take_ticket
    params: global state
    result: u64
    ptx: |
      ${make_stamp}
      add.u64 step, stamp, 1;
      ${add_step}
      mov.u64 $result, old;
    effects: [memory]
    targets: all
    contract: >
      For a counter of the caller's own, which starts as zeros. Takes the next ticket, and gives the state as it was: the ticket in the low 36 bits, and above it the
      number of clusters that have left, or an arbitrary one if another launch has taken a ticket.

  - name: clc_state_leave
    params: global state, u32 clusters
    ptx: |
      .reg .b32 left;
      .reg .pred last;
      ${make_stamp}
      mov.u64 step, 0x1000000000;
      ${add_step}
      shr.u64 old, old, 36;
      cvt.u32.u64 left, old;
      add.u32 left, left, 1;
      setp.eq.u32 last, left, $clusters;
      @last st.relaxed.gpu.global.u64 [$state], 0;
    effects: [memory]
    targets: all
    contract: Says once that this cluster makes no more calls of `tenon_clc_state_take_ticket`. The last of `clusters` makes the state zeros.

  - name: clusterlaunchcontrol_try_cancel${_delivery}
    axes:
      delivery: ["", {name: multicast, ptx: ".multicast::cluster::all", targets: blackwell_specific}]
    params: shared response, shared mbarrier
    ptx: >
      clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes${delivery.ptx}.b128
      [$response], [$mbarrier];
    effects: [memory]
    targets: blackwell
    ptx_version: 8.6
    predicated: true
    contract: The instruction alone, under the rules of `tenon_clc_try_cancel${_delivery}`. `response` is 16 bytes, aligned to 16.

  - name: clusterlaunchcontrol_query_cancel_is_canceled
    params: u64 low, u64 high
    result: bool
    ptx: |
      .reg .b128 response;
      mov.b128 response, {$low, $high};
      clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 $result, response;
    targets: blackwell
    ptx_version: 8.6
    contract: Whether the response with these two halves is a success.

  - name: clusterlaunchcontrol_query_cancel_get_first_ctaid_${axis}
    axes: {axis: [x, y, z]}
    params: u64 low, u64 high
    result: u32
    ptx: |
      .reg .b128 response;
      mov.b128 response, {$low, $high};
      clusterlaunchcontrol.query_cancel.get_first_ctaid::${axis}.b32.b128 $result, response;
    targets: blackwell
    ptx_version: 8.6
    contract: The index along ${axis} of the first block of the cancelled cluster. The response is a success.

  - name: clusterlaunchcontrol_query_cancel_get_first_ctaid_v4
    params: out u32[3] ctaid, u64 low, u64 high
    ptx: |
      .reg .b128 response;
      mov.b128 response, {$low, $high};
      clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {$ctaid, _}, response;
    targets: blackwell
    ptx_version: 8.6
    contract: The x, y and z of the first block of the cancelled cluster. The response is a success.

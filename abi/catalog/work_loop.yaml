title: Work loop
summary: >
  Hands the numbers 0 to `pieces` - 1 to the launch's clusters, each exactly once, as they become free. All blocks of a cluster get the same
  number, and -1 when none is left. A kernel has one loop, which every cluster starts, and needs no barrier before it exits. `pieces`
  may come from device memory. Any grid of fewer than 2^28 clusters is right, and `tenon_work_set_grid` gives the fastest. From sm_100
  a cluster whose work another takes never starts, so a kernel counts pieces, never blocks. `loop` is `TENON_WORK_BYTES` of shared
  memory, aligned to 16. `state` is one that no other launch in flight uses, as `tenon_clc_get_state` gives. With null, sm_90 deals the
  pieces out in turn. From sm_100 `state` is not used.
constants:
  - {name: WORK_BYTES, value: 144, meaning: The shared memory that a work loop takes.}
functions:
  - name: work_first
    params: shared loop, global state, u32 pieces
    result: i32
    composite: true
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 8.1
    contract: >
      Starts the simple form, and gives the first piece. Every thread of the cluster calls it, with the same `pieces`, below 2^31.
      It is also a cluster barrier.

  - name: work_next
    params: shared loop
    result: i32
    composite: true
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 8.1
    contract: >
      Gives the next piece. Every thread of the cluster calls it. It is also a block barrier, so the next piece can reuse this
      block's shared memory. The whole cluster may leave the loop at any piece instead: every lower piece still runs, unless another
      cluster leaves before it, and higher ones may not.

  - name: work_init
    params: shared loop, global state, u32 pieces, u32 readers, u32 ahead
    composite: true
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: >
      One thread of each block starts the form for specialised warps, and a cluster barrier follows. `pieces` is below 2^31. `readers` threads of
      this block call `tenon_work_take`. The block holds at most `ahead` pieces, 1 to 4, that its slowest reader has not taken.

  - name: work_request
    params: shared loop
    composite: true
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: >
      Fetches one round's piece for this block's readers. The same thread calls it each time, in every block of the cluster, and may be
      a reader. It waits while the block holds `ahead` pieces. Once the readers have been given -1, it does nothing.

  - name: work_limit
    params: shared loop, u32 pieces
    composite: true
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: >
      Ends the form for specialised warps early. The thread that calls `tenon_work_request` calls it, in every block of the cluster. Later
      requests fetch only pieces below `pieces`, and then -1. Readers still take every round. Every piece below the lowest limit of
      any cluster runs, and others may not.

  - name: work_schedule
    params: shared loop
    composite: true
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    predicated: true
    contract: >
      Repeats `tenon_work_request` until none is left. One thread of every block calls it, in a warp that has no reader.

  - name: work_take
    params: shared loop, u32 round
    result: i32
    composite: true
    effects: [memory]
    targets: clusters
    ptx_version: 8.1
    contract: Waits for the piece of this round, and gives it. Each reader takes rounds 0, 1, 2 and so on, until it gets -1, and never leaves before.

  - name: work_state_take_ticket
    params: global state, u32 pieces, u32 clusters
    result: u32
    ptx: |
      .reg .b32 last;
      .reg .pred is_last;
      ${launch_control::make_stamp}
      add.u64 step, stamp, 1;
      ${launch_control::add_step}
      cvt.sat.u32.u64 $result, old;
      add.u32 last, $pieces, $clusters;
      sub.u32 last, last, 1;
      setp.eq.u32 is_last, $result, last;
      @is_last st.relaxed.gpu.global.u64 [$state], 0;
    effects: [memory]
    targets: all
    contract: >
      For a counter of the caller's own, which starts as zeros. Gives the next ticket. Each of `clusters` takes exactly one that is not below `pieces`, and
      the last of those makes the state zeros. It gives 2^32 - 1 if another launch has taken a ticket.

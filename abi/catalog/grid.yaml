title: Ordering between blocks and grids
summary: >
  A grid launched with `TENON_LAUNCH_PROGRAMMATIC` may start before the one ahead of it in the stream has ended, which hides
  its launch and its set-up. Blocks of one grid can combine results with no waiting: the last to arrive does the work.
functions:
  - name: griddepcontrol_wait
    # The branch is never taken. Without it, ptxas moves a later ld.global.nc above the wait, and other
    # compilers choose that load for any `const restrict` pointer. `tenon link` drops the branch.
    ptx: |
      .reg .pred never;
      .reg .u32 sms;
      again:
      griddepcontrol.wait;
      mov.u32 sms, %nsmid;
      setp.eq.u32 never, sms, 0;
      @never bra.uni again;
    effects: [memory]
    targets: clusters
    ptx_version: 7.8
    contract: >
      Waits until the grids that this one depends on have ended and their writes are visible. In any other launch it returns
      at once.

  - name: griddepcontrol_launch_dependents
    ptx: griddepcontrol.launch_dependents;
    effects: [volatile]
    targets: clusters
    ptx_version: 7.8
    contract: Lets the next grid start once every block has called this or exited. It orders no memory.

  - name: atom_inc_acq_rel_gpu_u32
    params: global counter, u32 last
    result: u32
    ptx: atom.acq_rel.gpu.global.inc.u32 $result, [$counter], $last;
    effects: [memory]
    targets: all
    contract: Adds one to the counter, or sets it to 0 if it has reached `last`, and returns its old value.

  - name: atom_add_acq_rel_gpu_u32
    params: global counter, u32 value
    result: u32
    ptx: atom.acq_rel.gpu.global.add.u32 $result, [$counter], $value;
    effects: [memory]
    targets: all
    contract: Adds `value` to the counter, and returns its old value.

  - name: warp_arrive_last
    params: global counter, u32 arrivals
    result: bool
    composite: true
    effects: [convergent, memory]
    targets: all
    contract: >
      A whole warp counts as one of `arrivals` on a 32-bit counter that starts at 0. The result is 1 in every lane of the last
      warp to arrive, which then sees all that the others wrote before arriving. The counter is then 0 again. Nobody waits.
      With launch control some blocks never run, so the grid's size is not the number of arrivals: use `tenon_warp_arrive_pieces`.

  - name: warp_arrive_pieces
    params: global counter, u32 done, u32 pieces
    result: bool
    composite: true
    effects: [convergent, memory]
    targets: all
    contract: >
      As `tenon_warp_arrive_last`, but a whole warp stands for `done` of `pieces`, which all the calls add up to. The result is 1 in the
      warp that completes the sum. A warp whose `done` is 0 does not arrive, publishes nothing and gets 0.

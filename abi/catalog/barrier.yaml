title: Block barriers
summary: >
  A block has sixteen barriers, 0 to 15. `tenon_sync_threads` uses barrier 0, so give named barriers
  the ids from 1. All threads of a warp execute the same call.
functions:
  - name: sync_threads
    ptx: bar.sync 0;
    effects: [convergent, memory]
    targets: all
    contract: >
      Waits for every thread of the block, and orders their earlier memory accesses before their later ones. All execute this
      same call: warps in different branches meet with `tenon_barrier_sync`.

  - name: bar_sync
    params: u32 id, u32 threads
    ptx: bar.sync $id, $threads;
    effects: [convergent, memory]
    targets: all
    contract: Waits until `threads` threads, a multiple of 32, have arrived at barrier `id`, and orders their memory accesses.

  - name: bar_arrive
    params: u32 id, u32 threads
    ptx: bar.arrive $id, $threads;
    effects: [convergent, memory]
    targets: all
    contract: Counts this warp towards barrier `id` without waiting. `threads` is the total that the waiting warps name.

  - name: barrier_${action}
    axes: {action: [sync, arrive]}
    params: u32 id, u32 threads
    ptx: barrier.${action} $id, $threads;
    effects: [convergent, memory]
    targets: all
    contract: As `tenon_bar_${action}`, but the lanes of a warp may make the call from different places.

title: Per-thread asynchronous copies
summary: >
  Each thread copies 4, 8 or 16 bytes from global to shared memory. `ca` caches in L1 and L2, `cg` in L2 alone.
  The data is visible to the copying thread after its wait, to others after a barrier, and to wgmma after a proxy fence too.
functions:
  - name: cp_async_${cache}_${bytes}
    axes: {cache: [ca, cg], bytes: [4, 8, 16]}
    where: cache == 'ca' || bytes == 16
    params: shared destination, const_global source
    ptx: cp.async.${cache}.shared.global [$destination], [$source], ${bytes};
    effects: [memory]
    targets: all
    predicated: true
    contract: Starts a copy of ${bytes} bytes. Both addresses are aligned to that size.

  - name: cp_async_${cache}_${bytes}_zfill
    axes: {cache: [ca, cg], bytes: [4, 8, 16]}
    where: cache == 'ca' || bytes == 16
    params: shared destination, const_global source, u32 source_bytes
    ptx: cp.async.${cache}.shared.global [$destination], [$source], ${bytes}, $source_bytes;
    effects: [memory]
    targets: all
    predicated: true
    contract: >
      Starts writing ${bytes} bytes: the first `source_bytes` (0 to ${bytes}) from `source`, and zeros after them.
      Both addresses are aligned to ${bytes}.

  - name: cp_async_commit_group
    ptx: cp.async.commit_group;
    effects: [memory]
    targets: all
    contract: Makes a group of this thread's copies since the last commit. The group may be empty.

  - name: cp_async_wait_group
    params: limit(0..7) pending
    ptx: cp.async.wait_group ${pending};
    effects: [memory]
    targets: all
    contract: Waits for all but the newest `pending` of this thread's groups. It ignores copies that are not committed.

  - name: cp_async_wait_all
    ptx: cp.async.wait_all;
    effects: [memory]
    targets: all
    contract: Waits for all of this thread's copies, committed or not.

  - name: cp_async_mbarrier_arrive${_count}
    axes:
      count:
        - {name: "", effect: "It first adds one to the pending arrivals, so it delays the phase without counting towards it"}
        - {name: noinc, effect: The mbarrier's count includes this arrival}
    params: shared mbarrier
    ptx: cp.async.mbarrier.arrive${.count}.shared.b64 [$mbarrier];
    effects: [memory]
    targets: all
    predicated: true
    contract: Arrives on the mbarrier when all of this thread's earlier copies have completed. ${count.effect}.

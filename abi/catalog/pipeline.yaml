title: Pipelines
summary: >
  A ring of buffers between producers and consumers. `barriers` is `stages * TENON_PIPELINE_STAGE_BYTES` bytes of shared
  memory, aligned to 8. Each side keeps its own cursor, which starts at 0, moves with `tenon_pipeline_next` and carries on from
  one tile to the next. A producer acquires, fills and commits a stage; a consumer waits, reads and releases it.
constants:
  - {name: PIPELINE_STAGE_BYTES, value: 16, meaning: The shared memory that one stage's two mbarriers take.}
functions:
  - name: pipeline_init
    params: shared barriers, u32 stages, u32 commits, u32 releases
    composite: true
    effects: [memory]
    targets: all
    predicated: true
    contract: >
      One thread sets up a ring whose stages fill after `commits` arrivals and free after `releases`. A block barrier follows, or
      a cluster barrier if a peer will release or multicast into it.

  - name: pipeline_next
    params: u32 cursor, u32 stages
    result: u32
    composite: true
    targets: all
    contract: The cursor for the next stage of the ring.

  - name: pipeline_stage
    params: u32 cursor
    result: u32
    composite: true
    targets: all
    contract: The index of the buffer that the cursor points to.

  - name: pipeline_full_barrier
    params: shared barriers, u32 cursor
    result: shared
    composite: true
    targets: all
    contract: The mbarrier that copies into this stage complete on.

  - name: pipeline_empty_barrier
    params: shared barriers, u32 cursor
    result: shared
    composite: true
    targets: all
    contract: The mbarrier that frees this stage. A tcgen05 commit on it is a release, which arrives once the multiplies have read the stage.

  - name: pipeline_acquire
    params: shared barriers, u32 cursor
    composite: true
    effects: [memory]
    targets: all
    predicated: true
    contract: A producer waits until the stage is free.

  - name: pipeline_commit
    params: shared barriers, u32 cursor
    composite: true
    effects: [memory]
    targets: all
    predicated: true
    contract: One arrival that publishes this thread's writes to the stage. If wgmma or TMA reads them, a proxy fence comes first.

  - name: pipeline_commit_tx
    params: shared barriers, u32 cursor, u32 bytes
    composite: true
    effects: [memory]
    targets: clusters
    predicated: true
    contract: One arrival that also makes the stage wait for `bytes` bytes of TMA loads, which may be issued before or after it.

  - name: pipeline_wait
    params: shared barriers, u32 cursor
    composite: true
    effects: [memory]
    targets: all
    contract: A consumer waits until the stage is full. Every thread that reads it calls this.

  - name: pipeline_release
    params: shared barriers, u32 cursor
    composite: true
    effects: [memory]
    targets: all
    predicated: true
    contract: >
      One arrival towards freeing the stage. Every read that it stands for has finished: wgmma's after its wait, other threads'
      after a barrier. A proxy fence comes first, so TMA may refill what ordinary loads have read.

  - name: pipeline_release_peer
    params: shared barriers, u32 cursor, u32 rank
    composite: true
    effects: [memory]
    targets: clusters
    predicated: true
    contract: As `tenon_pipeline_release`, but to block `rank`, which may be this one. Release to every block that multicasts into the stage.

  - name: pipeline_release_unfenced
    params: shared barriers, u32 cursor
    composite: true
    effects: [memory]
    targets: all
    predicated: true
    contract: >
      `tenon_pipeline_release` without the proxy fence. It is for a stage that only wgmma or tcgen05 reads, through descriptors, and for
      one that only ordinary stores or `cp.async` fill.

  - name: pipeline_release_peer_unfenced
    params: shared barriers, u32 cursor, u32 rank
    composite: true
    effects: [memory]
    targets: clusters
    predicated: true
    contract: As `tenon_pipeline_release_unfenced`, but to block `rank`, which may be this one.

  - name: pipeline_drain
    params: shared barriers, u32 cursor, u32 stages
    composite: true
    effects: [memory]
    targets: all
    predicated: true
    contract: >
      A producer waits, from the cursor after its last commit, until every stage is free. No peer's release can then arrive at a
      block that has exited.

  - name: pipeline_try_acquire
    params: shared barriers, u32 cursor
    result: bool
    composite: true
    effects: [memory]
    targets: all
    contract: Whether the stage is free, for a producer that has other work to do. It does not wait.

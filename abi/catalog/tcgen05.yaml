title: Tensor memory
library: tcgen05
summary: >
  Blackwell's tensor memory is 128 lanes by 512 columns of 32 bits in each multiprocessor. An address is the lane times 65536, plus
  the column. Warp `w` of a warpgroup loads and stores only lanes `32 w` to `32 w + 31`. All of a kernel's calls name the same
  `cta_group`: 1 for a block on its own, or 2 for the pair of blocks whose cluster ranks differ in the last bit.
define:
  directions:
    - name: ld
      pack: pack
      params: out u32[${count * shape.registers}] fragment, u32 address
      operands: "{$fragment}, [$address]${,split_operand}"
      what: Starts loading `fragment`, which holds nothing until `tenon_tcgen05_wait_ld`.
    - name: st
      pack: unpack
      params: u32 address, in u32[${count * shape.registers}] fragment
      operands: "[$address]${,split_operand}, {$fragment}"
      what: Starts storing `fragment`. `tenon_tcgen05_wait_st` finishes it.
  # `word` is the register that holds element `i`, and `column` is the element's, from that of its register.
  packings:
    - {name: "", element: b32, per_register: 1, word: i, column: "${shape.column}"}
    - name: 16b
      ptx: ${direction.pack}::16b
      element: b16
      per_register: 2
      word: i / 2
      column: (${shape.column}) * 2 + i % 2
      what: A register is the low halves of two columns.
  split_operand: "${shape == '16x32bx2' ? split : ''}"
  counts: [1, 2, 4, 8, 16, 32, 64, 128]
  move: tcgen05.${direction}.sync.aligned.${shape}.x${count}${.packing.ptx}.b32
functions:
  - name: tcgen05_alloc_cta_group_${group}
    axes: {group: [1, 2]}
    params: shared slot, u32 columns
    ptx: tcgen05.alloc.cta_group::${group}.sync.aligned.shared::cta.b32 [$slot], $columns;
    effects: [convergent, memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    contract: >
      One whole warp in each block of the group waits for `columns` columns (a power of two from 32 to 512, and no more than its
      last request) and writes their address to the four bytes at `slot`. They must be freed before the kernel ends.

  - name: tcgen05_dealloc_cta_group_${group}
    axes: {group: [1, 2]}
    params: u32 address, u32 columns
    ptx: tcgen05.dealloc.cta_group::${group}.sync.aligned.b32 $address, $columns;
    effects: [convergent, memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    contract: >
      One whole warp in each block of the group frees an allocation, once every use of it is complete.
      ${group == 2 ? 'The two blocks first synchronise, as with a cluster barrier, since each may still be using the memory of the other. The call may wait for the peer, but is no barrier.' : ''}

  - name: tcgen05_relinquish_alloc_permit_cta_group_${group}
    axes: {group: [1, 2]}
    ptx: tcgen05.relinquish_alloc_permit.cta_group::${group}.sync.aligned;
    effects: [convergent, memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    contract: One whole warp in each block of the group promises that its block will allocate no more.

  - name: "tcgen05_${direction}_${shape}_x${count}${_(packing ? direction.pack : '')}${_packing}"
    axes:
      shape:
        - {name: 32x32b, registers: 1, lanes: 32, row: thread, column: "${packing.word}"}
        - name: 16x64b
          registers: 1
          lanes: 16
          row: thread / 4 + thread % 2 * 8
          column: ${packing.word} * 2 + thread / 2 % 2
        - name: 16x128b
          registers: 2
          lanes: 16
          row: thread / 4 + ${packing.word} % 2 * 8
          column: ${packing.word} / 2 * 4 + thread % 4
        - name: 16x256b
          registers: 4
          lanes: 16
          row: thread / 4 + ${packing.word} / 2 % 2 * 8
          column: ${packing.word} / 4 * 8 + thread % 4 * 2 + ${packing.word} % 2
      direction: directions
      packing: packings
      count: counts
    where: count * shape.registers <= 128
    params: ${direction.params}
    matrices:
      fragment:
        element: ${packing.element}
        rows: ${shape.lanes}
        columns: ${32 * count * shape.registers * packing.per_register / shape.lanes}
        row: ${shape.row}
        column: ${packing.column}
    ptx: ${move} ${direction.operands};
    effects: [convergent, memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    contract: ${direction.what} A whole warp calls it with one address, and covers ${shape.lanes} lanes. ${packing.what}

  - name: "tcgen05_${direction}_${shape}_x${count}${_(packing ? direction.pack : '')}${_packing}"
    axes: {shape: [{name: 16x32bx2, registers: 1}], direction: directions, packing: packings, count: counts}
    params: ${direction.params}, imm(0 1 2 4 8 16 32 64 128 256) split
    ptx: ${move} ${direction.operands};
    effects: [convergent, memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    contract: >
      ${direction.what} A whole warp calls it with one address. Thread `t` has lane `t % 16`, and the last 16 threads start `split`
      columns further on. ${packing.what}

  - name: tcgen05_wait_ld
    params: pinned u32[count] fragment, u32 count
    ptx: tcgen05.wait::ld.sync.aligned;
    effects: [convergent, memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    contract: >
      A whole warp waits for all its loads from tensor memory. Every use of the `count` registers of `fragment` stays below the
      wait. Pin any other fragment that they loaded.

  - name: tcgen05_pin
    params: pinned u32[count] fragment, u32 count
    ptx: ""
    effects: [memory]
    targets: blackwell_datacenter
    contract: Emits nothing, but no use of the `count` registers of `fragment` moves above it.

  - name: tcgen05_wait_st
    ptx: tcgen05.wait::st.sync.aligned;
    effects: [convergent, memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    contract: A whole warp waits for all its stores to tensor memory.

  - name: tcgen05_cp_cta_group_${group}_${shape}${_format}
    axes:
      group: [1, 2]
      shape:
        - {name: 128x256b, ptx: 128x256b}
        - {name: 4x256b, ptx: 4x256b}
        - {name: 128x128b, ptx: 128x128b}
        - {name: 64x128b_warpx2_02_13, ptx: "64x128b.warpx2::02_13", what: "Warps 0 and 2 get the same half, as do 1 and 3."}
        - {name: 64x128b_warpx2_01_23, ptx: "64x128b.warpx2::01_23", what: "Warps 0 and 1 get the same half, as do 2 and 3."}
        - {name: 32x128b_warpx4, ptx: 32x128b.warpx4, what: "All four warps get the same rows."}
      format: ["", b6x16_p32, b4x16_p64]
    params: u32 address, u64 descriptor
    ptx: "tcgen05.cp.cta_group::${group}.${shape.ptx}${format ? '.b8x16' : ''}${.format} [$address], $descriptor;"
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: >
      One thread starts a copy of the shared tile at `descriptor` into tensor memory. A commit tracks it. ${shape.what}
      Each thread that wrote the tile with ordinary stores or `cp.async` calls `tenon_fence_proxy_async_shared` first, then a barrier.
      ${format ? 'Each 16 packed elements, with their padding, become 16 bytes.' : ''}

  - name: tcgen05_shift_cta_group_${group}_down
    axes: {group: [1, 2]}
    params: u32 address
    ptx: tcgen05.shift.cta_group::${group}.down [$address];
    effects: [memory]
    targets: sm_100a sm_103a sm_110a
    ptx_version: 8.6
    predicated: true
    contract: >
      One thread starts shifting 32-byte rows of tensor memory down by one lane. The lane of `address` is a multiple of 32. A commit
      tracks it.

  - name: tcgen05_commit_cta_group_${group}${_multicast}
    axes:
      group: [1, 2]
      multicast:
        - ""
        - {name: multicast, qualifier: "multicast::cluster", param: b16 mask, operand: $mask, what: ", in each block whose rank is a bit of `mask`,"}
    params: shared mbarrier${,multicast.param}
    ptx: >
      tcgen05.commit.cta_group::${group}.mbarrier::arrive::one.shared::cluster${.multicast.qualifier}.b64
      [$mbarrier]${,multicast.operand};
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    predicated: true
    contract: >
      Arrives once on `mbarrier`${multicast.what} when the multiplies, copies and
      shifts that this thread has started are complete.

  - name: tcgen05_fence_${when}_thread_sync
    axes:
      when:
        - {name: before, what: earlier tcgen05 operations before a barrier or mbarrier arrival that follows}
        - {name: after, what: later tcgen05 operations after a barrier or mbarrier wait that came before}
    ptx: tcgen05.fence::${when}_thread_sync;
    effects: [memory]
    targets: blackwell_datacenter
    ptx_version: 8.6
    contract: Orders this thread's ${when.what}.

title: Sparse metadata
library: sparse
summary: >
  A sparse multiply stores half of A. Each row is cut into chunks of four units, of which two are kept, and four bits of metadata say
  which: the lower index in bits 0 and 1, and the higher in bits 2 and 3. A unit is 16 bits of f16, bf16 or tf32, and 8 bits of
  any narrower type. So a tf32 element is two units, kept or dropped together, and 4-bit elements are kept in pairs. `bits` is the width
  of an element in its register: 32, 16, 8 or 4.
functions:
  - name: sparse_metadata
    params: u32 kept
    result: u32
    composite: true
    targets: all
    contract: >
      The metadata of eight chunks, from a bit for each of their 32 units that must be kept. A chunk with fewer than two bits set
      also keeps its first other units, which must be zeros, and one with more traps. Set both bits of a tf32 element.

  - name: sparse_compress
    params: u64 dense, u32 metadata, u32 bits
    result: u32
    composite: true
    targets: all
    contract: >
      The stored half of 64 bits of a row. Those are one chunk if `bits` is 16 or 32, and otherwise two. `metadata` starts with theirs.

  - name: sparse_metadata_${axis}
    axes: {axis: [row, chunk]}
    params: u32 thread, u32 i, u32 bits, u32 k
    result: u32
    composite: true
    targets: all
    contract: >
      The ${axis} of A that bits `4 i` to `4 i + 3` of a thread's metadata describe, in a sparse `mma` or wgmma whose name has this
      `k`. Threads that fill their registers this way serve any `selector`.

  - name: tcgen05_sparse_metadata_${axis}
    axes: {axis: [row, chunk]}
    params: u32 lane, u32 i, u32 bits
    result: u32
    composite: true
    targets: blackwell_datacenter
    contract: >
      The ${axis} of a block's 128 rows of A that bits `4 i` to `4 i + 3` of a lane's metadata in tensor memory describe. That is one
      column if `bits` is 16 or 32. Otherwise it is two, and `i` goes up to 15.

  - name: tcgen05_instruction_descriptor_sparse
    params: u32 instruction, u32 selector
    result: u32
    composite: true
    targets: blackwell_datacenter
    contract: >
      Makes a dense instruction descriptor, without `TENON_TCGEN05_K96`, into that of the sparse multiply with twice the K. For the kinds f16
      and tf32, a `selector` of 1 takes the metadata from the column after its address. Any other kind needs 0, and more than 1 traps.

title: Tile loads by TMA
summary: >
  One thread of each block loads a tile through a 2-D tensor map with the layout's element size and swizzle. The map's box is
  one panel wide (the swizzle's span, or else the whole row, of at most 256 elements) and as high as the tile or its slice, but at
  most 256 rows. The call makes `mbarrier` expect the whole tile, so `tenon_tile_arrive` is all that follows. As everywhere in TMA
  the column comes first, and lies at a multiple of 16 bytes. The tile and each box are aligned to 128, and boxes fill the tile
  exactly; otherwise the call traps. Elements outside the tensor arrive as zeros.
library: tiles
functions:
  - name: load_tile
    params: shared tile, u64 layout, tensor_map map, i32 column, i32 row, shared mbarrier
    composite: true
    effects: [memory]
    targets: clusters
    contract: Starts loading the tile whose first element is at `column` of `row`.

  - name: load_tile_${form}
    axes:
      form:
        - {name: multicast, how: Rank 0 loads all of it}
        - {name: partitioned, how: "Each rank loads its slice of `rows / group_size` rows"}
    params: shared tile, u64 layout, tensor_map map, i32 column, i32 row, shared mbarrier, u32 group_size, u32 rank, u32 mask
    composite: true
    effects: [memory]
    targets: clusters
    contract: >
      Starts loading one tile into each of `group_size` blocks, which all call it, each with its `rank` in the group. ${form.how}.
      `mask` has a bit for each one's rank in the cluster. All have initialised their mbarrier, finished its last phase and freed
      their tile before any calls. A group of one makes a plain load.

  - name: multicast_mask_x
    params: u32 blocks_x, u32 y
    result: u32
    composite: true
    targets: clusters
    contract: The blocks with this `y`, in a cluster `blocks_x` wide. They are a group of `blocks_x`, ranked by x.

  - name: multicast_mask_y
    params: u32 blocks_x, u32 blocks_y, u32 x
    result: u32
    composite: true
    targets: clusters
    contract: The blocks with this `x`, in a cluster of `blocks_x` by `blocks_y`. They are a group of `blocks_y`, ranked by y.

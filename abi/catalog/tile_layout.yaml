title: Tile layouts
summary: >
  A layout describes a tile in shared memory. With no swizzle the tile is row-major and aligned to 16. With a swizzle it
  is aligned to 128 and is a row of panels, each holding one span of every row, exactly as TMA writes boxes and wgmma
  reads them. Everything here folds when its arguments are constants, and traps on a value outside its limits.
library: tiles
functions:
  - name: tile_layout
    params: u32 rows, u32 columns, u32 element_bytes, u32 swizzle_bytes
    result: u64
    composite: true
    effects: [memory]
    targets: all
    contract: >
      The layout of 1 to 65535 rows of `columns` elements of 1 to 8 bytes. A row is a multiple of 16 bytes, below 65536.
      `swizzle_bytes` is 0, 32, 64 or 128.

  - name: tile_layout_aligned
    params: u64 layout
    result: u64
    composite: true
    targets: all
    contract: >
      The same layout, with the promise that the pitch and the address of the tile's first column are multiples of 16 bytes.
      A copy then has only its aligned route, in fewer registers, and traps if the promise is broken.

  - name: tile_bytes
    params: u64 layout
    result: u32
    composite: true
    targets: all
    contract: The shared memory that the tile takes. A last panel that is partly used counts in full.

  - name: tile_address
    params: shared tile, u64 layout, u32 row, u32 column
    result: shared
    composite: true
    targets: all
    contract: Where an element's first byte lies. The bytes up to the next multiple of 16 follow it.

  - name: thread_layout
    params: u32 rows, u32 columns
    result: u32
    composite: true
    effects: [memory]
    targets: all
    contract: >
      A value for a copy's `threads` that arranges at most 1024 threads row-major: thread `t` takes rows `t / columns + a * rows`
      and vectors `t % columns + b * columns`. The arrangement need not divide the tile. A plain count lets the copy choose.

title: Matrix loads and stores
summary: >
  A whole warp moves 8x8 matrices of 16-bit elements between shared memory and registers. Lane `8i + r` gives the address
  of row `r` of matrix `i`: 16 bytes, aligned to 16. Register `i` of lane `l` holds row `l / 4`, columns `2 (l % 4)` and
  the next, of matrix `i`; with `trans`, of its transpose.
define:
  # The matrices are stacked, so that lane `r` gives the address of row `r`.
  stacked_matrices:
    fragment:
      element: b16
      rows: ${8 * count}
      columns: 8
      row: "i / 2 * 8 + ${trans ? 'thread % 4 * 2 + i % 2' : 'thread / 4'}"
      column: "${trans ? 'thread / 4' : 'thread % 4 * 2 + i % 2'}"
  packed_types:
    - {name: b6x16_p32, what: "A row in memory is 16 packed 6-bit elements and 4 bytes of padding, and each element becomes a byte."}
    - {name: b4x16_p64, what: "A row in memory is 16 packed 4-bit elements and 8 bytes of padding, and each element becomes the low half of a byte. `mma` reads bits 2 to 5, so shift each register left by 2 first."}
    - b8
functions:
  - name: ldmatrix_m8n8_x${count}${_trans}_b16
    axes: {count: [1, 2, 4], trans: ["", trans]}
    params: out u32[${count}] fragment, shared row
    matrices: stacked_matrices
    ptx: ldmatrix.sync.aligned.m8n8.x${count}${.trans}.shared.b16 {$fragment}, [$row];
    effects: [convergent, memory]
    targets: all
    contract: Loads ${count} of these matrices. Every lane's address is valid, used or not.

  - name: stmatrix_m8n8_x${count}${_trans}_b16
    axes: {count: [1, 2, 4], trans: ["", trans]}
    params: shared row, in u32[${count}] fragment
    matrices: stacked_matrices
    ptx: stmatrix.sync.aligned.m8n8.x${count}${.trans}.shared.b16 [$row], {$fragment};
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 7.8
    contract: Stores ${count} of these matrices.

  - name: movmatrix_m8n8_trans_b16
    params: u32 pair
    result: u32
    ptx: movmatrix.sync.aligned.m8n8.trans.b16 $result, $pair;
    effects: [convergent]
    targets: all
    ptx_version: 7.8
    contract: Transposes one matrix that the warp holds in registers.

  - name: ldmatrix_m${rows}n16_x${count}${_trans}_${type}
    axes: {rows: [8, 16], count: [1, 2, 4], trans: ["", trans], type: packed_types}
    where: "rows == 8 ? !trans && type != 'b8' : trans && count < 4"
    params: out u32[${count * rows / 8}] fragment, shared row
    matrices:
      fragment:
        element: b8
        rows: ${rows * count}
        columns: 16
        row: "${trans ? 'i / 8 * 16 + thread % 4 * 4 + i % 4' : 'i / 4 * 8 + thread / 4'}"
        column: "${trans ? 'i / 4 % 2 * 8 + thread / 4' : 'thread % 4 * 4 + i % 4'}"
    ptx: "ldmatrix.sync.aligned.m${rows}n16.x${count}${.trans}.shared${type == 'b8' ? '' : '.b8x16'}.${type} {$fragment}, [$row];"
    effects: [convergent, memory]
    targets: blackwell_specific
    ptx_version: 8.6
    contract: >
      Loads ${count} matrices of ${rows} x 16 bytes${trans ? ', transposed' : ''}. Lane `${rows} i + r` gives the address of row `r` of
      matrix `i`, and each register gets four neighbouring columns. ${type.what}

  - name: stmatrix_m16n8_x${count}_trans_b8
    axes: {count: [1, 2, 4]}
    params: shared row, in u32[${count}] fragment
    matrices:
      fragment:
        element: b8
        rows: ${8 * count}
        columns: 16
        row: i / 4 * 8 + thread % 4 * 2 + i % 2
        column: i / 2 % 2 * 8 + thread / 4
    ptx: stmatrix.sync.aligned.m16n8.x${count}.trans.shared.b8 [$row], {$fragment};
    effects: [convergent, memory]
    targets: blackwell_specific
    ptx_version: 8.6
    contract: >
      Stores ${count} matrices of 16 x 8 bytes, one register each in the order of an accumulator, as eight rows of 16 bytes. Lane
      `8 i + r` gives the address of row `r` of matrix `i`.

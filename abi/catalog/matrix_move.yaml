title: Matrix loads and stores
summary: >
  A whole warp moves 8x8 matrices of 16-bit elements between shared memory and registers. Lane `8i + r` gives the address
  of row `r` of matrix `i`: 16 bytes, aligned to 16. Register `i` of lane `l` holds row `l / 4`, columns `2 (l % 4)` and
  the next, of matrix `i`; with `trans`, of its transpose.
define:
  - &forms {count: [1, 2, 4], trans: ["", trans]}
functions:
  - name: ldmatrix_m8n8_x${count}${_trans}_b16
    axes: *forms
    params: out u32[${count}] fragment, shared row
    ptx: ldmatrix.sync.aligned.m8n8.x${count}${.trans}.shared.b16 {$fragment}, [$row];
    effects: [convergent, memory]
    targets: all
    model: Ldmatrix(fragment, row, ${count}, ${trans != ''})
    contract: Loads ${count} of these matrices. Every lane's address is valid, used or not.

  - name: stmatrix_m8n8_x${count}${_trans}_b16
    axes: *forms
    params: shared row, in u32[${count}] fragment
    ptx: stmatrix.sync.aligned.m8n8.x${count}${.trans}.shared.b16 [$row], {$fragment};
    effects: [convergent, memory]
    targets: clusters
    ptx_version: 7.8
    model: Stmatrix(row, fragment, ${count}, ${trans != ''})
    contract: Stores ${count} of these matrices.

  - name: movmatrix_m8n8_trans_b16
    params: u32 pair
    result: u32
    ptx: movmatrix.sync.aligned.m8n8.trans.b16 $result, $pair;
    effects: [convergent]
    targets: all
    ptx_version: 7.8
    model: Movmatrix(pair)
    contract: Transposes one matrix that the warp holds in registers.

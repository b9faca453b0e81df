title: Cache control
summary: >
  Global loads and stores with a cache qualifier, and the L2 policies that every `cache_hint` form takes. A qualifier changes
  speed and never a value. `nc` reads through the read-only cache, so nothing may write that memory while the kernel runs.
  An address is aligned to the size of its access. The `hinted` forms take any combination of qualifiers, as constants.
library: memory
define:
  - &scalar
    - {name: u8, c: uint8_t, register: u32}
    - {name: u16, c: uint16_t, register: u32}
    - {name: u32, c: uint32_t, register: u32}
    - {name: u64, c: uint64_t, register: u64}
  - &vector [{name: 4}, {name: 8, targets: blackwell, ptx_version: 8.8}]
  - &path [{name: "", form: 1}, {name: nc, form: 2}]
  # `forms` has 1 for loads, 2 for nc loads, 4 for stores and 8 for cp.async.
  - &qualifier
    - {name: ca, forms: 1, ptx: .ca, what: It caches in L1 and L2.}
    - {name: cg, forms: 7, ptx: .cg, what: It caches in L2 alone.}
    - {name: cs, forms: 7, ptx: .cs, what: "It streams: the data is likely used once."}
    - {name: lu, forms: 1, ptx: .lu, what: This is the data's last use.}
    - {name: cv, forms: 1, ptx: .cv, what: It fetches system memory again.}
    - {name: wt, forms: 4, ptx: .wt, what: It writes through L2 to system memory.}
    - {name: l1_evict_first, forms: 7, ptx: ".L1::evict_first", what: L1 evicts the line first.}
    - {name: l1_evict_last, forms: 7, ptx: ".L1::evict_last", what: L1 evicts the line last.}
    - {name: l1_no_allocate, forms: 7, ptx: ".L1::no_allocate", what: L1 does not keep the line.}
    - {name: l2_64b, forms: 8, ptx: ".L2::64B", what: L2 fetches 64 bytes around it.}
    - {name: l2_128b, forms: 11, ptx: ".L2::128B", what: L2 fetches 128 bytes around it.}
    - {name: l2_256b, forms: 11, ptx: ".L2::256B", what: L2 fetches 256 bytes around it.}
    - {name: cache_hint, forms: 7, ptx: ".L2::cache_hint", what: "`policy` is an L2 cache policy."}
    - {name: hinted, forms: 7, ptx: "${extra.l1}${extra.l2}", what: "${extra.what}"}
    - {name: hinted_cache_hint, forms: 7, ptx: "${extra.l1}.L2::cache_hint${extra.l2}", what: "${extra.what} `policy` is an L2 cache policy."}
  - &priority
    - {name: evict_first, what: are evicted first}
    - {name: evict_normal, what: are evicted in the usual order}
    - {name: evict_last, what: are evicted last}
    - {name: evict_unchanged, what: keep their place in the eviction order}
  - &others [{name: "", what: keep their place}, {name: evict_first, what: are evicted first}]
constants:
  - {name: L1_DEFAULT, value: 0, meaning: No L1 qualifier.}
  - {name: L1_EVICT_NORMAL, value: 1, meaning: L1 evicts the line in its usual order.}
  - {name: L1_EVICT_UNCHANGED, value: 2, meaning: The line keeps its place in L1's order.}
  - {name: L1_EVICT_FIRST, value: 3, meaning: L1 evicts the line first.}
  - {name: L1_EVICT_LAST, value: 4, meaning: L1 evicts the line last.}
  - {name: L1_NO_ALLOCATE, value: 5, meaning: L1 does not keep the line.}
templates:
  access:
    axes:
      path: [{name: "", form: 4}]
      qualifier: *qualifier
      extra:
        - name: ""
          hinted: "${qualifier == 'hinted' || qualifier == 'hinted_cache_hint'}"
          policy: "${qualifier == 'cache_hint' || qualifier == 'hinted_cache_hint'}"
          params: >
            ${extra.hinted ? ', imm(0..5) l1' : ''}${extra.hinted && path.form < 4 ? ', imm(0 64 128 256) l2_bytes' : ''}${extra.policy ? ', u64 policy' : ''}
          operands: "${extra.policy ? ', $policy' : ''}"
          l1: >
            ${l1 == 1 ? '.L1::evict_normal' : l1 == 2 ? '.L1::evict_unchanged' : l1 == 3 ? '.L1::evict_first' :
            l1 == 4 ? '.L1::evict_last' : l1 == 5 ? '.L1::no_allocate' : ''}
          l2: "${path.form == 4 || l2_bytes == 0 ? '' : l2_bytes == 64 ? '.L2::64B' : l2_bytes == 128 ? '.L2::128B' : '.L2::256B'}"
          what: "`l1` is a `TENON_L1_` constant${path.form < 4 ? ', and `l2_bytes`, unless it is 0, is how much L2 fetches' : ''}."
    where: qualifier.forms & path.form
    effects: [memory]
    targets: all
    ptx_version: 7.4
functions:
  - like: cache.access
    name: ld_global${_path}_${qualifier}_${type}
    axes: {path: *path, type: *scalar}
    params: const_global address${extra.params}
    result: ${type.register}
    ptx: ld.global${.path}${qualifier.ptx}.${type} $result, [$address]${extra.operands};
    contract: Loads one value and extends it with zeros. ${qualifier.what}

  - like: cache.access
    name: ld_global${_path}_${qualifier}_v${count}_u32
    axes: {path: *path, count: *vector}
    params: out u32[${count}] values, const_global address${extra.params}
    ptx: ld.global${.path}${qualifier.ptx}.v${count}.u32 {$values}, [$address]${extra.operands};
    contract: Loads ${count} values in one access. ${qualifier.what}

  - like: cache.access
    name: st_global_${qualifier}_${type}
    axes: {type: *scalar}
    params: global address, ${type.register} value${extra.params}
    ptx: st.global${qualifier.ptx}.${type} [$address], $value${extra.operands};
    contract: Stores `value` as a ${type}. ${qualifier.what}

  - like: cache.access
    name: st_global_${qualifier}_v${count}_u32
    axes: {count: *vector}
    params: global address, in u32[${count}] values${extra.params}
    ptx: st.global${qualifier.ptx}.v${count}.u32 [$address], {$values}${extra.operands};
    contract: Stores ${count} values in one access. ${qualifier.what}

  - like: cache.access
    name: cp_async_cg_16_zfill_${qualifier}
    axes: {path: [{name: "", form: 8}]}
    params: shared destination, const_global source, u32 source_bytes
    ptx: cp.async.cg.shared.global${qualifier.ptx} [$destination], [$source], 16, $source_bytes;
    predicated: true
    contract: As `tenon_cp_async_cg_16_zfill`. ${qualifier.what}

  # When part of the address is the same in every lane, ptxas 13.0 encodes this copy as an illegal instruction. It cannot tell
  # that two lane masks have no bit in common, so their intersection hides that part.
  - name: cp_async_cg_16_zfill_cache_hint
    params: shared destination, const_global source, u32 source_bytes, u64 policy
    ptx: |
      .reg .b32 own, above, address;
      mov.u32 own, %lanemask_eq;
      mov.u32 above, %lanemask_gt;
      lop3.b32 address, own, above, $destination, 0xea;
      cp.async.cg.shared.global.L2::cache_hint [address], [$source], 16, $source_bytes, $policy;
    effects: [memory]
    targets: all
    ptx_version: 7.4
    predicated: true
    contract: As `tenon_cp_async_cg_16_zfill`, under the L2 cache policy `policy`.

  - name: createpolicy_fractional_${priority}${_others}
    axes: {priority: *priority, others: *others}
    where: priority != others
    params: f32 fraction
    result: u64
    ptx: "createpolicy.fractional.L2::${priority}${others == '' ? '' : '.L2::evict_first'}.b64 $result, $fraction;"
    targets: all
    ptx_version: 7.4
    contract: An L2 policy under which this fraction of lines, above 0 and at most 1, ${priority.what}. The others ${others.what}.

  - name: createpolicy_range_${priority}${_others}
    axes: {priority: *priority, others: *others}
    where: priority != others
    params: const_global address, u32 bytes, u32 total_bytes
    result: u64
    ptx: "createpolicy.range.global.L2::${priority}${others == '' ? '' : '.L2::evict_first'}.b64 $result, [$address], $bytes, $total_bytes;"
    targets: all
    ptx_version: 7.4
    contract: >
      An L2 policy under which the lines of the first `bytes` at `address` ${priority.what}. The others, up to `total_bytes`,
      ${others.what}.

  - name: prefetch_global_${level}
    axes:
      level:
        - {name: l1, ptx: L1, what: L1}
        - {name: l2, ptx: L2, what: L2}
        - {name: l2_evict_normal, ptx: "L2::evict_normal", ptx_version: 7.4, what: "L2, to be evicted in the usual order"}
        - {name: l2_evict_last, ptx: "L2::evict_last", ptx_version: 7.4, what: "L2, to be evicted last"}
    params: const_global address
    ptx: prefetch.global.${level.ptx} [$address];
    effects: [volatile]
    targets: all
    contract: Starts fetching the line that holds `address` into ${level.what}.

  - name: applypriority_l2_evict_normal
    params: const_global address
    ptx: applypriority.global.L2::evict_normal [$address], 128;
    effects: [volatile]
    targets: all
    ptx_version: 7.4
    contract: Returns 128 bytes, aligned to 128, to L2's usual eviction order.

  - name: discard_l2
    params: global address
    ptx: discard.global.L2 [$address], 128;
    effects: [memory]
    targets: all
    ptx_version: 7.4
    contract: Lets L2 drop 128 bytes, aligned to 128, without writing them back. They are indeterminate until they are written again.

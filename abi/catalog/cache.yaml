title: Cache control
summary: >
  Global loads and stores with a cache qualifier, and the L2 policies that every `cache_hint` form takes. A qualifier changes
  speed and never a value. `nc` reads through the read-only cache, so nothing may write that memory while the kernel runs.
  An address is aligned to the size of its access. The `hinted` forms take any combination of qualifiers, as constants.
library: memory
define:
  counts: [4, {name: 8, targets: blackwell, ptx_version: 8.8}]
  paths: [{name: "", access: load}, {name: nc, access: nc_load}]
  # A `hinted` form chooses its qualifiers by its last parameters, and one with `policy` takes a cache policy after those.
  qualifiers:
    - {name: ca, accesses: load, ptx: ca, what: It caches in L1 and L2.}
    - {name: cg, accesses: load nc_load store, ptx: cg, what: It caches in L2 alone.}
    - {name: cs, accesses: load nc_load store, ptx: cs, what: "It streams: the data is likely used once."}
    - {name: lu, accesses: load, ptx: lu, what: This is the data's last use.}
    - {name: cv, accesses: load, ptx: cv, what: It fetches system memory again.}
    - {name: wt, accesses: store, ptx: wt, what: It writes through L2 to system memory.}
    - {name: l1_evict_first, accesses: load nc_load store, ptx: "L1::evict_first", what: L1 evicts the line first.}
    - {name: l1_evict_last, accesses: load nc_load store, ptx: "L1::evict_last", what: L1 evicts the line last.}
    - {name: l1_no_allocate, accesses: load nc_load store, ptx: "L1::no_allocate", what: L1 does not keep the line.}
    - {name: l2_64b, accesses: cp_async, ptx: "L2::64B", what: L2 fetches 64 bytes around it.}
    - {name: l2_128b, accesses: load nc_load cp_async, ptx: "L2::128B", what: L2 fetches 128 bytes around it.}
    - {name: l2_256b, accesses: load nc_load cp_async, ptx: "L2::256B", what: L2 fetches 256 bytes around it.}
    - {name: cache_hint, accesses: load nc_load store, policy: true, ptx: "L2::cache_hint", what: "`policy` is an L2 cache policy."}
    - {name: hinted, accesses: load nc_load store, hinted: true}
    - name: hinted_cache_hint
      accesses: load nc_load store
      hinted: true
      policy: true
      ptx: L2::cache_hint
      what: "`policy` is an L2 cache policy."
  l1_hints:
    - L1_DEFAULT
    - {name: L1_EVICT_NORMAL, ptx: "L1::evict_normal"}
    - {name: L1_EVICT_UNCHANGED, ptx: "L1::evict_unchanged"}
    - {name: L1_EVICT_FIRST, ptx: "L1::evict_first"}
    - {name: L1_EVICT_LAST, ptx: "L1::evict_last"}
    - {name: L1_NO_ALLOCATE, ptx: "L1::no_allocate"}
  l2_sizes: [0, {name: 64, ptx: "L2::64B"}, {name: 128, ptx: "L2::128B"}, {name: 256, ptx: "L2::256B"}]
  l1_param: "${qualifier.hinted ? 'imm(l1_hints) l1' : ''}"
  l2_param: "${qualifier.hinted ? 'imm(l2_sizes) l2_bytes' : ''}"
  policy_param: "${qualifier.policy ? 'u64 policy' : ''}"
  l1_qualifier: "${qualifier.hinted ? l1.ptx : ''}"
  l2_qualifier: "${qualifier.hinted ? l2_bytes.ptx : ''}"
  policy_operand: "${qualifier.policy ? '$policy' : ''}"
  load_hints: "`l1` is a `TENON_L1_` constant, and `l2_bytes`, unless it is 0, is how much L2 fetches."
  store_hints: "`l1` is a `TENON_L1_` constant."
  priorities:
    - {name: evict_first, what: are evicted first}
    - {name: evict_normal, what: are evicted in the usual order}
    - {name: evict_last, what: are evicted last}
    - {name: evict_unchanged, what: keep their place in the eviction order}
  other_priorities: [{name: "", what: keep their place}, {name: evict_first, ptx: "L2::evict_first", what: are evicted first}]
constants:
  - {name: L1_DEFAULT, value: 0, meaning: No L1 qualifier.}
  - {name: L1_EVICT_NORMAL, value: 1, meaning: L1 evicts the line in its usual order.}
  - {name: L1_EVICT_UNCHANGED, value: 2, meaning: The line keeps its place in L1's order.}
  - {name: L1_EVICT_FIRST, value: 3, meaning: L1 evicts the line first.}
  - {name: L1_EVICT_LAST, value: 4, meaning: L1 evicts the line last.}
  - {name: L1_NO_ALLOCATE, value: 5, meaning: L1 does not keep the line.}
functions:
  - name: ld_global${_path}_${qualifier}_${type}
    axes: {path: paths, type: global_memory::scalars, qualifier: qualifiers}
    where: path.access in qualifier.accesses
    params: const_global address${,l1_param}${,l2_param}${,policy_param}
    result: ${type.register}
    ptx: ld.global${.path}${.l1_qualifier}${.qualifier.ptx}${.l2_qualifier}.${type} $result, [$address]${,policy_operand};
    effects: [memory]
    targets: all
    ptx_version: 7.4
    contract: "Loads one value and extends it with zeros. ${qualifier.hinted ? load_hints : ''} ${qualifier.what}"

  - name: ld_global${_path}_${qualifier}_v${count}_u32
    axes: {path: paths, count: counts, qualifier: qualifiers}
    where: path.access in qualifier.accesses
    params: out u32[${count}] values, const_global address${,l1_param}${,l2_param}${,policy_param}
    ptx: ld.global${.path}${.l1_qualifier}${.qualifier.ptx}${.l2_qualifier}.v${count}.u32 {$values}, [$address]${,policy_operand};
    effects: [memory]
    targets: all
    ptx_version: 7.4
    contract: "Loads ${count} values in one access. ${qualifier.hinted ? load_hints : ''} ${qualifier.what}"

  - name: st_global_${qualifier}_${type}
    axes: {type: global_memory::scalars, qualifier: qualifiers}
    where: "'store' in qualifier.accesses"
    params: global address, ${type.register} value${,l1_param}${,policy_param}
    ptx: st.global${.l1_qualifier}${.qualifier.ptx}.${type} [$address], $value${,policy_operand};
    effects: [memory]
    targets: all
    ptx_version: 7.4
    contract: "Stores `value` as a ${type}. ${qualifier.hinted ? store_hints : ''} ${qualifier.what}"

  - name: st_global_${qualifier}_v${count}_u32
    axes: {count: counts, qualifier: qualifiers}
    where: "'store' in qualifier.accesses"
    params: global address, in u32[${count}] values${,l1_param}${,policy_param}
    ptx: st.global${.l1_qualifier}${.qualifier.ptx}.v${count}.u32 [$address], {$values}${,policy_operand};
    effects: [memory]
    targets: all
    ptx_version: 7.4
    contract: "Stores ${count} values in one access. ${qualifier.hinted ? store_hints : ''} ${qualifier.what}"

  - name: cp_async_cg_16_zfill_${qualifier}
    axes: {qualifier: qualifiers}
    where: "'cp_async' in qualifier.accesses"
    params: shared destination, const_global source, u32 source_bytes
    ptx: cp.async.cg.shared.global.${qualifier.ptx} [$destination], [$source], 16, $source_bytes;
    effects: [memory]
    targets: all
    ptx_version: 7.4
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
    axes: {priority: priorities, others: other_priorities}
    where: priority != others
    params: f32 fraction
    result: u64
    ptx: createpolicy.fractional.L2::${priority}${.others.ptx}.b64 $result, $fraction;
    targets: all
    ptx_version: 7.4
    contract: An L2 policy under which this fraction of lines, above 0 and at most 1, ${priority.what}. The others ${others.what}.

  - name: createpolicy_range_${priority}${_others}
    axes: {priority: priorities, others: other_priorities}
    where: priority != others
    params: const_global address, u32 bytes, u32 total_bytes
    result: u64
    ptx: createpolicy.range.global.L2::${priority}${.others.ptx}.b64 $result, [$address], $bytes, $total_bytes;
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

title: Cache control
summary: >
  Global loads and stores with a cache qualifier, and the L2 policies that every `cache_hint` form takes. A qualifier changes
  speed and never a value. `nc` reads through the read-only cache, so nothing may write that memory while the kernel runs.
  An address is aligned to the size of its access.
library: memory
define:
  - &scalar
    - {name: u8, c: uint8_t, register: u32}
    - {name: u16, c: uint16_t, register: u32}
    - {name: u32, c: uint32_t, register: u32}
    - {name: u64, c: uint64_t, register: u64}
  - &vector [{name: 4}, {name: 8, targets: blackwell, ptx_version: 8.8}]
  # `forms` has 1 for loads, 2 for nc loads and 4 for stores.
  - &qualifier
    - {name: ca, forms: 1, ptx: .ca, what: It caches in L1 and L2}
    - {name: cg, forms: 7, ptx: .cg, what: It caches in L2 alone}
    - {name: cs, forms: 7, ptx: .cs, what: "It streams: the data is likely used once"}
    - {name: lu, forms: 1, ptx: .lu, what: This is the data's last use}
    - {name: cv, forms: 1, ptx: .cv, what: It fetches system memory again}
    - {name: wt, forms: 4, ptx: .wt, what: It writes through L2 to system memory}
    - {name: l1_evict_normal, forms: 7, ptx: ".L1::evict_normal", what: L1 evicts the line in its usual order}
    - {name: l1_evict_unchanged, forms: 7, ptx: ".L1::evict_unchanged", what: The line keeps its place in L1's order}
    - {name: l1_evict_first, forms: 7, ptx: ".L1::evict_first", what: L1 evicts the line first}
    - {name: l1_evict_last, forms: 7, ptx: ".L1::evict_last", what: L1 evicts the line last}
    - {name: l1_no_allocate, forms: 7, ptx: ".L1::no_allocate", what: L1 does not keep the line}
    - {name: l2_64b, forms: 3, ptx: ".L2::64B", what: L2 fetches 64 bytes around it}
    - {name: l2_128b, forms: 3, ptx: ".L2::128B", what: L2 fetches 128 bytes around it}
    - {name: l2_256b, forms: 3, ptx: ".L2::256B", what: L2 fetches 256 bytes around it}
    - {name: l1_no_allocate_l2_256b, forms: 2, ptx: ".L1::no_allocate.L2::256B", what: "L1 does not keep the line, and L2 fetches 256 bytes"}
    - {name: cache_hint, forms: 7, ptx: ".L2::cache_hint", what: "`policy` is an L2 cache policy"}
    - {name: l1_no_allocate_cache_hint, forms: 7, ptx: ".L1::no_allocate.L2::cache_hint", what: "L1 does not keep the line, and `policy` is an L2 cache policy"}
  - &load
    - {name: "", form: 1, policy: &policy "${qualifier == 'cache_hint' || qualifier == 'l1_no_allocate_cache_hint'}"}
    - {name: nc, form: 2, policy: *policy}
  - &store [{name: "", policy: *policy}]
  - &priority
    - {name: evict_first, what: are evicted first}
    - {name: evict_normal, what: are evicted in the usual order}
    - {name: evict_last, what: are evicted last}
    - {name: evict_unchanged, what: keep their place in the eviction order}
  - &others [{name: "", what: keep their place}, {name: evict_first, what: are evicted first}]
functions:
  - name: ld_global${_path}_${qualifier}_${type}
    axes: {path: *load, qualifier: *qualifier, type: *scalar}
    where: qualifier.forms & path.form
    params: "const_global address${path.policy ? ', u64 policy' : ''}"
    result: ${type.register}
    ptx: "ld.global${.path}${qualifier.ptx}.${type} $result, [$address]${path.policy ? ', $policy' : ''};"
    effects: [memory]
    targets: all
    ptx_version: 7.4
    model: Load<${type.c}>(address)
    contract: Loads one value and extends it with zeros. ${qualifier.what}.

  - name: ld_global${_path}_${qualifier}_v${count}_u32
    axes: {path: *load, qualifier: *qualifier, count: *vector}
    where: qualifier.forms & path.form
    params: "out u32[${count}] values, const_global address${path.policy ? ', u64 policy' : ''}"
    ptx: "ld.global${.path}${qualifier.ptx}.v${count}.u32 {$values}, [$address]${path.policy ? ', $policy' : ''};"
    effects: [memory]
    targets: all
    ptx_version: 7.4
    model: LoadVector(values, ${count}, address)
    contract: Loads ${count} values in one access. ${qualifier.what}.

  - name: st_global_${qualifier}_${type}
    axes: {path: *store, qualifier: *qualifier, type: *scalar}
    where: qualifier.forms & 4
    params: "global address, ${type.register} value${path.policy ? ', u64 policy' : ''}"
    ptx: "st.global${qualifier.ptx}.${type} [$address], $value${path.policy ? ', $policy' : ''};"
    effects: [memory]
    targets: all
    ptx_version: 7.4
    model: Store<${type.c}>(address, value)
    contract: Stores `value` as a ${type}. ${qualifier.what}.

  - name: st_global_${qualifier}_v${count}_u32
    axes: {path: *store, qualifier: *qualifier, count: *vector}
    where: qualifier.forms & 4
    params: "global address, in u32[${count}] values${path.policy ? ', u64 policy' : ''}"
    ptx: "st.global${qualifier.ptx}.v${count}.u32 [$address], {$values}${path.policy ? ', $policy' : ''};"
    effects: [memory]
    targets: all
    ptx_version: 7.4
    model: StoreVector(address, values, ${count})
    contract: Stores ${count} values in one access. ${qualifier.what}.

  - name: cp_async_cg_16_zfill_${qualifier}
    axes: {path: *store, qualifier: *qualifier}
    where: qualifier == 'cache_hint' || qualifier.forms == 3
    params: "shared destination, const_global source, u32 source_bytes${path.policy ? ', u64 policy' : ''}"
    ptx: "cp.async.cg.shared.global${qualifier.ptx} [$destination], [$source], 16, $source_bytes${path.policy ? ', $policy' : ''};"
    effects: [memory]
    targets: all
    ptx_version: 7.4
    predicated: true
    model: CpAsync(destination, source, 16, source_bytes)
    contract: As `tenon_cp_async_cg_16_zfill`. ${qualifier.what}.

  - name: createpolicy_fractional_${priority}${_others}
    axes: {priority: *priority, others: *others}
    where: priority != others
    params: f32 fraction
    result: u64
    ptx: "createpolicy.fractional.L2::${priority}${others == '' ? '' : '.L2::evict_first'}.b64 $result, $fraction;"
    targets: all
    ptx_version: 7.4
    model: FractionalPolicy(fraction)
    contract: An L2 policy under which this fraction of lines, above 0 and at most 1, ${priority.what}. The others ${others.what}.

  - name: createpolicy_range_${priority}${_others}
    axes: {priority: *priority, others: *others}
    where: priority != others
    params: const_global address, u32 bytes, u32 total_bytes
    result: u64
    ptx: "createpolicy.range.global.L2::${priority}${others == '' ? '' : '.L2::evict_first'}.b64 $result, [$address], $bytes, $total_bytes;"
    targets: all
    ptx_version: 7.4
    model: RangePolicy(bytes, total_bytes)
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
    model: Global(address, 0, 1)
    contract: Starts fetching the line that holds `address` into ${level.what}.

  - name: applypriority_l2_evict_normal
    params: const_global address
    ptx: applypriority.global.L2::evict_normal [$address], 128;
    effects: [volatile]
    targets: all
    ptx_version: 7.4
    model: Global(address, 128, 128)
    contract: Returns 128 bytes, aligned to 128, to L2's usual eviction order.

  - name: discard_l2
    params: global address
    ptx: discard.global.L2 [$address], 128;
    effects: [memory]
    targets: all
    ptx_version: 7.4
    model: DiscardLine(address)
    contract: Lets L2 drop 128 bytes, aligned to 128, without writing them back. They are indeterminate until they are written again.

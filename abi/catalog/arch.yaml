title: Architecture basics
summary: >
  Composable Kernel's `arch.hpp`, with its NVIDIA meaning. As upstream, ids and sizes use only the x axis.
constants:
  - {name: ADDRESS_SPACE_GENERIC, value: 0, meaning: "Any memory. These six are Composable Kernel's numbers, not LLVM's."}
  - {name: ADDRESS_SPACE_GLOBAL, value: 1, meaning: Global memory.}
  - {name: ADDRESS_SPACE_LDS, value: 2, meaning: Shared memory.}
  - {name: ADDRESS_SPACE_SGPR, value: 3, meaning: Registers whose value the whole warp shares.}
  - {name: ADDRESS_SPACE_CONSTANT, value: 4, meaning: Constant memory.}
  - {name: ADDRESS_SPACE_VGPR, value: 5, meaning: A thread's own registers.}
functions:
  - name: get_${value}
    axes:
      value:
        - {name: warp_size, meaning: "The threads in a warp, which is 32"}
        - {name: grid_size, meaning: The grid's size in blocks}
        - {name: block_size, meaning: The block's size in threads}
        - {name: thread_local_1d_id, meaning: This thread's index in its block}
        - {name: thread_id, meaning: This thread's index in its block}
        - {name: thread_global_1d_id, meaning: "This thread's index in the grid, which wraps at 2^31"}
        - {name: block_1d_id, meaning: This block's index in the grid}
        - {name: block_id, meaning: This block's index in the grid}
        - {name: lane_id, meaning: This thread's index in its warp}
        - {name: warp_id, meaning: "This thread's index in its block, divided by 32"}
    result: i32
    composite: true
    targets: all
    contract: ${value.meaning}.

  - name: get_smem_capacity
    result: i32
    constant: shared_bytes
    targets: all
    contract: The most shared memory that one block can have on the target. Beyond 49152 bytes it must be dynamic.

  - name: block_sync_lds
    composite: true
    effects: [convergent, memory]
    targets: all
    contract: The block barrier. Asynchronous copies may stay in flight.

  - name: block_sync_load_raw
    params: i32 count
    composite: true
    effects: [convergent, memory]
    targets: all
    contract: >
      Waits until at most `count` of this thread's committed `cp.async` groups are in flight, then at the block barrier.
      Zero or less also waits for copies that are not committed. It does not wait for TMA.

  - name: block_sync_lds_direct_load
    composite: true
    effects: [convergent, memory]
    targets: all
    contract: Waits for all of this thread's `cp.async` copies, then at the block barrier. It does not wait for TMA.

  - name: s_nop
    params: i32 count
    composite: true
    targets: all
    contract: Emits nothing. Upstream pads hazards between instructions with it, which ptxas does by itself.

  - name: cast_pointer_to_constant_address_space
    params: const_ptr pointer
    result: u64
    ptx: cvta.to.const.u64 $result, $pointer;
    targets: all
    contract: >
      The address in the constant bank of a generic pointer to a constant variable. Unlike on AMD, a pointer to global memory
      is invalid here: read that with `tenon_ld_global_nc_*`.

  - name: cast_pointer_to_generic_address_space
    params: u64 address
    result: const_ptr
    ptx: cvta.const.u64 $result, $address;
    targets: all
    contract: The generic pointer for an address in the constant bank.

  - name: ld_const_${type}
    axes: {type: peer_memory::scalars}
    params: u64 address
    result: ${type.register}
    ptx: ld.const.${type} $result, [$address];
    targets: all
    contract: Loads one value from the constant bank; a narrow one is extended with zeros. The address is aligned to ${type.bytes}.

  - name: ld_global_nc_${type}
    axes: {type: peer_memory::scalars}
    params: const_global address
    result: ${type.register}
    ptx: ld.global.nc.${type} $result, [$address];
    effects: [volatile]
    targets: all
    contract: >
      Loads one value that nothing writes while the kernel runs; a narrow one is extended with zeros. The address is aligned
      to ${type.bytes}.

  - name: ld_global_nc_v${count}_${type}
    axes: {count: [2, 4], type: peer_memory::scalars}
    where: type.bytes >= 4 && count * type.bytes <= 16
    params: out ${type}[${count}] values, const_global address
    ptx: ld.global.nc.v${count}.${type} {$values}, [$address];
    effects: [volatile]
    targets: all
    contract: Loads ${count} values that nothing writes while the kernel runs. The address is aligned to ${count * type.bytes}.

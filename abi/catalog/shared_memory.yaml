title: Shared memory
summary: >
  A shared address is 32 bits on every target, whatever pointer width the caller's compiler uses.
  A language with no shared-memory syntax gets the dynamic base, loads and stores here.
define:
  scalars:
    - {name: u32, bytes: 4}
    - {name: u64, bytes: 8}
    - {name: f32, bytes: 4}
    - {name: f64, bytes: 8}
  narrow_types: [{name: u8, bytes: 1}, {name: u16, bytes: 2}]
functions:
  - name: dynamic_shared
    params: u32 alignment
    result: shared
    # The asm hides the array from LLVM, which would assume that it never aliases the frontend's own.
    llvm_globals: "@tenon_dynamic_shared_base = external addrspace(3) global [0 x i8], align 16"
    llvm: |
      %address = ptrtoint ptr addrspace(3) @tenon_dynamic_shared_base to i32
      %base = call i32 asm "mov.u32 $0, $1;", "=r,r"(i32 %address) nounwind willreturn memory(none)
      %slack = add i32 %alignment, -1
      %above = add i32 %base, %slack
      %mask = sub i32 0, %alignment
      %aligned = and i32 %above, %mask
      ret i32 %aligned
    cuda: |
      extern __shared__ __align__(16) unsigned char tenon_dynamic_shared_base[];
      uint32_t base = (uint32_t)__cvta_generic_to_shared(tenon_dynamic_shared_base);
      asm("mov.u32 %0, %0;" : "+r"(base));
      return (base + alignment - 1) & (0 - alignment);
    targets: all
    contract: >
      The start of the block's dynamic shared memory, rounded up to `alignment`, a power of two. The
      start is aligned to 16, so launch with `alignment - 16` bytes more than the kernel uses.

  - name: shared_address
    params: const_ptr pointer
    result: shared
    llvm: |
      %shared = addrspacecast ptr %pointer to ptr addrspace(3)
      %address = ptrtoint ptr addrspace(3) %shared to i32
      ret i32 %address
    cuda: return (uint32_t)__cvta_generic_to_shared(pointer);
    targets: all
    contract: The shared address of a generic pointer into this block's shared memory.

  - name: shared_pointer
    params: shared address
    result: ptr
    llvm: |
      %shared = inttoptr i32 %address to ptr addrspace(3)
      %pointer = addrspacecast ptr addrspace(3) %shared to ptr
      ret ptr %pointer
    cuda: return __cvta_shared_to_generic(address);
    targets: all
    contract: The generic pointer for an address in this block's shared memory.

  - name: ld_shared_${type}
    axes: {type: scalars}
    params: shared address
    result: ${type}
    ptx: ld.shared.${type} $result, [$address];
    effects: [memory]
    targets: all
    contract: Loads one value. The address is aligned to ${type.bytes}.

  - name: ld_shared_${type}
    axes: {type: narrow_types}
    params: shared address
    result: u32
    ptx: ld.shared.${type} $result, [$address];
    effects: [memory]
    targets: all
    contract: Loads one value and extends it with zeros. The address is aligned to ${type.bytes}.

  - name: ld_shared_v${count}_${type}
    axes: {count: [2, 4], type: scalars}
    where: count * type.bytes <= 16
    params: out ${type}[${count}] values, shared address
    ptx: ld.shared.v${count}.${type} {$values}, [$address];
    effects: [memory]
    targets: all
    contract: Loads ${count} values in one access. The address is aligned to ${count * type.bytes}.

  - name: st_shared_${type}
    axes: {type: scalars}
    params: shared address, ${type} value
    ptx: st.shared.${type} [$address], $value;
    effects: [memory]
    targets: all
    predicated: true
    contract: Stores one value. The address is aligned to ${type.bytes}.

  - name: st_shared_${type}
    axes: {type: narrow_types}
    params: shared address, u32 value
    ptx: st.shared.${type} [$address], $value;
    effects: [memory]
    targets: all
    predicated: true
    contract: Stores the low ${8 * type.bytes} bits of `value`. The address is aligned to ${type.bytes}.

  - name: st_shared_v${count}_${type}
    axes: {count: [2, 4], type: scalars}
    where: count * type.bytes <= 16
    params: shared address, in ${type}[${count}] values
    ptx: st.shared.v${count}.${type} [$address], {$values};
    effects: [memory]
    targets: all
    contract: Stores ${count} values in one access. The address is aligned to ${count * type.bytes}.

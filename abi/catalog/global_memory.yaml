title: Global loads and stores
summary: >
  Accesses that stay global whatever the compiler knows about the pointer.
define:
  scalars:
    - {name: u8, bytes: 1, register: u32}
    - {name: u16, bytes: 2, register: u32}
    - {name: u32, bytes: 4, register: u32}
    - {name: u64, bytes: 8, register: u64}
functions:
  - name: ld_global_${type}
    axes: {type: scalars}
    params: const_global address
    result: ${type.register}
    ptx: ld.global.${type} $result, [$address];
    effects: [memory]
    targets: all
    contract: Loads one value and extends it with zeros. The address is aligned to ${type.bytes}.

  - name: ld_global_v4_u32
    params: out u32[4] values, const_global address
    ptx: ld.global.v4.u32 {$values}, [$address];
    effects: [memory]
    targets: all
    contract: Loads four values in one access. The address is aligned to 16.

  - name: st_global_${type}
    axes: {type: scalars}
    params: global address, ${type.register} value
    ptx: st.global.${type} [$address], $value;
    effects: [memory]
    targets: all
    contract: Stores the low ${8 * type.bytes} bits of `value`. The address is aligned to ${type.bytes}.

  - name: st_global_v4_u32
    params: global address, in u32[4] values
    ptx: st.global.v4.u32 [$address], {$values};
    effects: [memory]
    targets: all
    contract: Stores four values in one access. The address is aligned to 16.

title: Tensor-memory descriptors
library: tcgen05
summary: >
  Builders for the operands of tcgen05's multiplies and copies. With constant arguments they fold to a constant. An argument that the
  hardware has no encoding for traps.
constants:
  # A type is its group times 8, plus its code in the descriptor.
  - {name: TCGEN05_F16, value: 8, meaning: "A, B or D is f16."}
  - {name: TCGEN05_BF16, value: 9, meaning: A or B is bf16.}
  - {name: TCGEN05_TF32, value: 10, meaning: A or B is tf32.}
  - {name: TCGEN05_E4M3, value: 16, meaning: A or B is e4m3.}
  - {name: TCGEN05_E5M2, value: 17, meaning: A or B is e5m2.}
  - {name: TCGEN05_E2M3, value: 19, meaning: A or B is e2m3.}
  - {name: TCGEN05_E3M2, value: 20, meaning: A or B is e3m2.}
  - {name: TCGEN05_E2M1, value: 21, meaning: A or B is e2m1.}
  - {name: TCGEN05_U8, value: 24, meaning: A or B is u8.}
  - {name: TCGEN05_S8, value: 25, meaning: A or B is s8.}
  - {name: TCGEN05_F32, value: 33, meaning: D is f32.}
  - {name: TCGEN05_S32, value: 34, meaning: D is s32.}
  - {name: TCGEN05_UE4M3, value: 40, meaning: The scale factors are ue4m3.}
  - {name: TCGEN05_UE8M0, value: 41, meaning: The scale factors are ue8m0.}
  - {name: TCGEN05_TRANSPOSE_A, value: 1, meaning: "A's tile is contiguous along M instead of K."}
  - {name: TCGEN05_TRANSPOSE_B, value: 2, meaning: "B's tile is contiguous along N instead of K."}
  - {name: TCGEN05_NEGATE, value: 4, meaning: Subtract a floating-point product instead of adding it.}
  - {name: TCGEN05_SATURATE, value: 8, meaning: Clamp an integer sum instead of wrapping it.}
  - {name: TCGEN05_MAX_SHIFT_8, value: 16, meaning: A weight-stationary multiply may shift B by up to 8 columns.}
  - {name: TCGEN05_MAX_SHIFT_16, value: 32, meaning: A weight-stationary multiply may shift B by up to 16 columns.}
  - {name: TCGEN05_MAX_SHIFT_32, value: 48, meaning: A weight-stationary multiply may shift B by up to 32 columns.}
  - {name: TCGEN05_K96, value: 64, meaning: "An fp4 multiply with M = 256 has K = 96 instead of 64. Only sm_103a runs it."}
  - {name: TCGEN05_SWIZZLE_128_ATOM_32, value: 160, meaning: "The 128-byte swizzle that moves 32 bytes at a time, for transposed tf32 alone."}
functions:
  - name: tcgen05_descriptor
    params: shared address, u32 leading_bytes, u32 stride_bytes, u32 swizzle
    result: u64
    composite: true
    targets: blackwell_datacenter
    contract: >
      Packs a shared-memory descriptor from PTX's leading and stride byte offsets, which are multiples of 16 as the address is.
      `swizzle` is 0, 32, 64, 128 or `TENON_TCGEN05_SWIZZLE_128_ATOM_32`. Its pattern starts at a multiple of eight rows.

  - name: tcgen05_descriptor_k_major
    params: shared tile, u32 swizzle
    result: u64
    composite: true
    targets: blackwell_datacenter
    contract: >
      The descriptor of a tile whose rows run along K and are `swizzle` bytes long (32, 64 or 128), as TMA writes it with that
      swizzle. The tile is aligned to eight rows. Each further multiply along K is 32 bytes on.

  - name: tcgen05_descriptor_k_major_split
    params: shared tile, shared rest
    result: u64
    composite: true
    targets: sm_103a
    contract: >
      For `TENON_TCGEN05_K96`, whose 48 bytes of K may cross the end of a row. As `tenon_tcgen05_descriptor_k_major` with the 128-byte
      swizzle, but what lies past the end of `tile`'s rows is read from `rest`, an absolute address that advancing does not move.

  - name: tcgen05_descriptor_mn_major
    params: shared tile, u32 swizzle, u32 box_bytes
    result: u64
    composite: true
    targets: blackwell_datacenter
    contract: >
      The descriptor, for use with a transpose flag, of a tile whose rows run along M or N and are `swizzle` bytes long (32, 64
      or 128), one row for each k. A wider tile continues in boxes `box_bytes` apart. A tf32 tile must have
      `TENON_TCGEN05_SWIZZLE_128_ATOM_32`, with rows of 128 bytes, and no other may.

  - name: tcgen05_descriptor_advance
    params: u64 descriptor, u32 bytes
    result: u64
    composite: true
    targets: blackwell_datacenter
    contract: The same descriptor, `bytes` (a multiple of 16) further on in shared memory.

  - name: tcgen05_instruction_descriptor
    params: u32 m, u32 n, u32 d_type, u32 a_type, u32 b_type, u32 options
    result: u32
    composite: true
    targets: blackwell_datacenter
    contract: >
      For the kinds f16, tf32, f8f6f4 and i8. `m` is 64 or 128 for one block, 128 or 256 for two, and 32, 64 or 128 when
      weight-stationary. The types are `TENON_TCGEN05_` constants of one kind, and `options` a sum of its flags. `n` is up to 256, in
      steps of 8; in steps of 16 for a transposed 8-bit B, and for integers above 32. Two blocks double the step, and integers then
      have 32 throughout. A weight-stationary `n` is 64, 128 or 256. The descriptor does not name the group, so with `m` = 128 the rule for two blocks
      is the caller's to keep. A 4- or 6-bit operand cannot be transposed.

  - name: tcgen05_instruction_descriptor_mxf8f6f4
    params: u32 m, u32 n, u32 a_type, u32 b_type, u32 scale_a_byte, u32 scale_b_byte, u32 options
    result: u32
    composite: true
    targets: blackwell_datacenter
    contract: >
      For the kind mxf8f6f4, whose D is f32 and whose factors are ue8m0. `m` is 128 or 256. Each scale byte, 0 to 3, says where the
      factor lies in its 32-bit column. `options` may negate, and transpose an 8-bit operand. `n` has the rules of
      `tenon_tcgen05_instruction_descriptor`.

  - name: tcgen05_instruction_descriptor_mxf4
    params: u32 m, u32 n, u32 scale_type, u32 scale_a_byte, u32 scale_b_byte, u32 options
    result: u32
    composite: true
    targets: blackwell_datacenter
    contract: >
      For the kinds mxf4 and mxf4nvf4, whose A and B are e2m1 and whose D is f32. `m` is 128 or 256. Only mxf4nvf4 takes ue4m3
      factors. `n` is up to 256, in steps of 8, or of 16 for two blocks. `options` may negate, or ask for K = 96. A scale byte is 0 or 2 for
      `block32` and 0 for `block16`, which ue4m3 implies. With K = 96 it is 0 to 3 for `block32`, and 0 or 2 for `block16`.

  - name: tcgen05_zero_column_descriptor
    params: u32 zeroed, u32 used, u32 starts, u32 first_zeroed, u32 shift
    result: u64
    composite: true
    targets: blackwell_datacenter
    contract: >
      Makes a weight-stationary multiply alternate between `zeroed` columns of zeros and `used` columns of B (each up to 256; with
      none zeroed, all are used). N has `128 / m` parts. Part `p` begins with zeros if bit `p` of `first_zeroed` is set, and skips as
      much of its pattern as byte `p` of `starts` says. B is read from column `shift`, at most 32, or 16 when `m` is 32.

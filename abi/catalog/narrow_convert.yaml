title: Conversions down to fp8 and fp4
summary: >
  The rest of the [conversions](convert.md). A pair is given and packed in memory order, low first. Each fp8, fp6 and ue8m0 value takes
  a byte, and each fp4 value four bits. `rn` rounds to the nearest, ties to even; `rna`, ties away from zero; `rz`, towards zero;
  and `rp`, up. `relu` makes a negative result 0. `satfinite` makes one that is too large the largest finite value.
  A NaN gives a NaN, or the largest value in fp6 and fp4, which have none.
library: numeric
define:
  saturations: ["", {name: satfinite, ptx_version: 8.1}]
  fp8_types:
    - {name: e4m3, targets: sm_89 clusters, ptx_version: 8.1}
    - {name: e5m2, targets: sm_89 clusters, ptx_version: 8.1}
  byte_types:
    - {name: e4m3, targets: sm_89 clusters, ptx_version: 8.1}
    - {name: e5m2, targets: sm_89 clusters, ptx_version: 8.1}
    - {name: e2m3, targets: blackwell_specific, ptx_version: 8.6}
    - {name: e3m2, targets: blackwell_specific, ptx_version: 8.6}
functions:
  - name: cvt_${rounding}${_relu}${_saturation}_${type}x2_f32
    axes:
      rounding: [rn, rz]
      relu: ["", relu]
      saturation: saturations
      type: [f16, bf16]
    where: rounding != 'rn' || relu != '' || saturation != ''
    params: f32 low, f32 high
    result: u32
    ptx: cvt.${rounding}${.relu}${.saturation}.${type}x2.f32 $result, $high, $low;
    targets: all
    contract: Rounds two values to ${type}, and packs them.

  - name: cvt_${rounding}${_relu}${_saturation}_tf32_f32
    axes:
      rounding:
        - rna
        - {name: rn, targets: clusters, ptx_version: 7.8}
        - {name: rz, targets: clusters, ptx_version: 7.8}
      relu: ["", relu]
      saturation: saturations
    where: "rounding == 'rna' ? relu == '' : saturation == ''"
    params: f32 value
    result: u32
    ptx: cvt.${rounding}${.relu}${.saturation}.tf32.f32 $result, $value;
    targets: all
    contract: Rounds to tf32, for a matrix instruction, which ignores the low 13 bits.

  - name: cvt_rn${_relu}_satfinite_${type}x2_f32
    axes: {relu: ["", relu], type: byte_types}
    params: f32 low, f32 high
    result: b16
    ptx: cvt.rn.satfinite${.relu}.${type}x2.f32 $result, $high, $low;
    targets: all
    contract: Rounds two values to ${type}, and packs them in two bytes.

  - name: cvt_rn${_relu}_satfinite_${type}x2_f16x2
    axes: {relu: ["", relu], type: fp8_types}
    params: u32 pair
    result: b16
    ptx: cvt.rn.satfinite${.relu}.${type}x2.f16x2 $result, $pair;
    targets: all
    contract: Rounds two f16 values to ${type}, and packs them in two bytes.

  - name: cvt_rn${_relu}_f16x2_${type}x2
    axes: {relu: ["", relu], type: byte_types}
    params: b16 pair
    result: u32
    ptx: cvt.rn${.relu}.f16x2.${type}x2 $result, $pair;
    targets: all
    contract: Widens the two ${type} values in the low two bytes, exactly.

  # An fp4 pair is an 8-bit register, which no inline-assembly constraint has.
  - name: cvt_rn${_relu}_satfinite_e2m1x2_f32
    axes: {relu: ["", relu]}
    params: f32 low, f32 high
    result: u32
    ptx: |
      .reg .b8 byte;
      cvt.rn.satfinite${.relu}.e2m1x2.f32 byte, $high, $low;
      cvt.u32.u8 $result, byte;
    targets: blackwell_specific
    ptx_version: 8.6
    contract: Rounds two values to e2m1, and packs them in one byte.

  - name: cvt_rn${_relu}_f16x2_e2m1x2
    axes: {relu: ["", relu]}
    params: u32 pair
    result: u32
    ptx: |
      .reg .b8 byte;
      cvt.u8.u32 byte, $pair;
      cvt.rn${.relu}.f16x2.e2m1x2 $result, byte;
    targets: blackwell_specific
    ptx_version: 8.6
    contract: Widens the two e2m1 values in the low byte, exactly.

  - name: cvt_${rounding}_satfinite_ue8m0x2_f32
    axes: {rounding: [rz, rp]}
    params: f32 low, f32 high
    result: b16
    ptx: cvt.${rounding}.satfinite.ue8m0x2.f32 $result, $high, $low;
    targets: blackwell_specific
    ptx_version: 8.6
    contract: Rounds two magnitudes to block scales, which are powers of two from 2^-127 to 2^127, and packs them in two bytes.

  - name: cvt_rn_bf16x2_ue8m0x2
    params: b16 pair
    result: u32
    ptx: cvt.rn.bf16x2.ue8m0x2 $result, $pair;
    targets: blackwell_specific
    ptx_version: 8.6
    contract: Widens the two block scales in the low two bytes, exactly.

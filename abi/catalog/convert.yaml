title: Conversions
summary: >
  Narrow floats travel as their bits in the low end of a `uint32_t`. A pair is given in memory order, low half
  first, which is the reverse of PTX's operand order.
functions:
  - name: cvt_rn_${type}_f32
    axes: {type: [f16, bf16]}
    params: f32 value
    result: b16
    ptx: cvt.rn.${type}.f32 $result, $value;
    targets: all
    contract: Rounds to the nearest ${type}, ties to even.

  - name: cvt_rn_${type}x2_f32
    axes: {type: [f16, bf16]}
    params: f32 low, f32 high
    result: u32
    ptx: cvt.rn.${type}x2.f32 $result, $high, $low;
    targets: all
    contract: Rounds two values to the nearest ${type}, ties to even, and packs them.

  - name: cvt_f32_${type}
    axes:
      type: [f16, {name: bf16, ptx_version: 7.1}]
    params: b16 value
    result: f32
    ptx: cvt.f32.${type} $result, $value;
    targets: all
    contract: Widens the ${type} in the low half of `value`, exactly.

title: Floating-point arithmetic
summary: >
  What a softmax needs and a language with no standard library lacks. `ftz` takes subnormal inputs and results as zero, which saves
  the approximations a few instructions. The simulator rounds an approximation correctly, so its last bits differ from a GPU's.
functions:
  - name: fma_${rounding}${_ftz}_f32
    axes:
      rounding:
        - {name: rn, what: "to the nearest, ties to even"}
        - {name: rz, what: towards zero}
        - {name: rm, what: down}
        - {name: rp, what: up}
      ftz: ["", ftz]
    where: rounding == 'rn' || ftz == ''
    params: f32 a, f32 b, f32 c
    result: f32
    ptx: fma.${rounding}${.ftz}.f32 $result, $a, $b, $c;
    targets: all
    contract: "`a * b + c`, rounded once, ${rounding.what}."

  - name: fma_rn_f64
    params: f64 a, f64 b, f64 c
    result: f64
    ptx: fma.rn.f64 $result, $a, $b, $c;
    targets: all
    contract: "`a * b + c`, rounded once, to the nearest, ties to even."

  - name: ${function}_approx${_ftz}_f32
    axes:
      function:
        - {name: ex2, what: "2 to the power of `a`, within 2 units in the last place"}
        - {name: lg2, what: "The base-2 logarithm of `a`. The error is under 2^-22: absolute from 0.5 to 2, and relative elsewhere"}
        - {name: rcp, what: "`1 / a`, within 1 unit in the last place"}
        - {name: rsqrt, what: "`1 / sqrt(a)`, with a relative error under 2^-22"}
        - {name: sqrt, what: "The square root of `a`, with a relative error under 2^-22"}
        - {name: sin, what: "The sine of `a`, with an absolute error under 2^-20 from -pi to pi"}
        - {name: cos, what: "The cosine of `a`, with an absolute error under 2^-20 from -pi to pi"}
        - {name: tanh, what: "The hyperbolic tangent of `a`, with a relative error under 2^-11"}
      ftz: ["", ftz]
    where: function != 'tanh' || ftz == ''
    params: f32 a
    result: f32
    ptx: ${function}.approx${.ftz}.f32 $result, $a;
    targets: all
    contract: ${function.what}.

  - name: ${operation}${_nan}_f32
    axes:
      operation: [{name: min, what: smaller}, {name: max, what: larger}]
      nan: [{name: "", what: only if both are}, {name: nan, ptx: .NaN, what: if either is}]
    params: f32 a, f32 b
    result: f32
    ptx: ${operation}${nan.ptx}.f32 $result, $a, $b;
    targets: all
    contract: The ${operation.what} of the two, with -0 below +0. It is a NaN ${nan.what}.

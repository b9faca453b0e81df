title: Floating-point arithmetic
summary: >
  What a softmax needs and a language with no standard library lacks. `ftz` takes subnormal inputs and results as zero, which saves
  the approximations a few instructions. The simulator rounds an approximation correctly, so its last bits differ from a GPU's.
define:
  - &ftz ["", ftz]
functions:
  - name: fma_${rounding}${_ftz}_f32
    axes:
      rounding:
        - {name: rn, model: kNearestEven, what: "to the nearest, ties to even"}
        - {name: rz, model: kTowardZero, what: towards zero}
        - {name: rm, model: kDown, what: down}
        - {name: rp, model: kUp, what: up}
      ftz: *ftz
    where: rounding == 'rn' || ftz == ''
    params: f32 a, f32 b, f32 c
    result: f32
    ptx: fma.${rounding}${.ftz}.f32 $result, $a, $b, $c;
    targets: all
    model: Fma(a, b, c, Rounding::${rounding.model}, /*flush=*/${ftz != ''})
    contract: "`a * b + c`, rounded once, ${rounding.what}."

  - name: fma_rn_f64
    params: f64 a, f64 b, f64 c
    result: f64
    ptx: fma.rn.f64 $result, $a, $b, $c;
    targets: all
    model: __builtin_fma(a, b, c)
    contract: "`a * b + c`, rounded once, to the nearest, ties to even."

  - name: ${function}_approx${_ftz}_f32
    axes:
      function:
        - {name: ex2, model: kExp2, what: "2 to the power of `a`, within 2 units in the last place"}
        - {name: lg2, model: kLog2, what: "The base-2 logarithm of `a`. The error is under 2^-22: absolute from 0.5 to 2, and relative elsewhere"}
        - {name: rcp, model: kReciprocal, what: "`1 / a`, within 1 unit in the last place"}
        - {name: rsqrt, model: kReciprocalRoot, what: "`1 / sqrt(a)`, with a relative error under 2^-22"}
        - {name: sqrt, model: kRoot, what: "The square root of `a`, with a relative error under 2^-22"}
        - {name: sin, model: kSine, what: "The sine of `a`, with an absolute error under 2^-20 from -pi to pi"}
        - {name: cos, model: kCosine, what: "The cosine of `a`, with an absolute error under 2^-20 from -pi to pi"}
        - {name: tanh, model: kTanh, what: "The hyperbolic tangent of `a`, with a relative error under 2^-11"}
      ftz: *ftz
    where: function != 'tanh' || ftz == ''
    params: f32 a
    result: f32
    ptx: ${function}.approx${.ftz}.f32 $result, $a;
    targets: all
    model: Approximate(Curve::${function.model}, a, /*flush=*/${ftz != ''})
    contract: ${function.what}.

  - name: ${operation}${_nan}_f32
    axes:
      operation: [{name: min, model: kMin, what: smaller}, {name: max, model: kMax, what: larger}]
      nan: [{name: "", ptx: "", what: only if both are}, {name: nan, ptx: .NaN, what: if either is}]
    params: f32 a, f32 b
    result: f32
    ptx: ${operation}${nan.ptx}.f32 $result, $a, $b;
    targets: all
    model: "Calculate(Arithmetic::${operation.model}${nan == '' ? '' : 'KeepNan'}, a, b)"
    contract: The ${operation.what} of the two, with -0 below +0. It is a NaN ${nan.what}.

#include "tests/unit/differential/patterns.h"

#include <initializer_list>

#include "tests/unit/differential/form.h"
#include "tests/unit/differential/samples.h"

namespace tenon::differential {
namespace {

using Patterns = std::initializer_list<const char*>;

// clang-format off
const Patterns kIntegers = {
    "<add|sub|mul.lo|mul.hi|min|max|div|rem>.<T:u16|u32|u64|s16|s32|s64> =T, $T, $T",
    "<mad.lo|mad.hi|sad>.<T:u16|u32|u64|s16|s32|s64> =T, $T, $T, $T",
    "<add|min|max>.<T:u16x2|s16x2> =T, $T, $T",
    "<min|max>.relu.<T:s32|s16x2> =T, $T, $T",
    "<add|sub>.sat.s32 =s32, $s32, $s32",
    "<abs|neg>.<T:s16|s32|s64> =T, $T",
    "mul.wide.<T:u16|s16> =b32, $T, $T",
    "mul.wide.<T:u32|s32> =b64, $T, $T",
    "mad.wide.<T:u16|s16> =b32, $T, $T, $b32",
    "mad.wide.<T:u32|s32> =b64, $T, $T, $b64",
    "<mad|mad24>.hi.sat.s32 =s32, $s32, $s32, $s32",
    "mul24.<lo|hi>.<T:u32|s32> =T, $T, $T",
    "mad24.<lo|hi>.<T:u32|s32> =T, $T, $T, $T",
    "<dp4a|dp2a.lo|dp2a.hi>.<u32|s32>.<u32|s32> =b32, $b32, $b32, $b32",
};

const Patterns kCarries = {
    "<add|sub>.cc.<T:u32|s32|u64|s64> =T, $T, $T; <addc|subc>.cc.T =T, $T, $T; <addc|subc>.T =T, $T, 0",
    "mad.<lo|hi>.cc.<T:u32|s32|u64|s64> =T, $T, $T, $T; madc.<lo|hi><.cc|>.T =T, $T, $T, $T; addc.T =T, 0, 0",
};

const Patterns kBits = {
    "<and|or|xor>.<T:pred|b16|b32|b64> =T, $T, $T",
    "<not|mov>.<T:pred|b16|b32|b64> =T, $T",
    "<and|or|xor>.pred =pred, $pred, <0|1|-1|!$pred>",
    "cnot.<T:b16|b32|b64> =T, $T",
    "<popc|clz>.<T:b32|b64> =u32, $T",
    "brev.<T:b32|b64> =T, $T",
    "bfind<|.shiftamt>.<T:u32|s32|u64|s64> =u32, $T",
    "fns.b32 =b32, $b32, $lane, <$s32|$count|0|1|-1|-5>",
    "bfe.<T:u32|s32|u64|s64> =T, $T, $count, $count",
    "bfi.<T:b32|b64> =T, $T, $T, $count, $count",
    "szext.<clamp|wrap>.<T:u32|s32> =T, $T, $count",
    "bmsk.<clamp|wrap>.b32 =b32, $count, $count",
    "shl.<T:b16|b32|b64> =T, $T, $count",
    "shr.<T:b16|b32|b64|u16|u32|u64|s16|s32|s64> =T, $T, $count",
    "shf.<l|r>.<clamp|wrap>.b32 =b32, $b32, $b32, $count",
    "prmt.b32<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16> =b32, $b32, $b32, $b32",
    "lop3.b32 =b32, $b32, $b32, $b32, <0|1|2|4|8|16|32|64|128|0x1a|0x96|0xe8|0xff>",
    "lop3.<or|and>.b32 =b32|=pred, $b32, $b32, $b32, <0x80|0x3f>, $pred",
};

const Patterns kMoves = {
    "mov.<T:u16|u32|u64|s16|s32|s64|f32|f64> =T, $T",
    "mov.b16 =b16, {$b8, $b8}; mov.b16 {=b8, =b8}, $b16",
    "mov.b32 =b32, {$b16, $b16}; mov.b32 {=b16, =b16}, $b32",
    "mov.b32 =b32, {$b8, $b8, $b8, $b8}; mov.b32 {=b8, =b8, =b8, =b8}, $b32",
    "mov.b64 =b64, {$b32, $b32}; mov.b64 {=b32, =b32}, $b64; mov.b64 {_, =b32}, $b64",
    "mov.b64 =b64, {$b16, $b16, $b16, $b16}; mov.b64 {=b16, _, =b16, =b16}, $b64",
    "mov.b64 =b64, {$b32, 0x12345678}; mov.b32 =b32, 0f3fc00000; mov.f32 =f32, 0.1; mov.f64 =f64, -2.5",
    ".reg .b128 %q, %r; mov.b128 %q, {$b64, $b64}; mov.b128 %r, %q; mov.b128 {=b32, =b32, =b32, =b32}, %r",
    ".reg .b128 %q; mov.b128 %q, {$b32, $b32, $b32, $b32}; mov.b128 {=b64, =b64}, %q",
    ".reg .v2 .b32 %v; mov.v2.b32 %v, {$b32, $b32}; mov.v2.b32 %v, {%v.y, %v.x}; mov.b64 =b64, %v",
};

const Patterns kFloats = {
    "<add|sub|mul><|.rn|.rz|.rm|.rp><|.ftz><|.sat>.f32 =f32, $f32, $f32",
    "<add|sub|mul><|.rn|.rz|.rm|.rp>.f64 =f64, $f64, $f64",
    "<fma|mad>.<rn|rz|rm|rp><|.ftz><|.sat>.f32 =f32, $f32, $f32, $f32",
    "<fma|mad>.<rn|rz|rm|rp>.f64 =f64, $f64, $f64, $f64",
    "div.<rn|rz|rm|rp><|.ftz>.f32 =f32, $f32, $f32",
    "div.<rn|rz|rm|rp>.f64 =f64, $f64, $f64",
    "<rcp|sqrt>.<rn|rz|rm|rp><|.ftz>.f32 =f32, $f32",
    "<rcp|sqrt>.<rn|rz|rm|rp>.f64 =f64, $f64",
    "<abs|neg><|.ftz>.<T:f32|f16|f16x2> =T, $T",
    "<abs|neg>.<T:f64|bf16|bf16x2> =T, $T",
    "<min|max><|.ftz><|.NaN><|.xorsign.abs>.<T:f32|f16|f16x2> =T, $T, $T",
    "<min|max><|.NaN><|.xorsign.abs>.<T:bf16|bf16x2> =T, $T, $T",
    "<min|max>.f64 =f64, $f64, $f64",
    "copysign.<T:f32|f64> =T, $T, $T",
    "testp.<finite|infinite|number|notanumber|normal|subnormal>.<T:f32|f64> =pred, $T",
    "<add|sub|mul><|.rn><|.ftz><|.sat>.<T:f16|f16x2> =T, $T, $T",
    "<add|sub|mul><|.rn>.<T:bf16|bf16x2> =T, $T, $T",
    "fma.rn<|.ftz><|.sat|.relu>.<T:f16|f16x2> =T, $T, $T, $T",
    "fma.rn<|.relu>.<T:bf16|bf16x2> =T, $T, $T, $T",
    "fma.rn.oob<|.relu>.<T:f16|f16x2|bf16|bf16x2> =T, $T, $T, $T",
    // The addend cancels the product, which leaves only what a separate multiplication loses.
    "mov.b32 %t0, $<T:f32|f16x2|bf16x2>; mov.b32 %t1, $T; mul.rn.T %t2, %t0, %t1; neg.T %t2, %t2; fma.rn.T =T, %t0, %t1, %t2",
    // Results around the least normal number, where .ftz depends on how rounding is done.
    "and.b32 %t0, $b32, 0x80000007; add.u32 %t0, %t0, 0x00800000; and.b32 %t1, $b32, 0x8000000f; add.u32 %t1, %t1, 0x3f7ffff4; <mul|div>.<rn|rz|rm|rp>.ftz.f32 =f32, %t0, %t1",
    "and.b32 %t0, $b32, 0x80000007; add.u32 %t0, %t0, 0x33fffffc; and.b32 %t1, $b32, 0x81800000; and.b32 %t2, $b32, 0x80000001; add.u32 %t2, %t2, 0x00800000; fma.<rn|rz|rm|rp>.ftz.f32 =f32, %t0, %t1, %t2",
    "and.b32 %t0, $b32, 0x80000007; add.u32 %t0, %t0, 0x7e7ffffc; rcp.<rn|rz|rm|rp>.ftz.f32 =f32, %t0",
    "and.b32 %t0, $b32, 0x801f801f; add.u32 %t0, %t0, 0x04000400; and.b32 %t1, $b32, 0x803f803f; add.u32 %t1, %t1, 0x3bc43bc4; mul.ftz.f16x2 =f16x2, %t0, %t1",
    "and.b64 %w0, $b64, 0x80000000f8000001; or.b64 %w0, %w0, 0x380fffff00000000; cvt.<rn|rz|rm|rp>.ftz.f32.f64 =f32, %w0",
};

const Patterns kComparisons = {
    "setp.<eq|ne>.<T:b16|b32|b64> =pred, $T, $T",
    "setp.<eq|ne|lt|le|gt|ge>.<T:s16|s32|s64> =pred, $T, $T",
    "setp.<eq|ne|lt|le|gt|ge|lo|ls|hi|hs>.<T:u16|u32|u64> =pred, $T, $T",
    "setp.<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>.<T:f32|f64|f16|bf16> =pred, $T, $T",
    "setp.<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>.<T:f16x2|bf16x2> =pred|=pred, $T, $T",
    "setp.<eq|lt|geu>.ftz.<T:f32|f16> =pred, $T, $T",
    "setp.<eq|lt|geu>.ftz.f16x2 =pred|=pred, $f16x2, $f16x2",
    "setp.lt.<T:s32|u64|f32> =pred|=pred, $T, $T",
    "setp.le.<and|or|xor>.<T:s32|f64|f16x2> =pred|=pred, $T, $T, <|!>$pred",
    "set.<eq|ne>.<D:u32|s32|f32|f16|bf16>.<T:b16|b32|b64> =D, $T, $T",
    "set.<lt|ge>.<D:u32|s32|f32|f16|bf16>.<T:u16|u32|u64|s16|s32|s64|f32|f64> =D, $T, $T",
    "set.<le|neu>.<D:u16|s16|u32|s32>.<T:f16|bf16> =D, $T, $T",
    "set.<le|neu>.<D:f16|bf16>.f16 =D, $f16, $f16",
    "set.<gt|equ><|.ftz>.<D:u32|s32|f16x2>.f16x2 =D, $f16x2, $f16x2",
    "set.<gt|equ>.<D:u32|s32|bf16x2>.bf16x2 =D, $bf16x2, $bf16x2",
    "set.<eq|ltu>.ftz.<D:u32|f16>.<T:f32|f16> =D, $T, $T",
    "set.gt.<and|or|xor>.u32.<T:s32|f32|f16x2> =u32, $T, $T, <|!>$pred",
    "selp.<T:b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64> =T, $T, $T, $pred",
    "slct.<T:b16|u32|s64|f32|f64>.<C:s32|f32> =T, $T, $T, $C",
    "slct.ftz.<T:b16|u32|f64>.f32 =T, $T, $T, $f32",
};

const Patterns kConversions = {
    "cvt.<D:u8|u16|u32|u64|s8|s16|s32|s64>.<T:u8|u16|u32|u64|s8|s16|s32|s64> =D, $T",
    // Registers that are wider than their types.
    "cvt.<u8|s8|u16|s16|u32|s32>.<u8|s8|u16|s16|u32|s32> =<b32|b64>, $<b32|b64>",
    "cvt.sat.<u8|s8|u16|s16>.s32 =<b32|b64>, $b64",
    "cvt.rzi.<u8|s8|u16|s16|u32|s32>.<T:f32|f64> =<b32|b64>, $T",
    "cvt.rn.<D:f16|f32|f64>.<u8|s8|s16|u32> =D, $<b32|b64>",
    "cvt.<rn|rz|rm|rp>.<D:f16|bf16|f32|f64>.<T:u8|u16|u32|u64|s8|s16|s32|s64> =D, $T",
    "cvt.<rn|rm>.sat.<D:f16|f32|f64>.<T:u8|s32|s64> =D, $T",
    "cvt.rn.ftz.f32.<T:s16|u32|s64> =f32, $T",
    "cvt.<rni|rzi|rmi|rpi>.<D:u8|u16|u32|u64|s8|s16|s32|s64>.<T:f16|f32|f64> =D, $T",
    "cvt.<rni|rzi|rmi|rpi>.<D:u8|u16|u32|u64|s8|s16|s32|s64>.bf16 =D, $bf16",
    "cvt.<rni|rzi|rmi|rpi>.ftz<|.sat>.<D:u8|u16|u32|u64|s8|s16|s32|s64>.f32 =D, $f32",
    "cvt<|.rni|.rzi|.rmi|.rpi><|.sat>.<T:f16|f32|f64>.T =T, $T",
    "cvt<|.rni|.rzi|.rmi|.rpi>.bf16.bf16 =bf16, $bf16",
    "cvt<|.rni|.rzi|.rmi|.rpi>.ftz<|.sat>.f32.f32 =f32, $f32",
    "cvt<|.ftz><|.sat>.f32.f16 =f32, $f16",
    "cvt<|.ftz>.f32.bf16 =f32, $bf16",
    "cvt<|.ftz><|.sat>.f64.f32 =f64, $f32",
    "cvt<|.sat>.f64.f16 =f64, $f16",
    "cvt.f64.bf16 =f64, $bf16",
    "cvt.<rn|rz|rm|rp><|.ftz><|.sat>.f32.f64 =f32, $f64",
    "cvt.<rn|rz|rm|rp><|.ftz><|.sat>.f16.f32 =f16, $f32",
    "cvt.<rn|rz|rm|rp><|.ftz>.bf16.f32 =bf16, $f32",
    "cvt.<rn|rz|rm|rp><|.sat>.f16.f64 =f16, $f64",
    "cvt.<rn|rz|rm|rp>.bf16.f64 =bf16, $f64",
    "cvt<|.rn|.rz|.rm|.rp>.bf16.f16 =bf16, $f16",
    "cvt<|.rn|.rz|.rm|.rp>.f16.bf16 =f16, $bf16",
    "cvt.<rn|rz><.relu|.satfinite|.relu.satfinite>.<D:f16|bf16>.f32 =D, $f32",
    "cvt.<rn|rz><|.relu><|.satfinite>.<D:f16x2|bf16x2>.f32 =D, $f32, $f32",
    "cvt.<rna|rna.satfinite|rn|rz|rn.relu|rz.relu>.tf32.f32 =b32, $f32",
    "cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.f32 =b16, $f32, $f32",
    "cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.f16x2 =b16, $f16x2",
    "cvt.rn<|.relu>.f16x2.<e4m3x2|e5m2x2> =f16x2, $b16",
    "cvt.pack.sat.<u16|s16>.s32 =b32, $s32, $s32",
    "cvt.pack.sat.<u2|s2|u4|s4|u8|s8>.s32.b32 =b32, $s32, $s32, $b32",
};

const Patterns kVideo = {
    "<vadd|vsub|vabsdiff|vmin|vmax>.<u32|s32>.<u32|s32>.<u32|s32><|.sat> =b32, $b32, $b32",
    "<vadd|vsub|vabsdiff|vmin|vmax>.<u32|s32>.<u32.s32|s32.u32><|.sat> =b32, $b32<.b1|.h1>, $b32<.b3|.h0>",
    "<vadd|vsub|vabsdiff|vmin>.<u32|s32>.<u32.u32|s32.s32><|.sat>.<add|min|max> =b32, $b32, $b32, $b32",
    "<vadd|vsub|vabsdiff|vmax>.<u32|s32>.<u32.u32|s32.s32><|.sat> =b32<.b0|.b2|.h0|.h1>, $b32.h1, $b32.b2, $b32",
    "<vadd|vsub|vabsdiff|vmin|vmax>.<u32|s32>.<u32.s32|s32.u32><|.sat>.<min|max> =b32, $b32<|.h1>, $b32, $b32",
    "<vadd|vabsdiff|vmin>.<u32|s32>.u32.s32<|.sat> =b32<.b1|.b3|.h0|.h1>, $b32, $b32, $b32",
    "<vshl|vshr>.<u32|s32>.<u32|s32>.u32<|.sat>.clamp =b32<.b3|.h1>, $b32.h0, $count.h0, $b32",
    "<vshl|vshr>.<u32|s32>.<u32|s32>.u32<|.sat>.<clamp|wrap> =b32, $b32<|.b1>, $count<|.b0>",
    "<vshl|vshr>.<u32|s32>.<u32|s32>.u32<|.sat>.clamp.<add|min|max> =b32, $b32, $count, $b32",
    "<vshl|vshr>.<u32|s32>.<u32|s32>.u32<|.sat>.wrap =b32<.b1|.h0>, $b32, $count, $b32",
    "vmad.<u32|s32>.<u32|s32>.<u32|s32><|.po><|.sat><|.shr7|.shr15> =b32, $b32, $b32, $b32",
    "vmad.<u32|s32>.<u32|s32>.<u32|s32><|.sat><|.shr7> =b32, <-$b32, $b32, |-$b32, -$b32, |$b32, $b32, ->$b32",
    "vmad.s32.<u32|s32>.<u32|s32><|.sat><|.shr15> =b32, $b32.h1, <|->$b32.b1, $b32",
    "vset.<u32|s32>.<u32|s32>.<eq|ne|lt|le|gt|ge> =b32, $b32<|.h1>, $b32",
    "vset.<u32|s32>.<u32|s32>.lt.<add|min|max> =b32, $b32, $b32.b2, $b32",
    "vset.s32.<u32|s32>.ge =b32<.b3|.h0|.h1>, $b32, $b32, $b32",
    "<vadd|vsub|vavrg|vabsdiff|vmin|vmax><2|4>.<u32|s32>.<u32.u32|s32.s32|u32.s32><|.sat|.add> =b32, $b32, $b32, $b32",
    "<vadd|vavrg|vmin>2.s32.s32.u32<|.sat|.add> =b32<.h0|.h1|.h10>, $b32.h21, $b32.h03, $b32",
    "<vsub|vabsdiff|vmax>4.u32.u32.s32<|.sat|.add> =b32<.b0|.b31|.b210>, $b32.b7150, $b32.b2264, $b32",
    "vset<2|4>.<u32|s32>.<u32|s32>.<eq|ne|lt|le|gt|ge><|.add> =b32, $b32, $b32, $b32",
    "vset2.s32.u32.lt<|.add> =b32<.h0|.h1>, $b32.h30, $b32.h12, $b32",
    "vset4.s32.u32.ge<|.add> =b32<.b1|.b320>, $b32.b0426, $b32.b7531, $b32",
};

const Patterns kAtomics = {
    "st.<S:global|shared>.<T:b32|b64> [%S], $T; atom.S.<and|or|xor|exch>.T =T, [%S], $T; ld.S.T =T, [%S]",
    "st.<S:global|shared>.<T:u32|s32|u64|s64> [%S], $T; atom.S.<min|max>.T =T, [%S], $T; ld.S.T =T, [%S]",
    "st.<S:global|shared>.<T:u32|s32|u64|f32|f64> [%S], $T; <atom.S.add.T =T,|red.S.add.T> [%S], $T; ld.S.T =T, [%S]",
    "st.<S:global|shared>.u32 [%S], $u32; atom.S.<inc|dec>.u32 =u32, [%S], $u32; ld.S.u32 =u32, [%S]",
    "st.<S:global|shared>.<T:b16|b32|b64> [%S], $T; atom.S.cas.T =T, [%S], $T, $T; ld.S.T =T, [%S]",
    "st.<S:global|shared>.b16 [%S], $<T:f16|bf16>; <atom.S.add.noftz.T =T,|red.S.add.noftz.T> [%S], $T; ld.S.b16 =T, [%S]",
    "st.<S:global|shared>.b32 [%S], $<T:f16x2|bf16x2>; <atom.S.add.noftz.T =T,|red.S.add.noftz.T> [%S], $T; ld.S.b32 =T, [%S]",
    "<cvta.global.u64 %w0, %global|cvt.u64.u32 %w0, %shared; cvta.shared.u64 %w0, %w0>; st.<T:f32|f64> [%w0], $T; atom.add.T =T, [%w0], $T; ld.T =T, [%w0]",
    "mov.b32 %t0, $f32; mov.b32 %t1, $f32; st.global.v2.b32 [%global], {%t0, %t1}; red.global.add.v2.f32 [%global], {%t1, %t0}; ld.global.b64 =b64, [%global]",
    "mov.b32 %t0, $<T:f16x2|bf16x2>; mov.b32 %t1, $T; st.global.v2.b32 [%global], {%t0, %t1}; red.global.<add|min|max>.noftz.v2.T [%global], {%t1, %t0}; ld.global.b64 =b64, [%global]",
    ".reg .b128 %q, %r; mov.b64 %w0, $b64; st.<S:global|shared>.v2.b64 [%S], {$b64, %w0}; mov.b128 %q, {%w0, %w0}; mov.b128 %r, {$b64, $b64}; atom.S.<exch.b128 %q, [%S]|cas.b128 %q, [%S], %q>, %r; mov.b128 {=b64, =b64}, %q; ld.S.v2.b64 {=b64, =b64}, [%S]",
};
// clang-format on

// .sat is allowed only where the result cannot hold every value of the source.
std::string SaturatingConversions(const std::string& to) {
  std::string sources;
  for (const std::string& from : Expand("<u|s><8|16|32|64>")) {
    const bool holds = to[0] == from[0] ? BitsOfKind(to) >= BitsOfKind(from)
                                        : to[0] == 's' && BitsOfKind(to) > BitsOfKind(from);
    if (!holds) sources += (sources.empty() ? "" : "|") + from;
  }
  return "cvt.sat." + to + ".<T:" + sources + "> =" + to + ", $T";
}

}  // namespace

std::vector<std::string> ExactPatterns() {
  std::vector<std::string> patterns;
  for (const Patterns& family : {kIntegers, kCarries, kBits, kMoves, kFloats, kComparisons,
                                 kConversions, kVideo, kAtomics}) {
    patterns.insert(patterns.end(), family.begin(), family.end());
  }
  for (const std::string& to : Expand("<u|s><8|16|32|64>")) {
    patterns.push_back(SaturatingConversions(to));
  }
  return patterns;
}

}  // namespace tenon::differential

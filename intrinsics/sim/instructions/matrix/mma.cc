#include "intrinsics/sim/instructions/matrix/mma.h"

#include <algorithm>
#include <cfenv>
#include <cmath>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

struct Fragments {
  Fragments(const Instruction& instruction, uint32_t d_count, uint32_t a_count, uint32_t b_count,
            uint32_t c_count)
      : d(instruction.operands.first(d_count)),
        a(instruction.operands.subspan(d_count, a_count)),
        b(instruction.operands.subspan(d_count + a_count, b_count)),
        c(instruction.operands.subspan(d_count + a_count + b_count, c_count)),
        rest(instruction.operands.subspan(d_count + a_count + b_count + c_count)) {}
  Fragments(const Instruction& instruction, const WarpMultiply& multiply)
      : Fragments(instruction, multiply.AccumulatorRegisters(multiply.accumulation.d_type),
                  multiply.a_registers(), multiply.b_registers(),
                  multiply.AccumulatorRegisters(multiply.accumulation.c_type)) {}

  Operands d, a, b, c, rest;
};

// `operands` are the scales, the first byte and the thread. `threads` of each four hold 8 rows
// each.
void ReadScales(Warp& warp, const WarpMultiply& multiply, Operands operands, uint32_t threads,
                Panel& panel) {
  const uint32_t blocks = multiply.scale_blocks;
  const uint32_t byte = Uniform(warp, operands[1], "byte id");
  const uint32_t thread = Uniform(warp, operands[2], "thread id");
  if (byte >= 4 || byte % blocks != 0 || thread >= 4 / threads) {
    Fail({warp, 0}, Fault::kUndefined,
         "%c's scales are selected by {%u, %u}, but the byte id must be a multiple of %u below 4, "
         "and the thread id below %u",
         threads == 2 ? 'A' : 'B', byte, thread, blocks, 4 / threads);
  }
  float* scales = panel.AddScales(blocks);
  for (uint32_t row = 0; row < panel.rows(); ++row) {
    const uint32_t word = warp.In(operands[0])[row % 8 * 4 + thread * threads + row / 8];
    for (uint32_t block = 0; block < blocks; ++block) {
      scales[block * panel.rows() + row] =
          Decode(multiply.scale, word >> 8 * (byte + block) & 0xff);
    }
  }
}

void Multiply(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  const auto& multiply = instruction.Detail<WarpMultiply>();
  const Shape& shape = multiply.shape;
  const Fragments fragments(instruction, multiply);
  auto& multiplier = warp.launch->states.Get<Multiplier>();
  Panel& a = multiplier.a;
  Panel& b = multiplier.b;

  a.Reset(std::max(shape.m, 16U), multiply.a_words());
  if (shape.m == 8) {
    for (const uint32_t row : {0, 8}) a.SetEightRows(*warp.In<Row>(fragments.a[0]), row, 0);
  }
  for (uint32_t tile = 0, count = multiply.a_words() / 2; tile < shape.m / 16; ++tile) {
    ReadSixteenRows(warp, fragments.a.subspan(tile * count, count), a, 16 * tile);
  }
  b.Reset(shape.n, multiply.b_words());
  for (uint32_t i = 0, count = multiply.b_words() / 4; i < fragments.b.size(); ++i) {
    b.SetEightRows(*warp.In<Row>(fragments.b[i]), i / count * 8, i % count * 4);
  }
  a.Unpack(multiply.a, multiply.packing);
  b.Unpack(multiply.b, multiply.packing);

  if (multiply.counts_differences) {
    a.AppendComplement(/*complement_first=*/false);
    b.AppendComplement(/*complement_first=*/true);
  }
  if (multiply.sparse) {
    uint64_t metadata[16];
    ReadMetadata(warp.In(fragments.rest[0]), multiply.selector, multiply.a,
                 SparseChunks(multiply.a_words(), Bits(multiply.a)), metadata);
    a.Expand({warp, 0}, metadata, multiply.ordered);
  }
  if (multiply.scale_blocks != 0) {
    ReadScales(warp, multiply, fragments.rest.last(6), 2, a);
    ReadScales(warp, multiply, fragments.rest.last(3), 1, b);
  }
  AddToFragment(warp, multiply.accumulation, multiplier.Multiply(Tiling::kFragments), fragments.c,
                fragments.d);
}

void MultiplyDoubles(Warp& warp, const Instruction& instruction, Lanes lanes) {
#pragma STDC FENV_ACCESS ON
  RequireWholeWarp(warp, lanes);
  const auto& multiply = instruction.Detail<WarpMultiply>();
  const Fragments fragments(instruction, multiply);
  const uint32_t halves = multiply.shape.m / 8;
  std::fesetround(multiply.rounding == Rounding::kTowardZero ? FE_TOWARDZERO
                  : multiply.rounding == Rounding::kDown     ? FE_DOWNWARD
                  : multiply.rounding == Rounding::kUp       ? FE_UPWARD
                                                             : FE_TONEAREST);
  double sums[4][kWarpSize];
  for (uint32_t i = 0; i < fragments.d.size(); ++i) {
    std::copy_n(warp.In<double>(fragments.c[i]), kWarpSize, sums[i]);
    for (uint32_t k = 0; k < multiply.shape.k; ++k) {
      const double* a = warp.In<double>(fragments.a[k / 4 * halves + i / 2]) + k % 4;
      const double* b = warp.In<double>(fragments.b[k / 4]) + i % 2 * 4 + k % 4;
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
        sums[i][lane] = std::fma(a[lane / 4 * 4], b[lane % 4 * 8], sums[i][lane]);
      }
    }
  }
  std::fesetround(FE_TONEAREST);
  for (uint32_t i = 0; i < fragments.d.size(); ++i) {
    std::copy_n(sums[i], kWarpSize, warp.Out<double>(fragments.d[i]));
  }
}

// Volta's m8n8k4: lanes 4 q to 4 q + 3, with those 16 above them, do multiply q of four.
struct QuadPairMultiply {
  Accumulation accumulation;
  bool a_along_k, b_along_k;
};

void MultiplyInQuadPairs(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  const auto& multiply = instruction.Detail<QuadPairMultiply>();
  const bool c_halves = multiply.accumulation.c_type == Element::kF16;
  const bool d_halves = multiply.accumulation.d_type == Element::kF16;
  const Fragments fragments(instruction, 8 >> d_halves, 2, 2, 8 >> c_halves);
  const auto half = [&](Operands registers, uint32_t lane, uint32_t i) {
    return warp.In(registers[i / 2])[lane] >> i % 2 * 16 & 0xffff;
  };
  uint32_t d[8][kWarpSize] = {};
  for (uint32_t index = 0; index < 4 * 64; ++index) {
    const uint32_t quad = index / 64 * 4, row = index / 8 % 8, column = index % 8;
    const auto factor = [&](Operands registers, bool along_k, uint32_t i, uint32_t k) {
      const uint32_t lane = quad + i / 4 * 16 + (along_k ? i % 4 : k);
      return Decode(Element::kF16, half(registers, lane, along_k ? k : i % 4));
    };
    float product = 0;
    for (uint32_t k = 0; k < 4; ++k) {
      product += factor(fragments.a, multiply.a_along_k, row, k) *
                 factor(fragments.b, multiply.b_along_k, column, k);
    }
    const uint32_t half_lane = quad + row / 4 * 16 + row % 4;
    const uint32_t float_lane = quad + row / 4 * 16 + (row & 1) + (column & 2);
    const uint32_t float_register = (column & 5) + (row & 2);
    uint32_t sum = c_halves ? half(fragments.c, half_lane, column)
                            : warp.In(fragments.c[float_register])[float_lane];
    multiply.accumulation.Add(&product, &sum, &sum, 1);
    if (d_halves) {
      d[column / 2][half_lane] |= sum << column % 2 * 16;
    } else {
      d[float_register][float_lane] = sum;
    }
  }
  for (uint32_t i = 0; i < fragments.d.size(); ++i) {
    std::copy_n(d[i], kWarpSize, warp.Out(fragments.d[i]));
  }
}

void DecodeQuadPairs(Decoder& decoder, const QuadPairMultiply& multiply) {
  const Element c = multiply.accumulation.c_type, d = multiply.accumulation.d_type;
  if (c == Element::kF32 && d != c) decoder.Malformed("D must be f32 if C is");
  WriteVector(decoder, decoder[0], Bits(d) / 4, RegisterType(d));
  ReadVector(decoder, decoder[1], 2);
  ReadVector(decoder, decoder[2], 2);
  ReadVector(decoder, decoder[3], Bits(c) / 4, RegisterType(c));
  decoder.Run(MultiplyInQuadPairs, multiply);
}

// sm_120's .kind, with its block scaling. `types` has the scales' last.
void TakeKind(Decoder& decoder, std::vector<Element>& types, WarpMultiply& multiply) {
  const std::string_view kind =
      decoder.TakeAny({"kind::f8f6f4", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"});
  if (kind.empty()) return;
  NeedsSpecificTarget(decoder, 120, 129, "sm_120a or sm_120f");
  const bool in_bytes = kind.ends_with("f8f6f4");
  multiply.packing = in_bytes ? Packing::kInBytes : Packing::kDense;
  if (types.size() < 4 || !IsNarrowFloat(types[1]) ||
      (!in_bytes && (types[1] != Element::kE2m1 || types[2] != Element::kE2m1))) {
    decoder.Malformed("its kind does not multiply those types");
  }
  if (kind == "kind::f8f6f4") return;
  if (!decoder.Take("block_scale") || types.size() != 5) {
    decoder.Malformed("its kind needs .block_scale and the scales' type");
  }
  multiply.scale = types.back();
  types.pop_back();
  const uint32_t usual = in_bytes ? 1 : kind == "kind::mxf4" ? 2 : 0;
  const uint32_t blocks =
      decoder.TakeOne<uint32_t>({{"scale_vec::1X", 1}, {"scale_vec::2X", 2}, {"scale_vec::4X", 4}})
          .value_or(usual);
  if ((usual != 0 ? blocks != usual : blocks < 2) || types[0] != Element::kF32 ||
      (multiply.scale != Element::kUe8m0 && (multiply.scale != Element::kUe4m3 || blocks != 4))) {
    decoder.Malformed("its kind does not have those scales");
  }
  multiply.scale_blocks = blocks;
}

bool HasShape(const WarpMultiply& multiply, bool has_kind) {
  const auto [m, n, k] = multiply.shape;
  const bool doubles = multiply.a == Element::kF64;
  const uint32_t bits = k * (doubles ? 32 : multiply.element_bits()) >> multiply.sparse;
  if (n != 8 || (multiply.sparse && (doubles || multiply.a == Element::kB1))) return false;
  if (m == 8) return bits == 128 && !multiply.sparse && multiply.a >= Element::kF64;
  return m == 16 && (bits == 256 || (bits == 128 && !has_kind) || (bits == 512 && doubles));
}

void DecodeMma(Decoder& decoder) {
  TakeSyncAligned(decoder);
  WarpMultiply multiply = {.shape = TakeShape(decoder)};
  multiply.ordered = decoder.Take("sp::ordered_metadata");
  multiply.sparse = multiply.ordered || decoder.Take("sp");
  std::vector<Element> types = TakeElements(decoder);
  TakeKind(decoder, types, multiply);
  TakeArithmetic(decoder, types, multiply);
  const std::string_view a_layout = decoder.TakeAny({"row", "col"});
  const std::string_view b_layout = decoder.TakeAny({"row", "col"});
  if (multiply.shape == Shape{8, 8, 4} && multiply.a == Element::kF16 && !multiply.sparse &&
      !b_layout.empty()) {
    return DecodeQuadPairs(decoder, {multiply.accumulation, a_layout == "row", b_layout == "col"});
  }
  if (a_layout != "row" || b_layout != "col") decoder.Malformed("it needs .row.col");

  const bool has_kind = multiply.packing == Packing::kInBytes || multiply.scale_blocks != 0;
  if (IsNarrowFloat(multiply.a) && !has_kind) {
    if (!IsFp8(multiply.a) || !IsFp8(multiply.b)) decoder.Malformed("those types need a .kind");
    decoder.NeedsSm(89);
  }
  if (!HasShape(multiply, has_kind)) decoder.Malformed("those types do not have that shape");
  if (multiply.a == Element::kF64 && multiply.shape.m == 16) decoder.NeedsSm(90);

  const Element c = multiply.accumulation.c_type, d = multiply.accumulation.d_type;
  WriteVector(decoder, decoder[0], multiply.AccumulatorRegisters(d), RegisterType(d));
  ReadVector(decoder, decoder[1], multiply.a_registers(), RegisterType(multiply.a));
  ReadVector(decoder, decoder[2], multiply.b_registers(), RegisterType(multiply.b));
  ReadVector(decoder, decoder[3], multiply.AccumulatorRegisters(c), RegisterType(c));
  size_t next = 4;
  if (multiply.sparse) {
    decoder.Read(decoder[next++], kB32);
    multiply.selector =
        ReadSelector(decoder, decoder[next++], SparseChunks(multiply.a_words(), Bits(multiply.a)));
  }
  for (uint32_t side = 0; multiply.scale_blocks != 0 && side < 2; ++side) {
    ReadVector(decoder, decoder[next++], 1);
    ReadVector(decoder, decoder[next++], 2, kB16);
  }
  RunWarpMultiply(decoder, multiply);
}

const Opcodes opcodes = {{"mma", DecodeMma}};

}  // namespace

void TakeArithmetic(Decoder& decoder, std::span<const Element> types, WarpMultiply& multiply) {
  if (types.size() != 4 || !CanMultiply(types[1], types[2], types[0]) ||
      !CanMultiply(types[1], types[2], types[3])) {
    decoder.Malformed("it cannot multiply those types");
  }
  multiply.a = types[1];
  multiply.b = types[2];
  multiply.accumulation = {.c_type = types[3], .d_type = types[0]};
  if (multiply.a == Element::kB1) {
    const std::string_view operation = decoder.TakeAny({"xor", "and"});
    if (operation.empty() || !decoder.Take("popc"))
      decoder.Malformed("it needs .and.popc or .xor.popc");
    multiply.counts_differences = operation == "xor";
  } else if (types[0] == Element::kS32) {
    multiply.accumulation.saturate = decoder.Take("satfinite");
  } else if (types[0] == Element::kF64) {
    using enum Rounding;
    multiply.rounding =
        decoder
            .TakeOne<Rounding>(
                {{"rn", kNearestEven}, {"rz", kTowardZero}, {"rm", kDown}, {"rp", kUp}})
            .value_or(kNearestEven);
  }
}

Type RegisterType(Element element) {
  return element == Element::kF64 ? kF64 : element == Element::kF32 ? kF32 : kB32;
}

void RunWarpMultiply(Decoder& decoder, const WarpMultiply& multiply) {
  decoder.Run(multiply.a == Element::kF64 ? MultiplyDoubles : Multiply, multiply);
}

}  // namespace tenon::sim

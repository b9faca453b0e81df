#include "intrinsics/sim/instructions/matrix/fragments.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <string>

#include "intrinsics/sim/machine/report.h"

namespace tenon::sim {

Shape TakeShape(Decoder& decoder) {
  for (const std::string_view modifier : decoder.modifiers()) {
    Shape shape;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): three digits cannot overflow
    std::sscanf(std::string(modifier).c_str(), "m%3un%3uk%3u", &shape.m, &shape.n, &shape.k);
    if (shape.n == 0) continue;
    const std::string spelled =
        Format("m%un%u", shape.m, shape.n) + (shape.k == 0 ? "" : Format("k%u", shape.k));
    if (decoder.Take(spelled)) return shape;
  }
  decoder.Malformed("it has no shape");
}

std::vector<Element> TakeElements(Decoder& decoder) {
  std::vector<Element> elements;
  for (const std::string_view modifier :
       std::vector(decoder.modifiers().begin(), decoder.modifiers().end())) {
    const std::optional<Element> element = ElementNamed(modifier);
    if (element && decoder.Take(modifier)) elements.push_back(*element);
  }
  return elements;
}

uint32_t TakeRepeats(Decoder& decoder) {
  for (uint32_t count = 1; count <= 128; count *= 2) {
    if (decoder.Take(Format("x%u", count))) return count;
  }
  decoder.Malformed("it has no count, such as .x1");
}

void TakeSyncAligned(Decoder& decoder) {
  if (!decoder.Take("sync") || !decoder.Take("aligned"))
    decoder.Malformed("it needs .sync.aligned");
  decoder.Aligned();
}

void NeedsSpecificTarget(Decoder& decoder, uint32_t least, uint32_t most, const char* targets) {
  const std::string target(decoder.target());
  if (decoder.sm() < least || decoder.sm() > most ||
      !(target.ends_with('a') || target.ends_with('f'))) {
    decoder.Malformed(Format("it needs %s, and the target is %s", targets, target.c_str()));
  }
}

void ReadVector(Decoder& decoder, const ptx::Operand& vector, uint32_t count, Type type) {
  for (const ptx::Operand& element : decoder.Elements(vector, count)) decoder.Read(element, type);
}

void WriteVector(Decoder& decoder, const ptx::Operand& vector, uint32_t count, Type type) {
  for (const ptx::Operand& element : decoder.Elements(vector, count)) decoder.Write(element, type);
}

bool IsFp8(Element element) { return element == Element::kE4m3 || element == Element::kE5m2; }
bool IsNarrowFloat(Element element) {
  return element >= Element::kE4m3 && element <= Element::kE2m1;
}

bool CanMultiply(Element a, Element b, Element d) {
  using enum Element;
  if (a > kS32) return b > kS32 && Bits(a) == Bits(b) && d == kS32;
  if (IsNarrowFloat(a)) return IsNarrowFloat(b) && (d == kF32 || d == kF16);
  if (a != b) return false;
  if (a == kF16) return d == kF32 || d == kF16;
  return a == kF64 ? d == kF64 : (a == kBf16 || a == kTf32) && d == kF32;
}

void RequireWholeWarp(Warp& warp, Lanes lanes) {
  if (lanes == kAllLanes) return;
  Fail({warp, FirstLane(lanes)}, Fault::kUndefined,
       "all 32 lanes of a warp must run this, but lane %u %s", FirstLane(~lanes),
       (warp.live() & LaneBit(FirstLane(~lanes))) != 0 ? "does not" : "has exited or is absent");
}

uint64_t Uniform(Warp& warp, const Operand& operand, const char* what) {
  const size_t bytes = operand.bits == 64 ? 8 : 4;
  const auto* row = warp.In<std::byte>(operand);
  const uint64_t value = warp.Get(operand, 0);
  if (std::memcmp(row, row + bytes, (kWarpSize - 1) * bytes) == 0) return value;
  for (uint32_t lane = 1; lane < kWarpSize; ++lane) {
    if (warp.Get(operand, lane) == value) continue;
    Fail({warp, lane}, Fault::kUndefined,
         "its %s is %#" PRIx64 " and lane 0's is %#" PRIx64 ", but they must be the same", what,
         warp.Get(operand, lane), value);
  }
  return value;
}

void ReadSixteenRows(const Warp& warp, Operands registers, Panel& panel, uint32_t first_row) {
  for (uint32_t i = 0; i < registers.size(); ++i) {
    panel.SetEightRows(*warp.In<Row>(registers[i]), first_row + i % 2 * 8, i / 2 * 4);
  }
}

uint32_t ReadSelector(Decoder& decoder, const ptx::Operand& operand, uint32_t chunks) {
  const int64_t selector = decoder.Integer(operand);
  if (selector < 0 || selector >= 16 / chunks) {
    decoder.Malformed(Format("the sparsity selector of this shape is at most %u", 16 / chunks - 1));
  }
  return selector;
}

void ReadMetadata(const uint32_t* lanes, uint32_t selector, Element a, uint32_t chunks,
                  uint64_t* rows) {
  const uint32_t threads = chunks / 4;
  std::fill_n(rows, 16, 0);
  for (uint32_t row = 0; row < 8; ++row) {
    for (uint32_t i = 0; i < threads; ++i) {
      const uint64_t bits = lanes[4 * row + selector * threads + i];
      if (Bits(a) >= 16) {
        rows[row] |= (bits & 0xffff) << 16 * i;
        rows[row + 8] |= bits >> 16 << 16 * i;
      } else {
        rows[row + i % 2 * 8] |= bits << i / 2 * 32;
      }
    }
  }
}

void AddToFragment(Warp& warp, const Accumulation& accumulation, const float* products, Operands c,
                   Operands d) {
  const bool c_halves = accumulation.c_type == Element::kF16;
  const bool d_halves = accumulation.d_type == Element::kF16;
  // A register of D may be a later one of C.
  Row sums[128];
  for (uint32_t strip = 0; strip < d.size() << d_halves; ++strip) {
    const uint32_t* old = c.empty() ? nullptr : warp.In(c[strip >> c_halves]);
    uint32_t* sum = sums[strip].lanes;
    if (old != nullptr && c_halves) {
      for (uint32_t i = 0; i < kWarpSize; ++i) sum[i] = old[i] >> strip % 2 * 16;
      old = sum;
    }
    accumulation.Add(products + strip * kWarpSize, old, sum, kWarpSize);
  }
  for (uint32_t i = 0; i < d.size(); ++i) {
    Row& out = *warp.Out<Row>(d[i]);
    out = sums[i << d_halves];
    if (!d_halves) continue;
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      out.lanes[lane] |= sums[2 * i + 1].lanes[lane] << 16;
    }
  }
}

}  // namespace tenon::sim

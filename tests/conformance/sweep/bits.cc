// Oracles for bit operations, a bit or a byte at a time.
#include <algorithm>

#include "tests/conformance/sweep/sweep.h"

namespace tenon::conform {
namespace {

bool Bit(uint64_t value, uint32_t index) { return (value >> index & 1) != 0; }

uint64_t FromBits(uint32_t count, const std::function<bool(uint32_t)>& bit) {
  uint64_t value = 0;
  for (uint32_t i = 0; i < count; ++i) value |= uint64_t{bit(i)} << i;
  return value;
}

uint32_t SourceByte(const Function& f, uint32_t control, uint32_t byte) {
  const uint32_t choice = control % 4;
  if (f.Has("f4e")) return choice + byte;
  if (f.Has("b4e")) return (choice - byte) % 8;
  if (f.Has("rc8")) return choice;
  if (f.Has("ecl")) return std::max(choice, byte);
  if (f.Has("ecr")) return std::min(choice, byte);
  if (f.Has("rc16")) return choice % 2 * 2 + byte % 2;
  return control >> 4 * byte & 15;
}

uint32_t Reference32(const Function& f, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  const uint64_t both = uint64_t{b} << 32 | a;
  const auto limit = [&](uint32_t n) { return f.Has("wrap") ? n % 32 : std::min(n, 32U); };
  const std::string_view operation = f.Pick({"bmsk", "prmt", "bfe", "bfi", "shf", "dp4a"});
  if (operation == "dp4a") {
    for (; a != 0; a >>= 8, b >>= 8) {
      c += f.Has("s32") ? static_cast<int8_t>(a) * static_cast<int8_t>(b) : a % 256 * (b % 256);
    }
    return c;
  }
  return FromBits(32, [&](uint32_t i) {
    if (operation == "bmsk") return i >= limit(a) && i < limit(a) + limit(b);
    if (operation == "shf") return Bit(both, f.Has("l") ? 32 + i - limit(c) : i + limit(c));
    if (operation == "bfi") return i >= c && i < c + d ? Bit(a, i - c) : Bit(b, i);
    if (operation == "prmt") {
      const uint32_t source = SourceByte(f, c, i / 8);
      return Bit(both, source % 8 * 8 + (source < 8 ? i % 8 : 7));
    }
    if (i < c && b + i < 32) return Bit(a, b + i);
    return f.Has("s32") && c != 0 && Bit(a, std::min(b + c - 1, 31U));
  });
}

uint64_t Reference(const Function& f, const Operands& in) {
  if (f.params != "a") return Reference32(f, in[0], in[1], in[2], in[3]);
  const uint32_t width = f.name.ends_with("64") ? 64 : 32;
  const bool skipped = f.LastWord().starts_with('s') && Bit(in[0], width - 1);
  uint32_t leading = 0;
  while (leading < width && Bit(in[0], width - 1 - leading) == skipped) ++leading;
  const std::string_view operation = f.Pick({"bfind", "popc", "clz", "brev"});
  if (operation == "clz") return leading;
  if (operation == "brev")
    return FromBits(width, [&](uint32_t i) { return Bit(in[0], width - 1 - i); });
  if (operation == "bfind")
    return leading == width ? ~0U : f.Has("shiftamt") ? leading : width - 1 - leading;
  uint32_t ones = 0;
  for (uint32_t i = 0; i < width; ++i) ones += Bit(in[0], i);
  return ones;
}

void CheckBits(Context& c, const Function& f) {
  // A bit for each operand that is a position or a length.
  const uint32_t small = f.Has("bmsk")  ? 3
                         : f.Has("bfe") ? 6
                         : f.Has("bfi") ? 12
                         : f.Has("shf") ? 4
                                        : 0;
  std::vector<Operands> calls(512);
  for (Operands& call : calls) {
    call = Tabulate<uint64_t>(4, [&](size_t k) {
      if (Bit(small, k)) return c.Random(0, c.Random(0, 3) == 0 ? 255 : 34);
      return c.Random(INT64_MIN, INT64_MAX) >> (c.Random(0, 1) * c.Random(0, 63));
    });
  }
  c.Expect(RunLanes(c, f, calls),
           Tabulate<uint64_t>(calls.size(), [&](size_t i) { return Reference(f, calls[i]); }));
}

}  // namespace

TENON_CASES(bits) { RegisterSweep({"bits", "numbers", CheckBits}); }

}  // namespace tenon::conform

#include "intrinsics/sim/instructions/swizzle.h"

#include "intrinsics/sim/machine/report.h"

namespace tenon::sim {
namespace {

const char* NameOf(Swizzle swizzle) {
  constexpr const char* kNames[] = {"no swizzle",
                                    "the 32-byte swizzle",
                                    "the 64-byte swizzle",
                                    "the 128-byte swizzle",
                                    "the 128-byte swizzle of 32-byte atoms",
                                    "the 128-byte swizzle of 64-byte atoms"};
  return kNames[static_cast<size_t>(swizzle) - 1];
}

}  // namespace

std::optional<Swizzle> SwizzleOfRows(std::span<const uint32_t, 8> offsets) {
  for (const Swizzle swizzle : {Swizzle::k128, Swizzle::k64, Swizzle::k32}) {
    const uint32_t span = 8U << static_cast<uint32_t>(swizzle);
    // A swizzle undoes itself.
    const auto plain = [&](uint32_t row) {
      return offsets[row] ^ (offsets[row] >> 3 & (span - 16));
    };
    uint32_t row = 1;
    while (row < offsets.size() && plain(row) == plain(0) + row * span) ++row;
    if (row == offsets.size()) return swizzle;
  }
  return std::nullopt;
}

void CheckSwizzle(Thread thread, const Span& tile, Swizzle swizzle, const char* owner,
                  const char* reader) {
  const Stamp& write = tile.region->shadow.LastWrite(tile.offset());
  const auto written = static_cast<Swizzle>(write.tag);
  if (write.empty() || written < Swizzle::kNone || written > Swizzle::k128In64 ||
      written == swizzle || !FirstWarning(thread.warp, Fault::kSwizzle)) {
    return;
  }
  Report(thread, Fault::kSwizzle,
         Format("%s's %s has %s, but the tile was written with %s", owner, reader, NameOf(swizzle),
                NameOf(written)))
      .Also("the tile is written", write.origin())
      .Remedy("read the tile with the swizzle that wrote it")
      .Warn();
}

}  // namespace tenon::sim

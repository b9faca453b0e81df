// Swizzles of shared memory. A write whose swizzle is known carries it as its Access::Tag, so that
// a reader with another one can be warned.
#pragma once

#include <optional>
#include <span>

#include "intrinsics/sim/machine/memory.h"

namespace tenon::sim {

// A tag of 0 says nothing.
enum class Swizzle : uint8_t { kNone = 1, k32, k64, k128, k128In32, k128In64 };

// The swizzle under which these are the same 16 bytes of eight rows in turn, if there is one.
std::optional<Swizzle> SwizzleOfRows(std::span<const uint32_t, 8> offsets);

// Warns if the first byte of `tile` was written with another. The reader is `owner`'s `reader`.
void CheckSwizzle(Thread thread, const Span& tile, Swizzle swizzle, const char* owner,
                  const char* reader);

}  // namespace tenon::sim

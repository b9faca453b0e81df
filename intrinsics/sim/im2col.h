// The rows of an im2col copy.
#pragma once

#include "intrinsics/sim/tma.h"

namespace tenon::sim {

// A row for each pixel. A store has no offsets.
TensorRows Im2colRows(const void* map, std::initializer_list<int32_t> coordinates,
                      std::initializer_list<uint32_t> offsets = {});

}  // namespace tenon::sim

// TMA's tile::gather4 and tile::scatter4.
#pragma once

#include <array>

#include "intrinsics/sim/tma.h"

namespace tenon::sim {

// The column, then four rows.
using FourRows = std::array<int32_t, 5>;

TensorRows ListedRows(const void* map, const FourRows& coordinates);

void TmaGather4(tenon_shared_t destination, const void* map, const FourRows& coordinates,
                tenon_shared_t mbarrier);
void TmaGather4Multicast(tenon_shared_t destination, const void* map, const FourRows& coordinates,
                         tenon_shared_t mbarrier, uint32_t mask);
void TmaScatter4(const void* map, const FourRows& coordinates, tenon_shared_t source);

}  // namespace tenon::sim

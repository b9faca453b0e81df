#include "intrinsics/sim/tma_rows.h"

#include <algorithm>

#include "intrinsics/sim/core/report.h"

namespace tenon::sim {

TensorRows ListedRows(const void* map, const FourRows& coordinates) {
  TensorRows rows = TiledRows(map, {coordinates[0], coordinates[1]});
  if (rows.map.box[1] != 1) {
    Fail(Fault::kUndefined, "the map's box must be one row high, and is %d", rows.map.box[1]);
  }
  rows.rows = 4;
  std::ranges::copy(coordinates, rows.operands.begin());
  rows.origin = [](const TensorRows& self, uint32_t row) {
    return TensorRows::Coordinates{self.operands[0], self.operands[1 + row]};
  };
  return rows;
}

void TmaGather4(tenon_shared_t destination, const void* map, const FourRows& coordinates,
                tenon_shared_t mbarrier) {
  LoadRows(ListedRows(map, coordinates), Locate(destination, 0, 1).address(),
           Locate(mbarrier, 0, 1).address());
}

void TmaGather4Multicast(tenon_shared_t destination, const void* map, const FourRows& coordinates,
                         tenon_shared_t mbarrier, uint32_t mask) {
  LoadRowsMulticast(ListedRows(map, coordinates), destination, mbarrier, mask);
}

void TmaScatter4(const void* map, const FourRows& coordinates, tenon_shared_t source) {
  if (const int32_t lowest = std::ranges::min(coordinates); lowest < 0) {
    Fail(Fault::kOutOfRange, "a store's coordinate is %d, and must not be negative", lowest);
  }
  StoreRows(ListedRows(map, coordinates), source);
}

}  // namespace tenon::sim

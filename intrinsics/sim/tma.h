// Tensor copies. Any mode is a list of rows, so the tiled one here is only the first user.
#pragma once

#include <array>
#include <initializer_list>

#include "intrinsics/sim/core/memory.h"
#include "intrinsics/sim/tensor_map.h"

namespace tenon::sim {

// Shared memory holds `rows` rows of `columns` elements one after another, under the map's swizzle.
// What lies outside the tensor is filled on a load and dropped on a store.
struct TensorRows {
  using Coordinates = std::array<int64_t, 5>;

  TensorMap map;
  uint32_t rows;
  uint32_t columns;
  // Where in the tensor a row starts.
  Coordinates (*origin)(const TensorRows& self, uint32_t row);
  std::array<int32_t, 8> operands;  // the instruction's, for `origin`
};

// The box of a tiled map at these coordinates.
TensorRows TiledRows(const void* map, std::initializer_list<int32_t> coordinates);

void LoadRows(const TensorRows& rows, tenon_peer_t destination, tenon_peer_t mbarrier);
// Into each block of the mask, at the same offsets.
void LoadRowsMulticast(const TensorRows& rows, tenon_shared_t destination, tenon_shared_t mbarrier,
                       uint32_t mask);

// The .cta_group::2 forms, whose mbarrier may be in the other block of the destination's pair.
void LoadRowsInPair(const TensorRows& rows, tenon_peer_t destination, tenon_peer_t mbarrier);
void LoadRowsMulticastInPairs(const TensorRows& rows, tenon_shared_t destination,
                              tenon_peer_t mbarrier, uint32_t mask);
void PrefetchRows(const TensorRows& rows);

// Joins this thread's bulk group. `reduce`, if given, folds a run of elements into the tensor.
using Reduction = void (*)(tenon_element element, std::byte* to, const std::byte* from,
                           uint32_t bytes);
void StoreRows(const TensorRows& rows, tenon_shared_t source, Reduction reduce = nullptr);

void TmaLoad(tenon_shared_t destination, const void* map,
             std::initializer_list<int32_t> coordinates, tenon_shared_t mbarrier);
void TmaLoadMulticast(tenon_shared_t destination, const void* map,
                      std::initializer_list<int32_t> coordinates, tenon_shared_t mbarrier,
                      uint32_t mask);
void TmaStore(const void* map, std::initializer_list<int32_t> coordinates, tenon_shared_t source,
              Reduction reduce = nullptr);
void PrefetchTensorMap(const void* map);

}  // namespace tenon::sim

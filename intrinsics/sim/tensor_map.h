// What the 128 bytes of a tensor map hold in the simulator.
#pragma once

#include <cstdint>

#include "tenon/host.h"

namespace tenon::sim {

// The fields of tenon_tensor_map_desc, with its defaults filled in.
struct TensorMap {
  static tenon_tensor_map Encode(const tenon_tensor_map_desc& desc);
  // Fails unless `map` is aligned, in reach, and was made for the simulator.
  static TensorMap Read(const void* map);

  // As Read, for a copy: it also fails on a map that TMA could still see as it was.
  static TensorMap ReadFenced(const void* map);

  uint32_t element_bytes() const;

  uintptr_t base;
  uint64_t sizes[5];
  uint64_t pitches[4];
  uint32_t mark;
  uint16_t box[5];
  uint16_t channels, pixels;  // im2col; 0 in a tiled map
  int16_t lower_corner[3], upper_corner[3];
  uint8_t element_strides[5];
  uint8_t element;  // a tenon_element
  uint8_t rank;
  uint8_t swizzle_bytes, swizzle_atom_bytes, interleave_bytes;
  uint8_t nan_fill;
  bool unreleased;   // a kernel has edited it, and no release fence has followed
  uint32_t version;  // counts kernels' writes, so that a block can tell a map it has not acquired
};

// tensormap.replace: the caller sets one field.
TensorMap* EditTensorMap(void* map);
TensorMap* EditTensorMap(tenon_shared_t map);
void PublishTensorMap(void* destination, tenon_shared_t source);
void ReleaseTensorMaps();
void AcquireTensorMap(const void* map);

}  // namespace tenon::sim

// The one parameter of the tile copy benchmarks' kernels.
#pragma once

#include "tenon/types.h"

struct TileCopy {
  tenon_tensor_map source_map;
  uint16_t *source, *destination;
  int64_t rows, columns, source_pitch, destination_pitch;  // in elements
  const int32_t *from, *to;  // row r goes from row from[r] to row to[r]; null means r
};

struct TileSize {
  uint32_t rows, columns;
};

// Each block, of 128 threads, copies one tile.
constexpr TileSize kWideTile = {8, 512}, kRowsTile = {16, 256}, kSquareTile = {64, 64},
                   kAccumulatorTile = {64, 128};

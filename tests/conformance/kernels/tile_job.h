// One block's work in the tile cases, with every argument a run-time value.
#pragma once

#include "tenon/types.h"

enum class TileRows : uint32_t { kDense, kByTile, kIndexed32, kIndexed64 };
enum class TileCompletion : uint32_t { kWait, kGroup, kMbarrier };

// A block has this many threads, and its tile lies somewhere in this much shared memory.
constexpr uint32_t kTileBlockThreads = 96, kTileArenaBytes = 12288;
constexpr uint32_t kTileSharedBytes = kTileArenaBytes + 1024 + 16;

// An accumulator's columns: less than one of the epilogue's strips, and more. Neither is a multiple
// of the 32 that are staged at once.
constexpr uint32_t kNarrowFragment = 56, kWideFragment = 168;

struct TileJob {
  void* matrix;
  int64_t rows, columns, pitch, row, column;
  const void* indices;
  int64_t index_count;
  TileRows row_source;
  uint32_t tile_offset, tile_rows, tile_columns, element_bytes, swizzle;
  // The copy's threads start at `first_thread`. With no columns, `thread_rows` is a plain count.
  uint32_t first_thread, thread_rows, thread_columns;
  TileCompletion completion;
  uint8_t* arena;  // shared memory's image: written after a load, read before a store
};

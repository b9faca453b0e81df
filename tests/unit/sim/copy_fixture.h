// A kernel around one test's copies, and memory in which each 16-byte piece holds its own number.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

#include "tests/unit/sim/simulator.h"

namespace tenon::sim {

// Expects `bytes` on %bar, and waits for its first phase.
inline std::string Await(uint32_t bytes) {
  return "mbarrier.arrive.expect_tx.shared.b64 _, [%bar], " + std::to_string(bytes) + R"(;
      { again: mbarrier.try_wait.parity.shared.b64 %p, [%bar], 0; @!%p bra again; })";
}

// A test's PTX has %global, %map (a parameter), %tile and %bar (initialised, with a count of 1),
// %thread and %rank, %first (true in thread 0), and the spare registers %p, %h, %a to %d, %x and
// %y.
class CopyTest : public testing::Test {
 protected:
  static constexpr size_t kGlobalBytes = 64 << 10, kTileBytes = 20 << 10;
  static constexpr uint16_t kUntouched = 0xeeee;

  // The kind and text of the first report, whose kind is the same on every seed. Empty if none is
  // made.
  std::string Run(const std::string& body) {
    const std::string first = RunOnce(body, 0);
    for (uint64_t seed = 1; seed < 4; ++seed) {
      const std::string other = RunOnce(body, seed);
      EXPECT_EQ(other.substr(0, other.find(':')), first.substr(0, first.find(':'))) << other;
    }
    return first;
  }

  std::string RunOnce(const std::string& body, uint64_t seed) {
    try {
      Simulator simulator(Kernel(body), {.target = target_});
      auto* global = simulator.Allocate<uint16_t>(kGlobalBytes / 2);
      auto* tiles = simulator.Allocate<uint16_t>(blocks_ * kTileBytes / 2);
      std::ranges::copy(global_before_, global);
      for (size_t rank = 0; rank < blocks_; ++rank) {
        std::ranges::copy(tile_before_, tiles + rank * kTileBytes / 2);
      }
      map_.base = global;
      tenon_tensor_map map = {};
      if (map_.rank != 0) map = host::EncodeTensorMap(simulator.device(), map_);
      const std::string text = simulator.Run("copy", seed,
                                             {.grid = {blocks_},
                                              .block = {threads_},
                                              .cluster = {blocks_},
                                              .shared_bytes = kTileBytes + 64},
                                             map, global, tiles);
      global_.assign(global, global + kGlobalBytes / 2);
      tiles_.assign(tiles, tiles + blocks_ * kTileBytes / 2);
      return simulator.reports.empty() ? text : simulator.reports[0].kind + ": " + text;
    } catch (const host::Error& refusal) {
      return refusal.what();
    }
  }

  // Each piece's number in hexadecimal, "z" for zeros or "." if untouched, up to the last touched.
  std::string Tile(size_t rank = 0) const {
    std::ostringstream text;
    for (size_t at = 0; at < kTileBytes / 2; at += 8) {
      const uint16_t* piece = &tiles_[rank * kTileBytes / 2 + at];
      if (!std::equal(piece, piece + 7, piece + 1)) {
        text << "? ";
      } else if (*piece == kUntouched || *piece == 0) {
        text << (*piece == 0 ? "z " : ". ");
      } else {
        text << std::hex << *piece - kGlobalMark << ' ';
      }
    }
    return text.str().substr(0, text.str().find_last_not_of(". ") + 1);
  }

  // "a<1" for each global piece, here number 0xa, that now holds a piece of a numbered tile.
  std::string Stored() const {
    std::ostringstream text;
    for (size_t at = 0; at < global_.size(); at += 8) {
      if (global_[at] != kGlobalMark + at / 8) {
        text << std::hex << at / 8 << '<' << global_[at] - kTileMark << ' ';
      }
    }
    return text.str().substr(0, text.str().size() - 1);
  }

  static std::vector<uint16_t> Numbered(size_t bytes, uint16_t mark) {
    std::vector<uint16_t> halves(bytes / 2);
    for (size_t i = 0; i < halves.size(); ++i) halves[i] = mark + i / 8;
    return halves;
  }
  void NumberTile() { tile_before_ = Numbered(kTileBytes, kTileMark); }

  template <class T>
  static void Put(std::vector<uint16_t>& memory, size_t offset, const std::vector<T>& values) {
    std::memcpy(reinterpret_cast<char*>(memory.data()) + offset, values.data(),
                values.size() * sizeof(T));
  }
  template <class T>
  static std::vector<T> Get(const std::vector<uint16_t>& memory, size_t offset, size_t count) {
    std::vector<T> values(count);
    std::memcpy(values.data(), reinterpret_cast<const char*>(memory.data()) + offset,
                count * sizeof(T));
    return values;
  }

  const char* target_ = "sm_90a";
  uint32_t threads_ = 1, blocks_ = 1;  // in one cluster
  tenon_tensor_map_desc map_ = {};     // of %global, unless its rank is 0
  std::vector<uint16_t> global_before_ = Numbered(kGlobalBytes, kGlobalMark);
  std::vector<uint16_t> tile_before_ = std::vector<uint16_t>(kTileBytes / 2, kUntouched);
  std::vector<uint16_t> global_, tiles_;  // afterwards

 private:
  static constexpr uint16_t kGlobalMark = 0x1000, kTileMark = 0x4000;

  std::string Kernel(const std::string& body) const {
    const std::string each_piece = R"(
        mov.u32 %a, 0;
        next: cvt.u64.u32 %x, %a; add.u64 %x, %x, %saved; add.u32 %b, %a, %tile;)";
    const std::string until_end = "add.u32 %a, %a, 16; setp.lt.u32 %p, %a, " +
                                  std::to_string(kTileBytes) + "; @%p bra next; skip: }\n";
    return std::string(".version 8.8\n.target ") + target_ + R"(
      .address_size 64
      .extern .shared .align 1024 .b8 memory[];
      .entry copy(.param .align 64 .b8 map[128], .param .u64 buffer, .param .u64 tiles) {
        .reg .pred %p, %first;
        .reg .b16 %h;
        .reg .b32 %a, %b, %c, %d, %tile, %bar, %thread, %rank;
        .reg .b64 %x, %y, %global, %map, %saved, %half<2>;
        cvta.param.u64 %map, map;
        ld.param.u64 %global, [buffer];
        ld.param.u64 %saved, [tiles];
        mov.u32 %thread, %tid.x;
        mov.u32 %rank, %ctaid.x;
        mov.u32 %tile, memory;
        add.u32 %bar, %tile, )" +
           std::to_string(kTileBytes) + ";\nmad.wide.u32 %saved, %rank, " +
           std::to_string(kTileBytes) + R"(, %saved;
        setp.eq.u32 %first, %thread, 0;
        @%first mbarrier.init.shared.b64 [%bar], 1;
        { @!%first bra skip;)" +
           each_piece + R"(
        ld.global.v2.b64 {%half0, %half1}, [%x]; st.shared.v2.b64 [%b], {%half0, %half1};)" +
           until_end + "fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;\n{" +
           body +
           R"(}
        barrier.cluster.arrive; barrier.cluster.wait;
        { @!%first bra skip;)" +
           each_piece + R"(
        ld.shared.v2.b64 {%half0, %half1}, [%b]; st.global.v2.b64 [%x], {%half0, %half1};)" +
           until_end + "}";
  }
};

}  // namespace tenon::sim

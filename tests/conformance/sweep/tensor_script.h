// tcgen05 calls that one thread makes in turn, on random shared and tensor memory.
#pragma once

#include "tests/conformance/matrix/elements.h"
#include "tests/conformance/sweep/sweep.h"
#include "tests/conformance/sweep/tensor_job.h"

namespace tenon::conform {

inline uint32_t BlockGroup(const Function& function) { return function.Has("cta_group_2") ? 2 : 1; }

class TensorScript {
 public:
  TensorScript(Context& c, uint32_t blocks, uint32_t columns);

  uint32_t& Cell(uint32_t block, uint32_t lane, uint32_t column) {
    return cells.at((block * kTensorLanes + lane) * columns_ + column);
  }
  // Writes a row of a tile that runs along K.
  void PutRow(uint32_t block, const OperandTile& tile, uint32_t row, const Bytes& bytes);

  // `descriptors` are the parameters that name a tile of the shared image.
  void Add(std::string_view name, Arguments arguments,
           const std::map<std::string_view, OperandTile>& descriptors = {});
  void Commit(uint32_t group);
  // Runs on the cells as they are, and gives them as they are afterwards.
  std::vector<uint32_t> Run(void* fragments = nullptr);
  void Expect(const std::vector<uint32_t>& actual) const;

  std::vector<uint32_t> cells;
  uint32_t waiters = 0;

 private:
  Context& c_;
  uint32_t blocks_, columns_;
  Bytes images_;
  std::vector<Step> steps_;
};

// Registers a case for each function that `accept` takes, on the kernel for its block group.
void RegisterTensorSweep(void (*check)(Context&, const Function&), bool (*accept)(const Function&));

}  // namespace tenon::conform

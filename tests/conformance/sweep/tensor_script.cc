#include "tests/conformance/sweep/tensor_script.h"

#include <algorithm>

namespace tenon::conform {

TensorScript::TensorScript(Context& c, uint32_t blocks, uint32_t columns)
    : cells(c.RandomVector<uint32_t>(blocks * kTensorLanes * columns, 0, UINT32_MAX)),
      c_(c),
      blocks_(blocks),
      columns_(columns),
      images_(c.RandomVector<uint8_t>(blocks * kTensorImageBytes, 0, 255)) {}

void TensorScript::PutRow(uint32_t block, const OperandTile& tile, uint32_t row,
                          const Bytes& bytes) {
  for (uint32_t i = 0; i < bytes.size(); ++i) {
    images_.at(block * kTensorImageBytes + tile.Index(row, i, 8)) = bytes[i];
  }
}

void TensorScript::Add(std::string_view name, Arguments arguments,
                       const std::map<std::string_view, OperandTile>& descriptors) {
  constexpr uint64_t kBlackwell = uint64_t{1} << 46;
  for (const auto& [param, tile] : descriptors) arguments[param] = tile.Descriptor() | kBlackwell;
  const Function& function = FindFunction(name);
  Step& step = steps_.emplace_back(MakeStep(function, arguments));
  const std::vector<std::string_view> params = function.ParamNames();
  for (size_t i = 0; i < params.size(); ++i) step.result |= descriptors.count(params[i]) << i;
}

void TensorScript::Commit(uint32_t group) {
  Add(Text("tcgen05_commit_cta_group_", group), {{"mbarrier", kTensorMbarrier}});
  waiters = 1;
}

std::vector<uint32_t> TensorScript::Run(void* fragments) {
  const auto memory = c_.Input(cells);
  const TensorJob job = {.steps = c_.Input(steps_).data(),
                         .images = c_.Input(images_).data(),
                         .cells = memory.data(),
                         .fragments = fragments,
                         .step_count = static_cast<uint32_t>(steps_.size()),
                         .columns = columns_,
                         .waiters = waiters};
  c_.Launch({.grid = {blocks_},
             .block = {kTensorLanes},
             .cluster = {blocks_},
             .shared_bytes = kTensorImageBytes + 2048},
            c_.Input(std::vector{job}));
  return memory.Read();
}

void TensorScript::Expect(const std::vector<uint32_t>& actual) const {
  c_.Expect(actual, cells, "tensor memory, by lane", columns_);
}

void RegisterTensorSweep(void (*check)(Context&, const Function&),
                         bool (*accept)(const Function&)) {
  for (const Function& function : SweptFunctions()) {
    if (!function.Has("tcgen05") || !accept(function)) continue;
    RegisterCall(function,
                 function.registers != 0 ? "sweep_tensor_moves"
                                         : Text("sweep_tensor_", BlockGroup(function)),
                 check);
  }
}

}  // namespace tenon::conform

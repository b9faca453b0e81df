#include "intrinsics/sim/instructions/matrix/overlap.h"

#include <algorithm>
#include <unordered_set>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

constexpr size_t kMostSteps = 128;

struct ComparedPatterns : State {
  std::unordered_set<uint64_t> hashes;
};

}  // namespace

void OperandOverlap::Add(Thread thread, uint64_t series, char name,
                         const MatrixDescriptor& descriptor, const TileShape& shape) {
  if (steps_.size() == kMostSteps) steps_.clear();
  if (steps_.empty()) pattern_ = 0;
  const Step step = {series, name, descriptor, shape, thread.warp.origin(thread.lane)};
  const auto first = std::ranges::find(steps_, name, &Step::name);
  const uint32_t distance = first == steps_.end() ? 0 : descriptor.start - first->descriptor.start;
  for (const uint32_t field : {step.origin.site, distance, descriptor.leading, descriptor.stride,
                               static_cast<uint32_t>(descriptor.swizzle)}) {
    pattern_ = (std::rotl(pattern_, 23) ^ field) * 0x9e3779b97f4a7c15;
  }
  if (thread.warp.launch->states.Get<ComparedPatterns>().hashes.insert(pattern_).second) {
    Compare(thread, step);
  }
  steps_.push_back(step);
}

void OperandOverlap::Compare(Thread thread, const Step& step) const {
  const uint32_t rank = thread.warp.block->rank;
  const SharedTile tile(thread, rank, step.descriptor, step.shape);
  const std::unordered_set<uint32_t> pieces(tile.addresses().begin(), tile.addresses().end());
  for (const Step& earlier : steps_) {
    if (earlier.series != step.series || earlier.name != step.name ||
        earlier.descriptor.start == step.descriptor.start) {
      continue;
    }
    const SharedTile other(thread, rank, earlier.descriptor, earlier.shape);
    const auto addresses = other.addresses();
    const auto shared =
        std::ranges::find_if(addresses, [&](uint32_t at) { return pieces.contains(at); });
    if (shared == addresses.end() || !FirstWarning(thread.warp, Fault::kOperandOverlap)) continue;
    Report(thread, Fault::kOperandOverlap,
           Format("it reads shared address %#x as one part of %c, and an earlier multiply into "
                  "the same accumulator reads it as another",
                  *shared, step.name))
        .Also("that multiply starts", earlier.origin)
        .Remedy(Format("check %c's strides, its transposition and its step along K, unless the "
                       "operands are meant to slide, as a convolution's do",
                       step.name))
        .Warn();
  }
}

}  // namespace tenon::sim

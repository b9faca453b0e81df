#include "intrinsics/sim/core/threads.h"

#include "intrinsics/sim/core/operation.h"
#include "intrinsics/sim/core/shared_memory.h"

namespace tenon::sim {

State& States::Add(const void* key, State* state) {
  entries_.push_back({key, std::unique_ptr<State>(state)});
  return *state;
}

// These two count, because a hook may add a state.
void States::ThreadExited(Thread& thread) {
  for (size_t i = 0; i < entries_.size(); ++i) entries_[i].state->ThreadExited(thread);
}

void States::Finish() {
  for (size_t i = 0; i < entries_.size(); ++i) entries_[i].state->Finish();
}

Block::Block() = default;
Block::~Block() = default;

Cluster::Cluster() : operations(std::make_unique<OperationPool>()) {}
Cluster::~Cluster() = default;

}  // namespace tenon::sim

// What a family of instructions keeps for itself on a warp, a block, a cluster or a launch.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

namespace tenon::sim {

struct Thread;

struct State {
  virtual ~State() = default;
  // Some lanes of a warp within the owner have exited. `last` is one of them.
  virtual void LanesExited(const Thread& /*last*/) {}
  // Every thread of the owner has exited. Not called for a launch.
  virtual void Finish(const Thread& /*last*/) {}
};

class States {
 public:
  States() = default;
  States(States&&) = default;
  States& operator=(States&&) = default;

  // Made on first use, from `arguments`.
  template <class T, class... Arguments>
  T& Get(Arguments&&... arguments) {
    const size_t index = IndexOf<T>();
    if (index >= states_.size()) states_.resize(index + 1);
    if (states_[index] == nullptr) {
      auto state = std::make_unique<T>(arguments...);
      states_[index] = std::move(state);
    }
    return static_cast<T&>(*states_[index]);
  }

  template <class Visit>
  void ForEach(Visit visit) {
    // By index, since a visit may add a state.
    for (size_t i = 0; i < states_.size(); ++i) {
      if (states_[i] != nullptr) visit(*states_[i]);
    }
  }
  void Clear() { states_.clear(); }

 private:
  template <class T>
  static size_t IndexOf() {
    static const size_t index = next_index_++;
    return index;
  }

  static inline std::atomic<size_t> next_index_ = 0;
  std::vector<std::unique_ptr<State>> states_;
};

}  // namespace tenon::sim

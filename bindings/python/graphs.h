// Python objects that live as long as a CUDA graph.
//
// The driver says that a graph has gone on a thread of its own, which may neither free device
// memory nor wait for the interpreter. So the objects are dropped by a later call from Python.
#pragma once

#include <atomic>

#include "bindings/python/convert.h"

namespace tenon::python {

struct Held {
  nb::object object;
  Held* next = nullptr;
};

inline std::atomic<Held*> no_longer_held = nullptr;

inline void HoldForGraph(tenon_device* device, tenon_stream stream, nb::object object) {
  const auto release = [](void* pointer) {
    auto* held = static_cast<Held*>(pointer);
    while (!no_longer_held.compare_exchange_weak(held->next, held)) {
    }
  };
  Check(tenon_graph_hold(device, stream, release, new Held{std::move(object)}));
}

inline void ReleaseAfterGraphs() {
  if (no_longer_held.load(std::memory_order_relaxed) == nullptr) return;
  for (Held* held = no_longer_held.exchange(nullptr); held != nullptr;) {
    delete std::exchange(held, held->next);
  }
}

}  // namespace tenon::python

// The harness of tenon-bench-sim. Each source file in this folder registers workloads.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "tenon/host_cxx.h"

namespace tenon::bench {

// A simulator of the workload's own, in a process of its own.
class Simulation {
 public:
  Simulation();

  tenon_device* device() const { return device_.get(); }
  // `file` is the stem of a source in kernels/.
  tenon_kernel* GetKernel(const std::string& file, const std::string& name);

  // Lets kernels use the vector in place.
  template <class T>
  T* Lend(std::vector<T>& values) {
    Register(values.data(), values.size() * sizeof(T));
    return values.data();
  }

  // Reports the CPU time and the instructions of `launch`.
  void Time(const std::function<void()>& launch);
  // Throws unless the result is right.
  static void Check(bool right);

 private:
  void Register(void* pointer, size_t bytes);

  host::Device device_;
  std::vector<host::Module> modules_;
};

using Workload = void (*)(Simulation&);

// At namespace scope: `const Workloads workloads = {{"stream", Stream}};`
struct Workloads {
  Workloads(std::initializer_list<std::pair<std::string, Workload>> workloads);
};

}  // namespace tenon::bench

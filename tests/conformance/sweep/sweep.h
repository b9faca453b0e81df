// A case for each function of a family. The catalog gives the calls, and an oracle works out from a
// function's name what it must do, so a new variant is run with no edit here, or fails until its
// oracle knows it.
#pragma once

#include <map>
#include <string_view>

#include "tests/conformance/case.h"
#include "tests/conformance/sweep/step.h"

namespace tenon::conform {

struct Function {
  // Whether the name has these words in a row: Has("load_multicast").
  bool Has(std::string_view words) const;
  // The last of these that the name has.
  std::string_view Pick(std::initializer_list<std::string_view> choices) const;
  std::string_view LastWord() const { return name.substr(name.rfind('_') + 1); }
  std::vector<std::string_view> ParamNames() const;

  uint32_t id;
  std::string_view family;
  std::string_view name;    // without tenon_
  std::string_view params;  // their names, separated by spaces
  std::string_view target;  // the one that it is simulated on
  const char* targets;

  // For tcgen05: the value of an immediate that the kernel fixes, and a moved fragment's length and
  // layout.
  uint32_t fixed;
  uint32_t registers;
  uint32_t (*row)(uint32_t thread, uint32_t i);
  uint32_t (*column)(uint32_t thread, uint32_t i);
};

std::span<const Function> SweptFunctions();
const Function& FindFunction(std::string_view name);
void RegisterCall(const Function& function, const std::string& kernel,
                  void (*check)(Context&, const Function&), Backends backends = kBoth);

struct Sweep {
  std::string_view family;
  std::string kernel;  // in sweep/kernels.cc
  void (*check)(Context&, const Function&);
  bool (*accept)(const Function&) = nullptr;
  Backends backends = kBoth;
};
void RegisterSweep(const Sweep& sweep);

using Operands = std::vector<uint64_t>;

// Thread i makes the call with calls[i], in blocks of 64 threads. Gives each one's result.
Operands RunLanes(Context& c, const Function& function, const std::vector<Operands>& calls,
                  uint32_t mask = ~0U);

// By parameter name. A function takes the ones that it has.
using Arguments = std::map<std::string_view, uint64_t>;
using Bytes = std::vector<uint8_t>;

Step MakeStep(const Function& function, const Arguments& arguments);

inline uint64_t Address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
inline uint64_t InBlock(uint64_t rank, uint32_t offset) { return rank << 32 | offset; }

// Calls that one thread makes in turn, from the families of the case's kernel.
class Script {
 public:
  // Each block's shared memory starts with random bytes.
  explicit Script(Context& c, uint32_t blocks = 1);

  // Returns the step's number.
  size_t Add(std::string_view name, const Arguments& arguments = {}, uint32_t rank = 0);
  // The latest step takes this parameter, if it has it, from the result of an earlier one, which
  // feeds no other.
  void Feed(std::string_view param, size_t from);
  void Run();
  uint64_t Result(size_t step) const { return steps_[step].result; }

  Bytes shared;                          // kScriptBytes for each block; Run updates it
  std::vector<uint32_t> expected_bytes;  // on each block's kCopyMbarrier

 private:
  Context& c_;
  std::vector<Step> steps_;
  const Function* latest_ = nullptr;
  std::map<size_t, std::pair<size_t, size_t>> feeds_;  // to a step and an argument
};

std::string Hex(const Operands& values);

}  // namespace tenon::conform

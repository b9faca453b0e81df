// What the generated C symbols need from the core, and the tables that they give it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

namespace tenon::sim {

struct TargetInfo {
  const char* name;
  int sm;
  uint32_t shared_bytes;
};

struct Symbol {
  const char* name;
  uint32_t targets;  // a bit for each entry of Targets()
};

std::span<const TargetInfo> Targets();
// Sorted by name. A function is known by its index here.
std::span<const Symbol> Symbols();

// Starts a primitive: checks the target, records the call, and now and then lets others run.
void Enter(int function);
[[noreturn]] void Unmodelled(int function);
// Traps, as the bitcode does, on a value that the instruction cannot take.
void RequireImmediate(const char* name, int64_t value, std::initializer_list<int64_t> legal);

// The same for a composite, which reports then name until it returns.
class InComposite {
 public:
  explicit InComposite(int function);
  InComposite(const InComposite&) = delete;
  ~InComposite();

 private:
  bool outermost_ = false;
};

}  // namespace tenon::sim

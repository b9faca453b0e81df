// Errors and warnings about a running kernel.
#pragma once

#include <string>
#include <vector>

#include "intrinsics/sim/machine/warp.h"
#include "tenon/host.h"

namespace tenon::sim {

// Each is a row of the table in docs/simulator.md.
enum class Fault : uint8_t {
  kRace,
  kBufferInUse,
  kProxyFence,
  kGridDependency,
  kDeadlock,
  kByteCount,
  kBarrier,
  kPeerNotRunning,
  kOutOfRange,
  kMisaligned,
  kUninitialised,
  kRegisterInFlight,
  kMissingFence,  // wgmma's or tcgen05's
  kSwizzle,
  kOperandOverlap,
  kTensorMemory,
  kUndefined,
  kTrap,
  kUnavailable,
  kResources,
};

const char* FaultName(Fault fault);

[[gnu::format(printf, 1, 2)]] std::string Format(const char* format, ...);

// A thread at an instruction, in the user's terms.
struct Place {
  std::string Text() const;
  // "kernel.cc:12", or else "PTX line 80".
  std::string Line() const;

  std::string role;  // what happens there, to go before "at": "written"
  tenon_dim3 block, thread;
  std::string file;  // empty without line information
  uint32_t line = 0;
  std::string callers;   // "kernel.cc:40, kernel.cc:52", where that line was inlined
  std::string function;  // Tenon's, if any
  uint32_t ptx_line = 0;
  std::string instruction;
};

// The Tenon functions that an instruction is inlined from, innermost first.
std::vector<std::string_view> TenonFunctionsOf(const ptx::Module& module,
                                               const ptx::Statement& statement);

Place PlaceOf(const Launch& launch, const Origin& origin, std::string role);

// Report(thread, Fault::kRace, "it reads ...").Also("written", origin).Remedy("...").Fail();
struct Report {
  Report(Launch& launch, Fault fault, std::string cause);
  Report(Thread thread, Fault fault, std::string cause);

  Report& Also(std::string role, const Origin& origin);
  // The missing step, in the imperative.
  Report& Remedy(std::string step);
  [[noreturn]] void Fail();
  // For what PTX leaves undefined but vendors' kernels rely on, and for likely mistakes.
  void Warn();

  std::string Text() const;

  Launch* launch;  // until it fails or warns
  Fault fault;
  bool is_error = true;
  std::string cause, remedy;
  std::vector<Place> places;
};

[[noreturn, gnu::cold, gnu::format(printf, 3, 4)]] void Fail(Thread thread, Fault fault,
                                                             const char* format, ...);

// True once in a launch for each instruction and fault. Ask before building a warning.
bool FirstWarning(Warp& warp, Fault fault);

}  // namespace tenon::sim

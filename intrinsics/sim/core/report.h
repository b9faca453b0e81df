// How a model ends a launch with a diagnostic.
#pragma once

#include "intrinsics/sim/core/threads.h"

namespace tenon::sim {

// A report starts with the words beside its kind.
enum class Fault {
  kDeadlock,     // deadlock
  kByteCount,    // wrong byte count
  kBufferInUse,  // buffer in use
  kProxyFence,   // missing proxy fence
  kPeer,         // peer not running
  kOutOfRange,   // address out of range
  kMisaligned,   // misaligned address
  kAccumulator,  // accumulator in flight
  kUndefined,    // undefined use: anything else that PTX forbids
  kTrap,         // trap
  kUnavailable,  // function unavailable: the target lacks it, or it has no model
  kResources,    // out of resources
};

// Ends the launch. The report adds the current block, thread and function, and the seed. No
// destructor runs, so a model keeps nothing that owns heap memory on its stack.
[[noreturn, gnu::format(printf, 2, 3)]] void Fail(Fault fault, const char* format, ...);

// Text for a report's "%s", as in `Name(thread).text`.
struct Label {
  char text[96];
};
Label Name(const Block& block);    // block (2, 0, 0)
Label Name(const Thread& thread);  // block (2, 0, 0), thread (33, 0, 0)

[[gnu::format(printf, 1, 2)]] std::string Format(const char* format, ...);

}  // namespace tenon::sim

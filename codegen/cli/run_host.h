// The host API and the simulator, for `tenon run`. Their library is loaded on first use, so that
// the other commands start as fast without it, and on a processor that is too old for it.
#pragma once

#include <dlfcn.h>

#include <filesystem>

#include "codegen/support/error.h"
#include "codegen/support/installation.h"
#include "tenon/launch_control.h"
#include "tenon/sim.h"

// HOST(tenon_device_close)(device)
#define HOST(name) reinterpret_cast<decltype(&::name)>(::tenon::run::HostSymbol(#name))

namespace tenon::run {

inline std::filesystem::path ThisProgram() { return Installation() / "bin/tenon"; }

inline void* HostSymbol(const char* name) {
  static void* const library = dlopen((Installation() / "lib/libtenon_sim.so").c_str(), RTLD_LAZY);
  void* symbol = library == nullptr ? nullptr : dlsym(library, name);
  if (symbol == nullptr) Fail("the installation is incomplete: ", dlerror());
  return symbol;
}

// Without the name of the C function, which means nothing on a command line.
inline std::string LastHostError() {
  const std::string message = HOST(tenon_last_error)();
  return message.substr(message.find(": ") + 2);
}

inline void Check(tenon_status status, const std::string& context = "") {
  if (status != TENON_OK) Fail(context, context.empty() ? "" : ": ", LastHostError());
}

}  // namespace tenon::run

#include "intrinsics/sim/constant_bank.h"

#include <dlfcn.h>

#include "intrinsics/sim/core/report.h"

namespace tenon::sim {

uint64_t ConstantAddress(const void* pointer) {
  Dl_info module;
  if (dladdr(pointer, &module) == 0) {
    Fail(Fault::kOutOfRange, "%p is not a constant variable; read global memory with ld.global.nc",
         pointer);
  }
  return reinterpret_cast<uintptr_t>(pointer);
}

const void* ConstantPointer(uint64_t address) {
  return reinterpret_cast<const void*>(ConstantAddress(reinterpret_cast<const void*>(address)));
}

}  // namespace tenon::sim

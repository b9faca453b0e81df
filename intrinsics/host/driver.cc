#include "intrinsics/host/driver.h"

#include <dlfcn.h>

#include "intrinsics/host/backend.h"
#include "intrinsics/host/faults.h"

namespace tenon::host {
namespace {

void* OpenLibrary() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) Fail(TENON_ERROR_NO_DEVICE, "no NVIDIA driver was found: ", dlerror());
  return library;
}

DriverFunctions Load() {
  DriverFunctions driver;
#define TENON_DRIVER_LOAD(name) driver.name = TENON_DRIVER_FUNCTION(name);
  TENON_DRIVER_FUNCTIONS(TENON_DRIVER_LOAD)
#undef TENON_DRIVER_LOAD
  if (const CUresult result = driver.cuInit(0); result != CUDA_SUCCESS) {
    const char* text = "unknown error";
    driver.cuGetErrorString(result, &text);
    Fail(TENON_ERROR_NO_DEVICE, "the NVIDIA driver has no GPU to offer: ", text ? text : "",
         " (error ", +result, ")");
  }
  return driver;
}

tenon_status StatusOf(CUresult result) {
  switch (result) {
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
      return TENON_ERROR_INVALID_ARGUMENT;
    case CUDA_ERROR_OUT_OF_MEMORY:
      return TENON_ERROR_OUT_OF_MEMORY;
    case CUDA_ERROR_NOT_SUPPORTED:
      return TENON_ERROR_UNSUPPORTED;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return TENON_ERROR_INVALID_MODULE;
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
      return TENON_ERROR_KERNEL_FAULT;
    default:
      return TENON_ERROR_SYSTEM;
  }
}

}  // namespace

void* DriverSymbol(const char* name) {
  static void* const library = OpenLibrary();
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) {
    Fail(TENON_ERROR_NO_DEVICE, "the NVIDIA driver is too old: it lacks ", name);
  }
  return symbol;
}

const DriverFunctions& Driver() {
  static const DriverFunctions driver = Load();
  return driver;
}

void FailDriver(CUresult result, const char* doing) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (Driver().cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      Driver().cuGetErrorString(result, &text) != CUDA_SUCCESS) {
    Fail(TENON_ERROR_SYSTEM, doing, ": driver error ", +result);
  }
  const tenon_status status = StatusOf(result);
  // A fault belongs to an earlier kernel, not to the call that happens to report it.
  if (status == TENON_ERROR_KERNEL_FAULT) {
    Fail(status, ExplainGpuFault(std::string(text) + " (" + name + ")"));
  }
  Fail(status, doing, ": ", text, " (", name, ")");
}

// If the context is gone, the call that it was wanted for says so.
ContextScope::ContextScope(CUcontext context) noexcept {
  CUcontext current = nullptr;
  Driver().cuCtxGetCurrent(&current);
  pushed_ = current != context && Driver().cuCtxPushCurrent(context) == CUDA_SUCCESS;
}

ContextScope::~ContextScope() {
  if (pushed_) Driver().cuCtxPopCurrent(nullptr);
}

}  // namespace tenon::host

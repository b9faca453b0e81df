// The CUDA driver, loaded at run time so that programs start where there is none.
#pragma once

#include <cuda.h>

namespace tenon::host {

// cuda.h turns some of these names into versioned ones, for the member and the symbol alike.
#define TENON_DRIVER_FUNCTIONS(F)                \
  F(cuCtxGetCurrent)                             \
  F(cuCtxGetDevice)                              \
  F(cuCtxPopCurrent)                             \
  F(cuCtxPushCurrent)                            \
  F(cuCtxSynchronize)                            \
  F(cuDeviceGet)                                 \
  F(cuDeviceGetAttribute)                        \
  F(cuDeviceGetCount)                            \
  F(cuDeviceGetName)                             \
  F(cuDevicePrimaryCtxRelease)                   \
  F(cuDevicePrimaryCtxRetain)                    \
  F(cuDeviceTotalMem)                            \
  F(cuEventCreate)                               \
  F(cuEventDestroy)                              \
  F(cuEventRecord)                               \
  F(cuFuncGetAttribute)                          \
  F(cuFuncGetName)                               \
  F(cuFuncGetParamInfo)                          \
  F(cuFuncSetAttribute)                          \
  F(cuGetErrorName)                              \
  F(cuGetErrorString)                            \
  F(cuGraphRetainUserObject)                     \
  F(cuInit)                                      \
  F(cuLaunchKernelEx)                            \
  F(cuMemAlloc)                                  \
  F(cuMemFreeHost)                               \
  F(cuMemHostAlloc)                              \
  F(cuMemFree)                                   \
  F(cuMemcpyAsync)                               \
  F(cuMemsetD8Async)                             \
  F(cuModuleEnumerateFunctions)                  \
  F(cuModuleGetFunctionCount)                    \
  F(cuModuleGetFunction)                         \
  F(cuModuleGetGlobal)                           \
  F(cuModuleLoadDataEx)                          \
  F(cuModuleUnload)                              \
  F(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  F(cuOccupancyMaxActiveClusters)                \
  F(cuStreamCreate)                              \
  F(cuStreamDestroy)                             \
  F(cuStreamGetCaptureInfo)                      \
  F(cuStreamGetId)                               \
  F(cuStreamIsCapturing)                         \
  F(cuStreamSynchronize)                         \
  F(cuStreamWaitEvent)                           \
  F(cuTensorMapEncodeIm2col)                     \
  F(cuTensorMapEncodeTiled)                      \
  F(cuThreadExchangeStreamCaptureMode)           \
  F(cuUserObjectCreate)

struct DriverFunctions {
#define TENON_DRIVER_MEMBER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  TENON_DRIVER_FUNCTIONS(TENON_DRIVER_MEMBER)
#undef TENON_DRIVER_MEMBER
};

// Loads and initialises the driver on first use, or throws.
const DriverFunctions& Driver();

// Any other entry point, for tests and benchmarks: TENON_DRIVER_FUNCTION(cuEventRecord)(a, b).
// Each use looks it up, so keep the pointer where time matters.
#define TENON_DRIVER_FUNCTION(name) TENON_DRIVER_VERSIONED_FUNCTION(name)
#define TENON_DRIVER_VERSIONED_FUNCTION(name) \
  reinterpret_cast<decltype(&::name)>(::tenon::host::DriverSymbol(#name))
void* DriverSymbol(const char* name);

// Throws an Error that reads "<doing>: <the driver's message>".
[[noreturn]] void FailDriver(CUresult result, const char* doing);

inline void CheckDriver(CUresult result, const char* doing) {
  if (result != CUDA_SUCCESS) FailDriver(result, doing);
}

// Makes a context current for a while, and restores the caller's.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context) noexcept;
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  bool pushed_;
};

// Lets this thread allocate, free and unload while any stream is being captured.
class RelaxedCapture {
 public:
  RelaxedCapture() { Driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { Driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace tenon::host

// A CUDA driver that runs nothing, and logs what it is asked to queue, wait for and free.
#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "intrinsics/host/ptx_signatures.h"

namespace {

struct UserObject {
  void* pointer;
  CUhostFn destroy;
};

struct State {
  std::string log;
  std::set<uintptr_t> capturing;
  uint64_t captures = 0;
  std::vector<UserObject> held;
  uintptr_t recorded = 0;
  std::atomic<bool> hangs = false;
  bool faults = false;
  CUdeviceptr next_address = 1 << 20;
};

State& Fake() {
  static State state;
  return state;
}

uintptr_t Number(CUstream stream) { return reinterpret_cast<uintptr_t>(stream); }

CUresult Log(const std::string& event) {
  Fake().log += event + "\n";
  return CUDA_SUCCESS;
}

CUresult Log(const std::string& event, CUstream stream) {
  return Log(event + " " + std::to_string(Number(stream)));
}

template <typename T, typename Value>
CUresult Give(T* result, Value value) {
  *result = value;
  return CUDA_SUCCESS;
}

// A module is its signatures, and a function is one of them.
using Signatures = tenon::host::Signatures;
Signatures& Kernels(CUmodule module) { return *reinterpret_cast<Signatures*>(module); }
Signatures::value_type& Kernel(CUfunction function) {
  return *reinterpret_cast<Signatures::value_type*>(function);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

const char* fake_take_log() {
  static std::string taken;
  taken = std::exchange(Fake().log, "");
  return taken.c_str();
}

void fake_begin_capture(uintptr_t stream) {
  Fake().capturing.insert(stream);
  ++Fake().captures;
}
void fake_fault_once() { Fake().faults = true; }
void fake_hang(int hangs) {
  Fake().hangs = hangs != 0;
  Fake().hangs.notify_all();
}
void fake_end_captures() { Fake().capturing.clear(); }
void fake_destroy_graphs() {
  for (const auto& [pointer, destroy] : std::exchange(Fake().held, {})) destroy(pointer);
}

CUresult cuDeviceGetCount(int* count) { return Give(count, 2); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return Give(device, ordinal); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return Give(bytes, 1 << 30); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const char* asked = std::getenv("FAKE_SM");
  const int sm = asked != nullptr ? std::stoi(asked) : 90;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return Give(value, sm / 10);
  return Give(value, attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? sm % 10 : 1 << 16);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return Give(address, std::exchange(Fake().next_address, Fake().next_address + 256 * bytes));
}
CUresult cuMemFree(CUdeviceptr) { return Log("free"); }
CUresult cuMemsetD8Async(CUdeviceptr, unsigned char, size_t, CUstream stream) {
  return Log("fill on", stream);
}
CUresult cuMemcpyAsync(CUdeviceptr, CUdeviceptr, size_t, CUstream stream) {
  return Log("copy on", stream);
}

CUresult cuCtxSynchronize() {
  Fake().hangs.wait(true);
  return std::exchange(Fake().faults, false) ? CUDA_ERROR_LAUNCH_FAILED : Log("host waits for all");
}
CUresult cuGetErrorName(CUresult, const char** name) { return Give(name, "CUDA_ERROR"); }
CUresult cuGetErrorString(CUresult, const char** text) { return Give(text, "an error"); }
CUresult cuStreamSynchronize(CUstream stream) { return Log("host waits for", stream); }
CUresult cuEventRecord(CUevent, CUstream stream) { return Give(&Fake().recorded, Number(stream)); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent, unsigned) {
  return Log(std::to_string(Number(stream)) + " waits for " + std::to_string(Fake().recorded));
}
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  if (Fake().capturing.contains(Number(stream))) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  return Give(id, Number(stream));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return Give(status, Fake().capturing.contains(Number(stream)) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                                : CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph*, const CUgraphNode**, const CUgraphEdgeData**, size_t*) {
  if (id != nullptr) *id = Fake().captures;
  return cuStreamIsCapturing(stream, status);
}
CUresult cuUserObjectCreate(CUuserObject*, void* pointer, CUhostFn destroy, unsigned, unsigned) {
  Fake().held.push_back({pointer, destroy});
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  auto* kernels = new Signatures(tenon::host::ReadPtxSignatures(static_cast<const char*>(image)));
  return Give(module, reinterpret_cast<CUmodule>(kernels));
}
CUresult cuModuleUnload(CUmodule module) {
  delete &Kernels(module);
  return Log("unload");
}
CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  return Give(count, Kernels(module).size());
}
CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned, CUmodule module) {
  for (auto& kernel : Kernels(module)) *functions++ = reinterpret_cast<CUfunction>(&kernel);
  return CUDA_SUCCESS;
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return Give(function, reinterpret_cast<CUfunction>(&*Kernels(module).find(name)));
}
CUresult cuFuncGetName(const char** name, CUfunction function) {
  return Give(name, Kernel(function).first.c_str());
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) {
  return Give(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t*, size_t* size) {
  const auto& params = Kernel(function).second;
  return params && index < params->size() ? Give(size, (*params)[index].size)
                                          : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction, void**, void**) {
  return Log("launch on", config->hStream);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

// The GPU back end's device: a CUDA context.
#include <bit>
#include <optional>

#include "intrinsics/host/gpu_module.h"

namespace tenon::host {
namespace {

static_assert(TENON_ELEMENT_BF16 - TENON_ELEMENT_U8 == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 &&
                  TENON_ELEMENT_U6_PADDED - TENON_ELEMENT_U8 ==
                      CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B,
              "tenon_element follows the driver's order");

// The driver numbers none, `first`, twice that and so on from 0.
template <typename Enum>
Enum Doubling(uint32_t bytes, uint32_t first) {
  return static_cast<Enum>(std::bit_width(bytes / first));
}

CUtensorMapSwizzle Swizzle(const tenon_tensor_map_desc& desc) {
  if (desc.swizzle_atom_bytes == 32) return CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B;
  if (desc.swizzle_atom_bytes == 64) return CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B;
  return Doubling<CUtensorMapSwizzle>(desc.swizzle_bytes, 32);
}

CUdeviceptr Address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
CUstream Stream(tenon_stream stream) { return static_cast<CUstream>(stream); }

tenon_device_info Describe(CUdevice gpu) {
  constexpr const char* kDoing = "describing the GPU";
  const auto get = [&](CUdevice_attribute attribute) -> uint32_t {
    int value = 0;
    CheckDriver(Driver().cuDeviceGetAttribute(&value, attribute, gpu), kDoing);
    return value;
  };
  tenon_device_info info = {
      .sm = 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
            get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .multiprocessors = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .shared_bytes = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .l2_bytes = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)};
  CheckDriver(Driver().cuDeviceGetName(info.name, sizeof(info.name), gpu), kDoing);
  CheckDriver(Driver().cuDeviceTotalMem(&info.memory_bytes, gpu), kDoing);
  return info;
}

int CountGpus() {
  int count = 0;
  CheckDriver(Driver().cuDeviceGetCount(&count), "counting the GPUs");
  return count;
}

class GpuDevice final : public tenon_device {
 public:
  explicit GpuDevice(int32_t number) {
    constexpr const char* kDoing = "opening the GPU";
    Require(number >= TENON_CURRENT_CONTEXT, "ordinal is ", number,
            "; it must be a GPU's number or TENON_CURRENT_CONTEXT");
    if (number == TENON_CURRENT_CONTEXT) {
      CheckDriver(Driver().cuCtxGetCurrent(&context_), kDoing);
      number = 0;
    }
    CUdevice gpu = 0;
    if (context_ != nullptr) {
      CheckDriver(Driver().cuCtxGetDevice(&gpu), kDoing);
    } else if (number < CountGpus()) {
      CheckDriver(Driver().cuDeviceGet(&gpu, number), kDoing);
    } else {
      Fail(TENON_ERROR_NO_DEVICE, "ordinal is ", number, ", and the driver has ", CountGpus(),
           " GPUs, numbered from 0");
    }
    ordinal = gpu;  // a CUdevice is the GPU's number
    info = Describe(gpu);
    if (context_ == nullptr) {
      CheckDriver(Driver().cuDevicePrimaryCtxRetain(&context_, gpu), kDoing);
      retained_ = gpu;
    }
  }

  ~GpuDevice() override {
    if (retained_) Driver().cuDevicePrimaryCtxRelease(*retained_);
  }

  void Synchronize() override { Call("waiting for the GPU", Driver().cuCtxSynchronize); }

  tenon_stream CreateStream() override {
    CUstream stream = nullptr;
    Call("creating a stream", Driver().cuStreamCreate, &stream, CU_STREAM_DEFAULT);
    return stream;
  }

  void DestroyStream(tenon_stream stream) override {
    Call("stream", Driver().cuStreamDestroy, Stream(stream));
  }

  void SynchronizeStream(tenon_stream stream) override {
    Call("stream", Driver().cuStreamSynchronize, Stream(stream));
  }

  void WaitForStream(tenon_stream stream, tenon_stream other) override {
    CUevent event = nullptr;
    Call("creating an event", Driver().cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    const std::unique_ptr<CUevent_st, decltype(&cuEventDestroy)> owner(event,
                                                                       Driver().cuEventDestroy);
    Call("other", Driver().cuEventRecord, event, Stream(other));
    Call("stream", Driver().cuStreamWaitEvent, Stream(stream), event, CU_EVENT_WAIT_DEFAULT);
  }

  void* Allocate(size_t bytes) override {
    if (bytes > info.memory_bytes) {
      Fail(TENON_ERROR_OUT_OF_MEMORY, "bytes is ", bytes, "; the GPU has ", info.memory_bytes);
    }
    const RelaxedCapture relaxed;
    CUdeviceptr address = 0;
    Call("allocating", Driver().cuMemAlloc, &address, bytes);
    return reinterpret_cast<void*>(address);
  }

  void Free(void* pointer) override {
    const RelaxedCapture relaxed;
    Call("pointer must be the start of a live allocation", Driver().cuMemFree, Address(pointer));
  }

  // With unified addressing, which every supported GPU has, kernels use the same pointer.
  std::shared_ptr<void> AllocateHostVisible(size_t bytes) override {
    const RelaxedCapture relaxed;
    void* pointer = nullptr;
    Call("allocating", Driver().cuMemHostAlloc, &pointer, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    return {pointer, [context = context_](void* allocated) {
              const ContextScope scope(context);
              const RelaxedCapture still_relaxed;
              Driver().cuMemFreeHost(allocated);
            }};
  }

  void Copy(void* destination, const void* source, size_t bytes, tenon_stream stream) override {
    Call("source and destination must each hold the bytes", Driver().cuMemcpyAsync,
         Address(destination), Address(source), bytes, Stream(stream));
    SynchronizeStream(stream);
  }

  void Fill(void* destination, uint8_t value, size_t bytes, tenon_stream stream) override {
    Call("destination must be device memory that holds the bytes", Driver().cuMemsetD8Async,
         Address(destination), value, bytes, Stream(stream));
  }

  tenon_tensor_map EncodeTensorMap(const tenon_tensor_map_desc& desc) override {
    CUtensorMap map = {};
    const auto encode = [&](auto function, auto... window) {
      Call("desc", function, &map,
           static_cast<CUtensorMapDataType>(desc.element - TENON_ELEMENT_U8), desc.rank,
           const_cast<void*>(desc.base), desc.sizes, desc.pitches, window..., desc.element_strides,
           Doubling<CUtensorMapInterleave>(desc.interleave_bytes, 16), Swizzle(desc),
           Doubling<CUtensorMapL2promotion>(desc.l2_promotion_bytes, 64),
           static_cast<CUtensorMapFloatOOBfill>(desc.nan_fill != 0));
    };
    if (const tenon_im2col& window = desc.im2col; window.pixels != 0) {
      encode(Driver().cuTensorMapEncodeIm2col, window.lower_corner, window.upper_corner,
             window.channels, window.pixels);
    } else {
      encode(Driver().cuTensorMapEncodeTiled, desc.box);
    }
    return std::bit_cast<tenon_tensor_map>(map);
  }

  std::unique_ptr<tenon_module> LoadModule(std::string_view image) override {
    return LoadGpuModule(context_, info.sm, image);
  }

  uint64_t StreamId(tenon_stream stream) override {
    unsigned long long id = 0;
    Call("stream", Driver().cuStreamGetId, Stream(stream), &id);
    return id;
  }

  bool IsCapturing(tenon_stream stream) override {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    Call("stream", Driver().cuStreamIsCapturing, Stream(stream), &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  uint64_t CaptureId(tenon_stream stream) override {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t id = 0;
    Call("stream", Driver().cuStreamGetCaptureInfo, Stream(stream), &status, &id, nullptr, nullptr,
         nullptr, nullptr);
    return id;
  }

  void HoldForGraph(tenon_stream stream, const std::shared_ptr<void>& object) override {
    using Holder = std::shared_ptr<void>;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = nullptr;
    Call("stream", Driver().cuStreamGetCaptureInfo, Stream(stream), &status, nullptr, &graph,
         nullptr, nullptr, nullptr);
    Require(status == CU_STREAM_CAPTURE_STATUS_ACTIVE, "the stream's capture has failed or ended");
    constexpr const char* kDoing = "tying memory to the graph";
    CUuserObject handle = nullptr;
    Call(
        kDoing, Driver().cuUserObjectCreate, &handle, new Holder(object),
        +[](void* holder) { delete static_cast<Holder*>(holder); }, 1,
        CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    Call(kDoing, Driver().cuGraphRetainUserObject, graph, handle, 1, CU_GRAPH_USER_OBJECT_MOVE);
  }

 private:
  template <typename Function, typename... Args>
  void Call(const char* doing, Function function, Args... args) const {
    const ContextScope scope(context_);
    CheckDriver(function(args...), doing);
  }

  CUcontext context_ = nullptr;
  std::optional<CUdevice> retained_;  // whose primary context this holds; none for the caller's own
};

}  // namespace
}  // namespace tenon::host

int32_t tenon_device_count() {
  int32_t count = 0;
  tenon::host::Guard(__func__, [&] { count = tenon::host::CountGpus(); });
  return count;
}

tenon_status tenon_device_open(int32_t ordinal, tenon_device** device) {
  return tenon::host::Guard(__func__, [&] {
    tenon::host::NotNull(device, "device") = nullptr;
    *device = new tenon::host::GpuDevice(ordinal);
  });
}

#include "intrinsics/host/gpu_module.h"

#include <algorithm>
#include <atomic>
#include <unordered_set>
#include <vector>

#include "intrinsics/host/faults.h"

namespace tenon::host {
namespace {

// The driver's form of a launch configuration.
class DriverConfig {
 public:
  explicit DriverConfig(const tenon_launch_config& config)
      : config_{config.grid.x,       config.grid.y,
                config.grid.z,       config.block.x,
                config.block.y,      config.block.z,
                config.shared_bytes, static_cast<CUstream>(config.stream),
                attributes_.data(),  0} {
    if (const auto [x, y, z] = config.cluster; x != 0) {
      Add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {x, y, z};
    }
    if (config.flags & TENON_LAUNCH_PROGRAMMATIC) {
      Add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
          .programmaticStreamSerializationAllowed = 1;
    }
    if (config.flags & TENON_LAUNCH_COOPERATIVE)
      Add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  }
  DriverConfig(const DriverConfig&) = delete;
  DriverConfig& operator=(const DriverConfig&) = delete;

  const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttributeValue& Add(CUlaunchAttributeID id) {
    CUlaunchAttribute& attribute = attributes_[config_.numAttrs++] = {.id = id};
    return attribute.value;
  }

  std::array<CUlaunchAttribute, 3> attributes_;
  CUlaunchConfig config_;
};

class GpuKernel final : public tenon_kernel {
 public:
  GpuKernel(CUcontext context, CUfunction function, const std::string& kernel_name,
            const tenon_device_info& gpu)
      : context_(context), function_(function), lasting_name_(LastingName(kernel_name)) {
    info = {.registers = Get(CU_FUNC_ATTRIBUTE_NUM_REGS),
            .stack_bytes = Get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
            .static_shared_bytes = Get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
            .max_threads = Get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)};
    // Both raise a limit, and cost a launch that stays below it nothing.
    Set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        gpu.shared_bytes - info.static_shared_bytes);
    if (gpu.sm >= 90) {
      Set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
      cluster = {Get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                 Get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                 Get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
    }
  }

  void Launch(const tenon_launch_config& config, std::span<const tenon_arg> args) override {
    // compute-sanitizer counts a question about a parameter past the last as an error. So a right
    // launch asks only about its own arguments, and ends them with a null, which the driver refuses
    // if the kernel has more.
    const bool known = launched_ && std::ranges::equal(args, sizes_, {}, &tenon_arg::size);
    if (!known) CheckSizes(args);
    thread_local std::vector<void*> values;
    values.assign(args.size() + 1, nullptr);
    for (size_t i = 0; i < args.size(); ++i) values[i] = const_cast<void*>(args[i].value);

    const ContextScope scope(context_);
    const CUresult result =
        Driver().cuLaunchKernelEx(DriverConfig(config).get(), function_, values.data(), nullptr);
    if (result == CUDA_ERROR_INVALID_VALUE && ParameterSize(args.size()) != 0)
      FailCount(args.size());
    CheckDriver(result, name.c_str());
    NoteGpuLaunch(lasting_name_);
    if (known) return;
    std::call_once(first_launch_, [&] {
      for (const tenon_arg& arg : args) sizes_.push_back(arg.size);
      launched_ = true;
    });
  }

  tenon_occupancy Occupancy(const tenon_launch_config& config) override {
    const ContextScope scope(context_);
    int blocks = 0;
    CheckDriver(Driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    &blocks, function_, config.block.x * config.block.y * config.block.z,
                    config.shared_bytes),
                name.c_str());
    int clusters = blocks * device->info.multiprocessors;
    if (config.cluster.x != 0) {
      CheckDriver(
          Driver().cuOccupancyMaxActiveClusters(&clusters, function_, DriverConfig(config).get()),
          name.c_str());
    }
    return {static_cast<uint32_t>(blocks), static_cast<uint32_t>(clusters)};
  }

  std::span<const tenon_param> BinaryParams() override {
    std::call_once(params_listed_, [&] {
      for (uint32_t size = 0; (size = ParameterSize(untyped_params_.size())) != 0;) {
        untyped_params_.push_back({size, TENON_ARG_STRUCT});
      }
    });
    return untyped_params_;
  }

  CUfunction function() const { return function_; }

 private:
  // Zero past the last.
  size_t ParameterSize(size_t index) const {
    size_t offset = 0;
    size_t size = 0;
    const ContextScope scope(context_);
    const CUresult result = Driver().cuFuncGetParamInfo(function_, index, &offset, &size);
    if (result == CUDA_ERROR_INVALID_VALUE) return 0;
    CheckDriver(result, name.c_str());
    return size;
  }

  [[noreturn]] void FailCount(size_t given) const {
    size_t count = 0;
    while (ParameterSize(count) != 0) ++count;
    Fail(TENON_ERROR_INVALID_ARGUMENT, "arg_count is ", given, "; ", name, " takes ", count);
  }

  void CheckSizes(std::span<const tenon_arg> args) const {
    for (size_t i = 0; i < args.size(); ++i) {
      const size_t size = ParameterSize(i);
      if (size == 0) FailCount(args.size());
      Require(args[i].size == size, "args[", i, "].size is ", args[i].size, "; ", name, " takes ",
              size, " bytes there");
    }
  }

  uint32_t Get(CUfunction_attribute attribute) const {
    int value = 0;
    CheckDriver(Driver().cuFuncGetAttribute(&value, attribute, function_),
                "reading the kernel's limits");
    return value;
  }

  void Set(CUfunction_attribute attribute, uint32_t value) const {
    CheckDriver(Driver().cuFuncSetAttribute(function_, attribute, value),
                "raising the kernel's limits");
  }

  CUcontext context_;
  CUfunction function_;
  const char* lasting_name_;
  std::once_flag first_launch_;
  std::atomic<bool> launched_ = false;
  std::vector<uint32_t> sizes_;  // of the parameters, once launched
  std::once_flag params_listed_;
  std::vector<tenon_param> untyped_params_;
};

class GpuModule final : public tenon_module {
 public:
  GpuModule(CUcontext context, uint32_t sm, std::string_view image) : context_(context) {
    const std::string prepared = PrepareGpuImage(image);
    std::array<char, 4096> log = {};
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
    const ContextScope scope(context_);
    const CUresult result =
        Driver().cuModuleLoadDataEx(&module_, prepared.data(), 2, options, values);
    try {
      CheckDriver(result, ("loading the module on sm_" + std::to_string(sm)).c_str());
    } catch (const Error& error) {
      Fail(error.status(), error.what(), log[0] != '\0' ? "\n" : "", log.data());
    }
  }

  ~GpuModule() override {
    const ContextScope scope(context_);
    const RelaxedCapture relaxed;
    Driver().cuModuleUnload(module_);
  }

  std::unique_ptr<tenon_kernel> FindKernel(const std::string& name) override {
    const ContextScope scope(context_);
    // Asking the driver for an absent name would count as an error under compute-sanitizer.
    if (names_.empty()) ListKernels();
    if (!names_.contains(name)) return nullptr;
    CUfunction function = nullptr;
    CheckDriver(Driver().cuModuleGetFunction(&function, module_, name.c_str()), name.c_str());
    return std::make_unique<GpuKernel>(context_, function, name, device->info);
  }

  std::vector<std::string> BinaryKernelNames() override {
    const ContextScope scope(context_);
    if (names_.empty()) ListKernels();
    return {names_.begin(), names_.end()};
  }

  void* FindVariable(const char* name, size_t bytes) override {
    const ContextScope scope(context_);
    CUdeviceptr address = 0;
    size_t size = 0;
    const CUresult result = Driver().cuModuleGetGlobal(&address, &size, module_, name);
    if (result != CUDA_ERROR_NOT_FOUND) CheckDriver(result, name);
    return size == bytes ? reinterpret_cast<void*>(address) : nullptr;
  }

 private:
  void ListKernels() {
    constexpr const char* kDoing = "listing the module's kernels";
    unsigned int count = 0;
    CheckDriver(Driver().cuModuleGetFunctionCount(&count, module_), kDoing);
    if (count == 0) return;
    std::vector<CUfunction> functions(count);
    CheckDriver(Driver().cuModuleEnumerateFunctions(functions.data(), count, module_), kDoing);
    for (CUfunction function : functions) {
      const char* name = nullptr;
      CheckDriver(Driver().cuFuncGetName(&name, function), kDoing);
      names_.insert(name);
    }
  }

  CUcontext context_;
  CUmodule module_ = nullptr;
  std::unordered_set<std::string> names_;
};

}  // namespace

std::unique_ptr<tenon_module> LoadGpuModule(CUcontext context, uint32_t sm,
                                            std::string_view image) {
  return std::make_unique<GpuModule>(context, sm, image);
}

}  // namespace tenon::host

tenon_status tenon_kernel_get_function(tenon_kernel* kernel, void** function) {
  using namespace tenon::host;
  return Guard(__func__, [&] {
    NotNull(function, "function") = nullptr;
    const auto* on_gpu = dynamic_cast<const GpuKernel*>(&NotNull(kernel, "kernel"));
    if (on_gpu == nullptr) Fail(TENON_ERROR_UNSUPPORTED, "a simulated kernel has no CUfunction");
    *function = on_gpu->function();
  });
}

#include "intrinsics/host/gpu_module.h"

#include <unordered_set>
#include <vector>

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
  GpuKernel(CUcontext context, CUfunction function, const tenon_device_info& gpu)
      : context_(context), function_(function) {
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
    for (size_t offset, size;
         Driver().cuFuncGetParamInfo(function, sizes_.size(), &offset, &size) == CUDA_SUCCESS;) {
      sizes_.push_back(size);
    }
    info.parameters = sizes_.size();
  }

  void Launch(const tenon_launch_config& config, std::span<const tenon_arg> args) override {
    Require(args.size() == sizes_.size(), "arg_count is ", args.size(), "; ", name, " takes ",
            sizes_.size());
    thread_local std::vector<void*> values;
    values.resize(args.size());
    for (size_t i = 0; i < args.size(); ++i) {
      Require(args[i].size == sizes_[i], "args[", i, "].size is ", args[i].size, "; ", name,
              " takes ", sizes_[i], " bytes there");
      values[i] = const_cast<void*>(args[i].value);
    }
    const ContextScope scope(context_);
    CheckDriver(
        Driver().cuLaunchKernelEx(DriverConfig(config).get(), function_, values.data(), nullptr),
        name.c_str());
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

 private:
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
  std::vector<size_t> sizes_;  // of the parameters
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
    Driver().cuModuleUnload(module_);
  }

  std::unique_ptr<tenon_kernel> FindKernel(const std::string& name) override {
    const ContextScope scope(context_);
    // Asking the driver for an absent name would count as an error under compute-sanitizer.
    if (names_.empty()) ListKernels();
    if (!names_.contains(name)) return nullptr;
    CUfunction function = nullptr;
    CheckDriver(Driver().cuModuleGetFunction(&function, module_, name.c_str()), name.c_str());
    return std::make_unique<GpuKernel>(context_, function, device->info);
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

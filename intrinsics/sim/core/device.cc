// The host API's back end for the simulator. A launch runs to its end before it returns.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

#include "intrinsics/host/backend.h"
#include "intrinsics/host/target_name.h"
#include "intrinsics/sim/core/kernel_call.h"
#include "intrinsics/sim/core/memory.h"
#include "intrinsics/sim/core/scheduler.h"
#include "intrinsics/sim/core/spin_watch.h"
#include "intrinsics/sim/core/symbols.h"
#include "intrinsics/sim/tensor_map.h"
#include "tenon/sim.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kDefaultMultiprocessors = 8;
constexpr uint32_t kMostMultiprocessors = 1024;
constexpr uint32_t kThreadsPerMultiprocessor = 2048;
constexpr uint32_t kBlocksPerMultiprocessor = 32;

Dim3 ToDim3(tenon_dim3 size) { return {std::max(size.x, 1U), size.y, size.z}; }

Dim3 ClusterShape(const tenon_launch_config& config) {
  return config.cluster.x == 0 ? Dim3{} : ToDim3(config.cluster);
}

int FindTarget(std::string_view name) {
  std::string known;
  for (const TargetInfo& target : Targets()) {
    if (CanonicalTargetName(name) == target.name) return &target - Targets().data();
    known += std::string(known.empty() ? "" : ", ") + target.name;
  }
  host::Fail(TENON_ERROR_INVALID_ARGUMENT, "options.target is ", name, "; it must be one of ",
             known);
}

class Device final : public tenon_device {
 public:
  explicit Device(const tenon_sim_options& options)
      : target_(FindTarget(options.target != nullptr ? options.target : "sm_90a")),
        seed_(options.seed),
        called_(Symbols().size()) {
    host::Require(options.multiprocessors <= kMostMultiprocessors, "options.multiprocessors is ",
                  options.multiprocessors, "; it must be at most ", kMostMultiprocessors);
    const TargetInfo& target = Targets()[target_];
    std::snprintf(info.name, sizeof info.name, "Tenon simulator (%s)", target.name);
    info.sm = target.sm;
    info.multiprocessors =
        options.multiprocessors != 0 ? options.multiprocessors : kDefaultMultiprocessors;
    info.shared_bytes = target.shared_bytes;
    info.is_simulator = 1;
    info.memory_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  }

  void Synchronize() override {}
  tenon_stream CreateStream() override { return new char; }
  void DestroyStream(tenon_stream stream) override { delete static_cast<char*>(stream); }
  void SynchronizeStream(tenon_stream /*stream*/) override {}

  void* Allocate(size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    void* memory = bytes <= info.memory_bytes ? allocations_.Allocate(bytes) : nullptr;
    if (memory == nullptr) host::Fail(TENON_ERROR_OUT_OF_MEMORY, "no room for ", bytes, " bytes");
    return memory;
  }

  void Free(void* pointer) override {
    const std::scoped_lock lock(mutex_);
    host::Require(allocations_.Free(pointer), pointer, " is no allocation of this device");
  }

  void Copy(void* destination, const void* source, size_t bytes, tenon_stream) override {
    const std::scoped_lock lock(mutex_);
    IsDeviceMemory("destination", destination, bytes);
    IsDeviceMemory("source", source, bytes);
    std::memmove(destination, source, bytes);
  }

  void Fill(void* destination, uint8_t value, size_t bytes, tenon_stream) override {
    const std::scoped_lock lock(mutex_);
    host::Require(IsDeviceMemory("destination", destination, bytes),
                  "destination is not device memory");
    std::memset(destination, value, bytes);
  }

  tenon_tensor_map EncodeTensorMap(const tenon_tensor_map_desc& desc) override {
    return TensorMap::Encode(desc);
  }

  std::unique_ptr<tenon_module> LoadModule(std::string_view image) override;

  // Registers are unknown, so only threads and shared memory limit it. One cluster always fits.
  tenon_occupancy Occupancy(const tenon_launch_config& config) const {
    const uint32_t warps = (ToDim3(config.block).count() + kWarpSize - 1) / kWarpSize;
    const uint32_t blocks = std::min({kBlocksPerMultiprocessor,  //
                                      kThreadsPerMultiprocessor / kWarpSize / warps,
                                      (info.shared_bytes + kDynamicSharedOffset) /
                                          (config.shared_bytes + kDynamicSharedOffset)});
    const uint32_t clusters = blocks * info.multiprocessors / ClusterShape(config).count();
    return {blocks, std::max(clusters, 1U)};
  }

  void Run(const std::string& name, const tenon_launch_config& config, KernelCall& call) {
    const std::scoped_lock lock(mutex_);
    const Launch launch = {.grid = {.blocks = ToDim3(config.grid),
                                    .block_threads = ToDim3(config.block),
                                    .cluster_blocks = ClusterShape(config),
                                    .has_clusters = config.cluster.x != 0,
                                    .shared_bytes = config.shared_bytes,
                                    .target = target_,
                                    .sm = static_cast<int>(info.sm),
                                    .sm_count = info.multiprocessors,
                                    .id = ++launches_},
                           .resident_clusters = Occupancy(config).clusters,
                           .seed = seed_++,
                           .kernel = std::ref(call),
                           .called = called_};
    host::Require((config.flags & TENON_LAUNCH_COOPERATIVE) == 0 ||
                      launch.grid.clusters().count() <= launch.resident_clusters,
                  "config.grid is too large for a cooperative launch: ",
                  launch.resident_clusters * launch.grid.cluster_blocks.count(), " blocks fit");
    if (const std::optional<std::string> report = Scheduler(launch, allocations_, stacks_).Run()) {
      host::Fail(TENON_ERROR_KERNEL_FAULT, *report, "\n  in kernel ", name, ", simulated for ",
                 Targets()[target_].name, " with seed ", launch.seed);
    }
  }

  void SetSeed(uint64_t seed) {
    const std::scoped_lock lock(mutex_);
    seed_ = seed;
  }

  std::vector<uint8_t> TakeCalls() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(called_, std::vector<uint8_t>(called_.size()));
  }

 private:
  // Throws if the range starts in an allocation and overruns it.
  bool IsDeviceMemory(const char* name, const void* pointer, size_t bytes) const {
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    const Allocations::Range range = allocations_.AtOrBelow(address);
    if (address - range.start >= range.bytes) return false;
    const uint64_t room = range.start + range.bytes - address;
    host::Require(bytes <= room, name, " has room for ", room, " bytes, not ", bytes);
    return true;
  }

  const int target_;
  std::mutex mutex_;
  uint64_t seed_;
  uint64_t launches_ = 0;
  std::vector<uint8_t> called_;
  Allocations allocations_;
  StackPool stacks_;
};

class Kernel final : public tenon_kernel {
 public:
  Kernel(Device& owner, void (*entry)()) : owner_(owner), entry_(entry) {}

  void Launch(const tenon_launch_config& config, std::span<const tenon_arg> args) override {
    KernelCall call(entry_, args);
    const SpinWatch watch(entry_);
    owner_.Run(name, config, call);
  }
  tenon_occupancy Occupancy(const tenon_launch_config& config) override {
    return owner_.Occupancy(config);
  }

 private:
  Device& owner_;
  void (*entry_)();
};

// A shared object, loaded from a file that exists only in memory. Its path has the process's number
// in place of `self`, so that a debugger finds it too.
class Module final : public tenon_module {
 public:
  explicit Module(Device& owner)
      : owner_(owner),
        file_(memfd_create("tenon-module", MFD_CLOEXEC)),
        path_(std::filesystem::canonical("/proc/self/fd") / std::to_string(file_)) {}

  ~Module() override {
    if (library_ != nullptr) dlclose(library_);
    // If the loader keeps the library, its path must never come to mean another.
    if (dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr) close(file_);
  }

  void Load(std::string_view image) {
    if (file_ < 0 || write(file_, image.data(), image.size()) != std::ssize(image)) {
      host::Fail(TENON_ERROR_SYSTEM, "cannot hold the module in memory: ", std::strerror(errno));
    }
    library_ = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library_ == nullptr) {
      host::Fail(TENON_ERROR_INVALID_MODULE,
                 "the simulator needs a shared object built for the host: ", dlerror());
    }
  }

  std::unique_ptr<tenon_kernel> FindKernel(const std::string& name) override {
    void* entry = dlsym(library_, name.c_str());
    Dl_info home;
    // dlsym also searches the libraries that the module needs.
    if (entry == nullptr || dladdr(entry, &home) == 0 || path_ != home.dli_fname) return nullptr;
    return std::make_unique<Kernel>(owner_, reinterpret_cast<void (*)()>(entry));
  }

 private:
  Device& owner_;
  int file_;
  std::string path_;
  void* library_ = nullptr;
};

std::unique_ptr<tenon_module> Device::LoadModule(std::string_view image) {
  auto module = std::make_unique<Module>(*this);
  module->Load(image);
  return module;
}

// Modules find their tenon_* symbols here even if this library was loaded privately, as ctypes
// does.
void ShareSymbols() {
  Dl_info self;
  if (dladdr(reinterpret_cast<void*>(&ShareSymbols), &self) != 0) {
    dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  }
}

Device& AsSimulator(tenon_device* device) {
  host::Require(host::NotNull(device, "device").info.is_simulator != 0, "device is no simulator");
  return static_cast<Device&>(*device);
}

}  // namespace
}  // namespace tenon::sim

tenon_status tenon_sim_open(const tenon_sim_options* options, tenon_device** device) {
  return tenon::host::Guard(__func__, [&] {
    tenon_device*& result = tenon::host::NotNull(device, "device");
    tenon::sim::ShareSymbols();
    result = new tenon::sim::Device(options != nullptr ? *options : tenon_sim_options{});
  });
}

tenon_status tenon_sim_set_seed(tenon_device* device, uint64_t seed) {
  return tenon::host::Guard(__func__, [&] { tenon::sim::AsSimulator(device).SetSeed(seed); });
}

tenon_status tenon_sim_take_calls(tenon_device* device,
                                  void (*visit)(const char* name, void* context), void* context) {
  return tenon::host::Guard(__func__, [&] {
    tenon::host::Require(visit != nullptr, "visit is null");
    const std::vector<uint8_t> called = tenon::sim::AsSimulator(device).TakeCalls();
    for (size_t i = 0; i < called.size(); ++i) {
      if (called[i] != 0) visit(tenon::sim::Symbols()[i].name, context);
    }
  });
}

// The simulator's modules and kernels. A kernel is decoded when it is first asked for.
#include <algorithm>
#include <cstring>

#include "intrinsics/sim/device.h"
#include "intrinsics/sim/machine/floating_point.h"
#include "intrinsics/sim/program/module.h"

namespace tenon::sim {
namespace {

// Zeros if the kernel does not have it.
tenon_dim3 SizeDirective(const Program& program, std::string_view name) {
  const std::vector<uint32_t>* sides = program.Directive(name);
  if (sides == nullptr || sides->empty()) return {};
  return {(*sides)[0], sides->size() > 1 ? (*sides)[1] : 1, sides->size() > 2 ? (*sides)[2] : 1};
}

class Kernel final : public tenon_kernel {
 public:
  Kernel(Device& owner, std::shared_ptr<const Program> program)
      : owner_(owner), program_(std::move(program)) {
    info.stack_bytes = program_->functions[0].frame_bytes;
    info.static_shared_bytes = program_->dynamic_shared_offset - kReservedSharedBytes;
    if (info.static_shared_bytes > owner.info.shared_bytes) {
      host::Fail(TENON_ERROR_INVALID_MODULE, program_->kernel().name, " has ",
                 info.static_shared_bytes, " bytes of static shared memory, more than the device");
    }
    for (const char* limit : {"maxntid", "reqntid"}) {
      const uint64_t threads = Count(SizeDirective(*program_, limit));
      if (threads != 0) info.max_threads = std::min<uint64_t>(info.max_threads, threads);
    }
    cluster = SizeDirective(*program_, "reqnctapercluster");
  }

  void Launch(const tenon_launch_config& config, std::span<const tenon_arg> args) override {
    CheckShape(config);
    const std::vector<Parameter>& parameters = program_->functions[0].parameters;
    // The API has checked the arguments against its own reading of the signature.
    if (!std::ranges::equal(args, parameters, {}, &tenon_arg::size, &Parameter::bytes)) {
      host::Fail(TENON_ERROR_INVALID_ARGUMENT, "the arguments are not those of ", name);
    }
    std::vector<std::byte> bytes(program_->parameter_bytes);
    for (size_t i = 0; i < args.size(); ++i) {
      std::memcpy(bytes.data() + parameters[i].offset, args[i].value, args[i].size);
    }
    owner_.Run(program_, config, std::move(bytes));
  }

  tenon_occupancy Occupancy(const tenon_launch_config& config) override {
    return owner_.Occupancy(*program_, config);
  }

 private:
  void CheckShape(const tenon_launch_config& config) const {
    const auto [x, y, z] = SizeDirective(*program_, "reqntid");
    host::Require(x == 0 || (config.block.x == x && config.block.y == y && config.block.z == z),
                  "config.block must be ", x, "x", y, "x", z, ", which ", name, " was built for");
    host::Require(config.cluster.x != 0 || program_->Directive("explicitcluster") == nullptr, name,
                  " must be launched with a cluster size");
    const uint64_t most = SizeDirective(*program_, "maxclusterrank").x;
    host::Require(most == 0 || Count(config.cluster) <= most, "config.cluster has ",
                  Count(config.cluster), " blocks; ", name, " can have at most ", most);
  }

  Device& owner_;
  std::shared_ptr<const Program> program_;
};

class Module final : public tenon_module {
 public:
  explicit Module(Device& owner) : owner_(owner) {}

  ~Module() override {
    const std::scoped_lock lock(owner_.mutex);
    for (const void* variable : variables_) owner_.allocations.Free(variable);
  }

  void Load(std::string_view image, std::string_view target) {
    const std::scoped_lock lock(owner_.mutex);
    const DefaultFloatingPoint environment;
    loaded_ = LoadModule(image, target, owner_.allocations, variables_);
  }

  std::unique_ptr<tenon_kernel> FindKernel(const std::string& name) override {
    const auto found = loaded_->functions.find(name);
    if (found == loaded_->functions.end() || !found->second->is_kernel ||
        !found->second->is_defined) {
      return nullptr;
    }
    const DefaultFloatingPoint environment;
    return std::make_unique<Kernel>(owner_, BuildProgram(loaded_, *found->second));
  }

  void* FindVariable(const char* name, size_t bytes) override {
    const auto found = loaded_->variables.find(name);
    if (found == loaded_->variables.end()) return nullptr;
    const auto address = loaded_->variable_addresses.find(found->second);
    if (address == loaded_->variable_addresses.end()) return nullptr;
    const std::scoped_lock lock(owner_.mutex);
    const Allocation* allocation = owner_.allocations.AtOrBelow(address->second);
    const bool fits = allocation != nullptr && allocation->start() == address->second &&
                      allocation->bytes == bytes;
    return fits ? allocation->region.data : nullptr;
  }

 private:
  Device& owner_;
  std::shared_ptr<LoadedModule> loaded_;
  std::vector<void*> variables_;
};

}  // namespace

std::unique_ptr<tenon_module> Device::LoadModule(std::string_view image) {
  auto module = std::make_unique<Module>(*this);
  module->Load(image, target_);
  return module;
}

}  // namespace tenon::sim

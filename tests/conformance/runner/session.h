// A worker process's device and modules, on which it runs one case after another.
#pragma once

#include <map>
#include <span>

#include "tests/conformance/runner/modules.h"

namespace tenon::conform {

class Session {
 public:
  // Throws host::Error if there is no such device, or a frontend's module does not load.
  explicit Session(const Options& options);

  tenon_device* device() const { return machine_->device.get(); }
  bool simulated() const { return options_.backend == "sim"; }
  bool has_frontend_modules() const { return !options_.modules.empty(); }

  struct Found {
    tenon_kernel* kernel = nullptr;
    std::string module;
    std::string missing_function;  // with no kernel: what it calls that the device lacks
  };
  Found FindKernel(const std::string& name);
  // As Context::Ptx.
  std::string_view Ptx(const std::string& name, std::string_view compressed);

  // Throws host::Error for a frontend's kernel that no case would launch, such as a misspelt one.
  void RefuseUnknownKernels() const;

  // `note` is memory that the supervisor can read if this process hangs or dies.
  Result Run(const Case& test, uint64_t seed, std::span<char> note);

 private:
  struct Source {
    std::string name;
    const OwnModule* own = nullptr;  // null for a frontend's file
    host::Module module;
  };

  struct Machine {
    host::Device device;
    std::vector<Source> sources;
  };

  // Whether the device becomes each case's target. A frontend's modules are for one, as a GPU is.
  bool follows_cases() const {
    return simulated() && !has_frontend_modules() && options_.arch.empty();
  }
  void Use(const std::string& target);
  // Why this device cannot run the case, or nothing.
  std::string Obstacle(const Case& test) const;

  const Options& options_;
  std::map<std::string, std::string> ptx_;
  std::string warnings_;  // of the case that is running
  // The simulator has one for each target, and keeps it so that each module is decoded once.
  std::map<std::string, Machine> machines_;
  Machine* machine_ = nullptr;
};

}  // namespace tenon::conform

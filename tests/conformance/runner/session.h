// A worker process's device and modules, on which it runs one case after another.
#pragma once

#include <span>

#include "tests/conformance/runner/suite.h"

namespace tenon::conform {

class Session {
 public:
  // Throws host::Error if there is no such device, or a frontend's module does not load.
  explicit Session(const Options& options);

  tenon_device* device() const { return device_.get(); }
  bool has_frontend_modules() const { return !options_.modules.empty(); }

  struct Found {
    tenon_kernel* kernel = nullptr;
    std::string module;
  };
  Found FindKernel(const std::string& name);

  // Throws host::Error for a frontend's kernel that no case would launch, such as a misspelt one.
  void RefuseUnknownKernels() const;

  // `note` is memory that the supervisor can read if this process hangs or dies.
  Result Run(const Case& test, uint64_t seed, std::span<char> note);

 private:
  struct Source {
    std::string name;
    std::string_view image;  // empty for a frontend's file
    host::Module module;
  };

  void Open(const std::string& target, uint64_t seed);

  const Options& options_;
  host::Device device_;
  std::vector<Source> sources_;
};

}  // namespace tenon::conform

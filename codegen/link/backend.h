// LLVM's NVPTX back end.
#pragma once

#include <memory>
#include <string>

#include "codegen/catalog/model.h"
#include "tenon/link.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace tenon {

class Backend {
 public:
  // The module gives the data layout.
  Backend(const llvm::Module& module, const Target& target, int ptx_version);
  ~Backend();

  llvm::TargetMachine& machine() const { return *machine_; }
  // For a cubin, gives the PTX.
  std::string Write(llvm::Module& module, tenon_link_format format) const;

 private:
  const Target& target_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

// The PTX version for the user's own code, before any library is linked.
int DefaultPtxVersion(const llvm::Module& module);

}  // namespace tenon

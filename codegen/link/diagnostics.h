// Messages from inside LLVM, which nothing may be thrown through.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codegen/link/linker.h"

namespace llvm {
class Function;
class LLVMContext;
class Type;
class Value;
}  // namespace llvm

namespace tenon {

class Diagnostics {
 public:
  // Takes over the context's messages.
  Diagnostics(llvm::LLVMContext& context, Warnings& warnings);
  Diagnostics(const Diagnostics&) = delete;

  void Warn(std::string message);
  // Keeps an error for ThrowErrors.
  void Defer(std::string message);
  void ThrowErrors() const;

 private:
  Warnings& warnings_;
  std::vector<std::string> errors_;
};

// Throws an Error where LLVM would end the process. What `work` had allocated is then lost.
// A fork in another thread waits for `work`, or the child could inherit one of LLVM's locks, held.
void RunLlvm(const std::function<void()>& work);

// As the user wrote it: demangled.
std::string SourceName(const llvm::Value& value);
// " (used in k)", or nothing when no function uses it directly.
std::string UsedIn(const llvm::Value& value);
std::string TypeName(const llvm::Type& type);

}  // namespace tenon

// The portability pass: LLVM 22 writes a module that LLVM 15 and later all read.
#pragma once

#include <memory>
#include <string>

namespace llvm {
class Module;
}

namespace tenon {

enum class IrFormat { kBitcode, kText };

// Consumes the module, which the pass leaves in a form that only a reader accepts.
// Throws if it holds something that older readers lack and that cannot be dropped.
std::string WritePortable(std::unique_ptr<llvm::Module> module, IrFormat format);

}  // namespace tenon

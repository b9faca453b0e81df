// Brings a library's definitions into the user's module.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace llvm {
class Module;
}

namespace tenon {

// Links, as internal functions, those that `module` declares. Throws if it calls one with the
// wrong signature, which LLVM's linker would accept. `source_signature` adds to that message.
void Import(llvm::Module& module, std::unique_ptr<llvm::Module> library,
            const std::function<std::string(std::string_view)>& source_signature = nullptr);

}  // namespace tenon

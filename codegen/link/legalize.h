// Instructions that LLVM 22's back end compiles wrongly, without a word. Atomics have their own
// file.
#pragma once

namespace llvm {
class Function;
}

namespace tenon {

struct Target;

// Rewrites them, or reports an error through the context. No optimisation may follow.
void Legalize(llvm::Function& function, const Target& target);

}  // namespace tenon

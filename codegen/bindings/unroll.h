// Unrolling ahead of time, for a compiler whose LLVM pipeline has no loop unroller, as Mojo's has
// not. A loop that stayed a loop there would put the fragment that it indexes on the stack.
#pragma once

#include "codegen/catalog/model.h"

namespace llvm {
class Module;
}

namespace tenon {

// Unrolls the loops of constant length. From a marked loop that walks an array parameter it peels
// enough rounds for the largest fragment, and the caller's constants remove the spare ones.
void UnrollAhead(const Catalog& catalog, llvm::Module& library);

}  // namespace tenon

// The back end prints a variable's initial value rightly only if it is made of whole bytes with no
// padding inside a number or a vector. It shifts the rest, or leaves it out.
#pragma once

namespace llvm {
class GlobalVariable;
}

namespace tenon {

// Gives the variable the same bytes in such a form. Throws if PTX cannot express them.
void RepackInitializer(llvm::GlobalVariable& variable);

}  // namespace tenon

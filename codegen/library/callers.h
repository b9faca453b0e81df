// Lets a check name the function that the kernel called, with no help from debug information.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace tenon {

// Each function that reaches TenonCaller moves its body to a twin that takes the name as a last
// parameter, and calls that with its own.
void PassCallerNames(llvm::Module& library);

}  // namespace tenon

// Source lines, from a frontend's debug information to PTX's .file and .loc directives.
#pragma once

namespace llvm {
class AsmPrinter;
class Module;
}  // namespace llvm

namespace tenon {

// Drops all debug information but the lines.
void KeepOnlyLines(llvm::Module& module);

bool HasLines(const llvm::Module& module);

// Gives each function one line of the file <tenon>, so that its instructions keep its name.
void GiveLines(llvm::Module& library);

// Makes the printer write each instruction's whole chain of inlined calls, of which LLVM's own
// directives have only the innermost. The module is no longer valid IR afterwards.
void PrintLines(llvm::Module& module, llvm::AsmPrinter& printer);

}  // namespace tenon

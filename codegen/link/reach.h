// Walks of the call graph.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

namespace tenon {

using Values = llvm::SetVector<llvm::Value*>;

// These values and whatever leads to them: the functions that use them, their callers, and the
// tables and constants that hold their addresses.
Values Reaching(Values found);

// The same, from the functions that have an accepted instruction.
Values ReachingInstruction(llvm::Module& module,
                           llvm::function_ref<bool(const llvm::Instruction&)> accept);

// A call's inline PTX, or the name of its NVVM intrinsic; otherwise nothing.
llvm::StringRef InstructionText(const llvm::Instruction& instruction);

}  // namespace tenon

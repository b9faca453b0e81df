// Each input keeps its own choice of whether subnormal floats are flushed to zero.
#pragma once

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace tenon {

// In one input: moves the module's flag, which would hold for every input, to its functions.
void LocalizeFlushing(llvm::Module& module);

// Whether the function's input asked for the maths functions that flush.
bool WantsFlushingMath(const llvm::Function& function);

// Answers the calls __nvvm_reflect(question), with which libdevice asks for a setting.
void AnswerReflection(llvm::Module& module, const char* question, int answer);

// Inlined arithmetic takes its caller's mode, so a call between modes stays a call. Tenon's and
// libdevice's functions have no mode of their own.
void KeepCallsBetweenModes(llvm::Module& module);

}  // namespace tenon

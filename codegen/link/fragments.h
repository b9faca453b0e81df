// A fragment is a local array that Tenon's functions take. It must end up in registers.
#pragma once

namespace llvm {
class Function;
class Loop;
class Module;
class ScalarEvolution;
}  // namespace llvm

namespace tenon {

class Diagnostics;

// Tags the library's accesses through its pointer parameters. Inlining keeps the tags.
void TagFragmentAccesses(llvm::Module& library);

// Passes the tags on to the local arrays, before the accesses are optimised away.
void NameFragments(llvm::Function& function);

// Does what `#pragma unroll` would, for languages without it.
void AskToUnrollIfIndexingFragment(llvm::Loop& loop, llvm::ScalarEvolution& evolution);

void ReportFragmentsInMemory(const llvm::Module& module, Diagnostics& diagnostics);

}  // namespace tenon

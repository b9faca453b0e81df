// A fragment is a local array that Tenon's functions take. It must end up in registers.
#pragma once

#include <llvm/ADT/StringMap.h>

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

// Passes the tags on to the local arrays, before the accesses are optimised away. Also marks the
// arrays that a fragment's values pass through.
void NameFragments(llvm::Function& function);

// Does what `#pragma unroll` would, for languages without it.
class FragmentUnroller {
 public:
  // Asks LLVM to unroll a loop that indexes a marked array, if the function's budget allows.
  void Consider(llvm::Loop& loop, llvm::ScalarEvolution& evolution);

 private:
  llvm::StringMap<uint64_t> spent_;
};

void ReportFragmentsInMemory(const llvm::Module& module, Diagnostics& diagnostics);

}  // namespace tenon

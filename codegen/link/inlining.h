// Fragments and immediates fold only once every helper between a kernel and Tenon is inlined.
#pragma once

namespace llvm {
class Module;
}

namespace tenon {

// Marks those helpers, before the library is linked. An explicit `noinline` stays.
void MarkCallersOfTenon(llvm::Module& module);

// Inlines each marked function that has one call, callers first. LLVM starts with the callees, and
// so copies the end of a chain once for every link.
void InlineSoleCalls(llvm::Module& module);

}  // namespace tenon

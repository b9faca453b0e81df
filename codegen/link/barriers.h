// LLVM takes `noalias`, which is C's `restrict` and is on every Rust reference, to mean that no
// other thread touches the memory either. It then moves and drops accesses across barriers.
#pragma once

namespace llvm {
class Module;
}

namespace tenon {

// Makes every barrier, wait, fence and atomic count for all memory. A helper that reaches one loses
// `noalias`. A kernel's pointers stay distinct from each other, but escape, so that anything that
// may touch memory may touch theirs.
void ProtectBarriers(llvm::Module& module);

// Drops the branch that keeps loads through the read-only cache behind tenon_griddepcontrol_wait
// for other linkers. This one leaves no such load there.
void TrimGridWait(llvm::Module& library);

// After optimising: gives the read-only cache back to an escaped pointer that the kernel only
// reads, unless the kernel also waits for the writes of another grid or of the host.
void RestoreReadOnlyPointers(llvm::Module& module);

}  // namespace tenon

// One block's shared memory, with a record of who last wrote each word and who owns it now.
// Models reach it through memory.h and operation.h.
#pragma once

#include <cstdlib>

#include "intrinsics/sim/core/memory.h"
#include "intrinsics/sim/core/operation.h"

namespace tenon::sim {

class SharedMemory {
 public:
  SharedMemory(Block& block, uint32_t size);

  uint32_t size() const { return size_; }
  std::byte* At(uint32_t offset) const { return memory_.get() + (offset - kDynamicSharedOffset); }
  // A pointer for the kernel, through which it may make accesses that are not seen.
  void* Expose(uint32_t offset);
  std::optional<uint32_t> OffsetOf(const void* pointer) const;

  void Access(uint32_t offset, uint32_t bytes, Use use);
  void NoteFence(const Thread& thread);

  // An operation of the current thread takes a range, changes it, and gives it back.
  void Claim(const Ownership& range, Proxy proxy);
  void CheckUnchanged(const Ownership& range) const;
  void NoteLanded(const Ownership& range);
  void Release(const Ownership& range, Proxy proxy);
  // Fails if the block exits under an operation.
  void CheckUnowned() const;

 private:
  // Every asynchronous operation moves whole words, so words are exact for ownership.
  struct Word {
    uint64_t epoch : 40;    // of the last write, or of when `seen` was taken
    uint64_t owners : 20;   // operations
    uint64_t role : 2;      // theirs
    uint64_t unfenced : 1;  // an ordinary write that no operation has been shown to see
    uint64_t unread : 1;    // and that no ordinary read has followed
    uint32_t seen;          // the value when an operation last looked
    uint16_t thread;        // in the cluster: the owner, or else the writer
    uint16_t function;
  };

  uint32_t Value(uint32_t index) const;
  void Sign(Word& word, const Thread& thread) const;
  const Thread& Signer(const Word& word) const;
  void CheckFenced(uint32_t index, Role role) const;
  [[noreturn]] void FailInUse(uint32_t index, const char* action) const;

  Block& block_;
  uint32_t size_;
  std::unique_ptr<std::byte, decltype(&std::free)> memory_;
  std::vector<Word> words_;
  uint64_t claims_ = 0;
  uint64_t last_fence_ = 0;     // by any thread of the block
  uint64_t fenced_before_ = 0;  // some thread synchronised at this epoch, and then fenced
  bool exposed_ = false;
};

}  // namespace tenon::sim

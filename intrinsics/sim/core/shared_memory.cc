#include "intrinsics/sim/core/shared_memory.h"

#include <algorithm>

#include "intrinsics/sim/core/report.h"
#include "intrinsics/sim/core/symbols.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kWordBytes = 4;
// Fills new memory, and what an operation is about to write. It is a NaN in f32, f16 and bf16.
constexpr uint32_t kPoison = 0xfffdfffd;
// Generic and shared addresses agree in the bits that swizzles and alignment use.
constexpr uint32_t kAlignment = 1024;

uint32_t FirstWord(uint32_t offset) { return (offset - kDynamicSharedOffset) / kWordBytes; }
uint32_t EndWord(uint32_t offset, uint32_t bytes) { return FirstWord(offset + bytes + 3); }
uint32_t Address(uint32_t index) { return kDynamicSharedOffset + index * kWordBytes; }

const char* Verb(Role role) { return role == Role::kSource ? "read" : "write"; }

}  // namespace

SharedMemory::SharedMemory(Block& block, uint32_t size)
    : block_(block),
      size_(size),
      memory_(nullptr, std::free),
      words_(EndWord(kDynamicSharedOffset, size), Word{.seen = kPoison}) {
  const size_t bytes = (size / kAlignment + 1) * kAlignment;
  memory_.reset(static_cast<std::byte*>(std::aligned_alloc(kAlignment, bytes)));
  std::fill_n(reinterpret_cast<uint32_t*>(memory_.get()), bytes / kWordBytes, kPoison);
}

void* SharedMemory::Expose(uint32_t offset) {
  exposed_ = true;
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(memory_.get()) + offset -
                                 kDynamicSharedOffset);
}

std::optional<uint32_t> SharedMemory::OffsetOf(const void* pointer) const {
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(memory_.get());
  if (offset > size_) return std::nullopt;
  return kDynamicSharedOffset + offset;
}

uint32_t SharedMemory::Value(uint32_t index) const {
  uint32_t value;
  std::memcpy(&value, At(Address(index)), kWordBytes);
  return value;
}

void SharedMemory::Sign(Word& word, const Thread& thread) const {
  word.epoch = block_.cluster->epoch;
  word.thread = thread.block->rank * block_.threads.size() + thread.index;
  word.function = thread.function;
}

const Thread& SharedMemory::Signer(const Word& word) const {
  const size_t threads = block_.threads.size();
  return block_.cluster->blocks[word.thread / threads].threads[word.thread % threads];
}

void SharedMemory::FailInUse(uint32_t index, const char* action) const {
  const Word& word = words_[index];
  Fail(Fault::kBufferInUse, "%s shared address %#x of %s, which %s from %s may still %s", action,
       Address(index), Name(block_).text, Symbols()[word.function].name, Name(Signer(word)).text,
       Verb(static_cast<Role>(word.role)));
}

void SharedMemory::Access(uint32_t offset, uint32_t bytes, Use use) {
  const Thread& thread = ThisThread();
  for (uint32_t i = FirstWord(offset), end = EndWord(offset, bytes); i < end; ++i) {
    Word& word = words_[i];
    if (use == Use::kRead) {
      if (word.owners != 0 && static_cast<Role>(word.role) != Role::kSource) {
        FailInUse(i, "it reads");
      }
      word.unread = false;
    } else {
      if (word.owners != 0) FailInUse(i, "it overwrites");
      Sign(word, thread);
      word.unfenced = word.unread = true;
    }
  }
}

void SharedMemory::NoteFence(const Thread& thread) {
  last_fence_ = thread.fenced;
  fenced_before_ = std::max(fenced_before_, thread.synchronised);
}

// A fence counts if the writer issued it after the write, or if any thread of this block or the
// operation's did after it synchronised. That admits every correct kernel, and a few wrong ones.
void SharedMemory::CheckFenced(uint32_t index, Role role) const {
  const Word& word = words_[index];
  const SharedMemory& issuer = *ThisBlock().shared;
  const bool overwrites = role == Role::kDestination;
  if (word.unfenced) {
    // A write that has been read back cannot land on top of the operation's.
    if (overwrites && (!word.unread || exposed_)) return;
    if (word.epoch < std::max({Signer(word).fenced, fenced_before_, issuer.fenced_before_})) return;
    Fail(Fault::kProxyFence,
         "it %ss shared address %#x of %s, which %s wrote in %s with no fence.proxy.async since",
         Verb(role), Address(index), Name(block_).text, Name(Signer(word)).text,
         Symbols()[word.function].name);
  }
  if (overwrites || Value(index) == word.seen) return;
  for (const Block& block : block_.cluster->blocks) {
    if (word.epoch < block.shared->last_fence_) return;
  }
  Fail(Fault::kProxyFence,
       "it %ss shared address %#x of %s, which the kernel wrote with no fence.proxy.async since",
       Verb(role), Address(index), Name(block_).text);
}

void SharedMemory::Claim(const Ownership& range, Proxy proxy) {
  const Thread& thread = ThisThread();
  const auto [block, offset, bytes] = range.span;
  for (uint32_t i = FirstWord(offset), end = EndWord(offset, bytes); i < end; ++i) {
    Word& word = words_[i];
    if (word.owners == 0) {
      if (proxy == Proxy::kAsync) CheckFenced(i, range.role);
    } else if (range.role == Role::kDestination || range.role != static_cast<Role>(word.role)) {
      FailInUse(i, range.role == Role::kSource ? "it reads" : "it overwrites");
    } else if (Value(i) != word.seen) {
      FailInUse(i, "the kernel overwrote");
    }
    if (range.role == Role::kDestination) std::memcpy(At(Address(i)), &kPoison, kWordBytes);
    Sign(word, thread);
    ++word.owners;
    word.role = static_cast<uint64_t>(range.role);
    word.unfenced = false;
    word.seen = Value(i);
  }
  claims_ += EndWord(offset, bytes) - FirstWord(offset);
}

void SharedMemory::CheckUnchanged(const Ownership& range) const {
  const auto [block, offset, bytes] = range.span;
  for (uint32_t i = FirstWord(offset), end = EndWord(offset, bytes); i < end; ++i) {
    if (Value(i) != words_[i].seen) FailInUse(i, "the kernel overwrote");
  }
}

void SharedMemory::NoteLanded(const Ownership& range) {
  const auto [block, offset, bytes] = range.span;
  for (uint32_t i = FirstWord(offset), end = EndWord(offset, bytes); i < end; ++i) {
    words_[i].seen = Value(i);
  }
}

void SharedMemory::Release(const Ownership& range, Proxy proxy) {
  CheckUnchanged(range);
  const auto [block, offset, bytes] = range.span;
  const bool ordinary_write = proxy == Proxy::kGeneric && range.role != Role::kSource;
  for (uint32_t i = FirstWord(offset), end = EndWord(offset, bytes); i < end; ++i) {
    Word& word = words_[i];
    --word.owners;
    word.epoch = block_.cluster->epoch;
    word.unfenced = ordinary_write;
    word.unread = false;
  }
  claims_ -= EndWord(offset, bytes) - FirstWord(offset);
}

void SharedMemory::CheckUnowned() const {
  if (claims_ == 0) return;
  const auto owned = std::ranges::find_if(words_, [](const Word& w) { return w.owners != 0; });
  FailInUse(owned - words_.begin(), "the block exits and gives up");
}

}  // namespace tenon::sim

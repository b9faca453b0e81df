// Checked access to shared, peer and global memory.
//
// As on the H100, a shared address is the block's rank << 24 plus an offset, so a block's own
// address is also a peer address. A generic address is a host pointer.
#pragma once

#include <cstring>
#include <optional>

#include "intrinsics/sim/core/threads.h"
#include "tenon/types.h"

namespace tenon::sim {

inline constexpr uint32_t kRankShift = 24;
inline constexpr uint32_t kOffsetMask = (1U << kRankShift) - 1;
inline constexpr uint32_t kDynamicSharedOffset = 1024;  // the driver keeps what lies below

enum class Use { kRead, kWrite };

// A range of one block's shared memory, known to be in range and aligned.
struct SharedSpan {
  Block* block;
  uint32_t offset;
  uint32_t bytes;

  // The bytes, with no check: for an operation that owns them.
  std::byte* data() const;
  // An ordinary access by the current thread. It fails while an operation owns the bytes.
  std::byte* Access(Use use) const;
  tenon_peer_t address() const { return tenon_peer_t{block->rank << kRankShift | offset}; }
};

// These fail on an address that is out of range or misaligned, on a peer address given as a local
// one, and on a peer that has not started or has exited.
SharedSpan Locate(tenon_shared_t address, uint32_t bytes, uint32_t alignment);
SharedSpan Locate(tenon_peer_t address, uint32_t bytes, uint32_t alignment);

// The same offset in the block with this rank, as `mapa` gives it. Fails on a rank out of range.
tenon_peer_t MapToRank(uint32_t address, uint32_t rank);

// Between shared and generic addresses, for any block of the cluster. Neither touches memory.
void* ToGeneric(tenon_peer_t address);
std::optional<tenon_peer_t> FromGeneric(const void* pointer);

// Fails unless the range lies in one allocation of the device, in the kernel's parameters, on the
// thread's stack or in a loaded module's variables.
std::byte* Global(const void* pointer, uint64_t bytes, uint32_t alignment);

// An ordinary access in any space, aligned to `alignment`. A pointer is a generic address.
std::byte* Access(tenon_shared_t address, uint32_t bytes, uint32_t alignment, Use use);
std::byte* Access(tenon_peer_t address, uint32_t bytes, uint32_t alignment, Use use);
std::byte* Access(const void* pointer, uint32_t bytes, uint32_t alignment, Use use);

template <class T, class Address>
T Load(Address address) {
  T value;
  std::memcpy(&value, Access(address, sizeof(T), sizeof(T), Use::kRead), sizeof(T));
  return value;
}

template <class T, class Address>
void Store(Address address, T value) {
  std::memcpy(Access(address, sizeof(T), sizeof(T), Use::kWrite), &value, sizeof(T));
}

// Between memory and `count` registers; the address is aligned to the whole vector.
template <class T, class Address>
void LoadVector(T* values, uint32_t count, Address address) {
  const uint32_t bytes = count * sizeof(T);
  std::memcpy(values, Access(address, bytes, bytes, Use::kRead), bytes);
}

template <class T, class Address>
void StoreVector(Address address, const T* values, uint32_t count) {
  const uint32_t bytes = count * sizeof(T);
  std::memcpy(Access(address, bytes, bytes, Use::kWrite), values, bytes);
}

// fence.proxy.async: lets asynchronous operations see the ordinary shared writes before it.
void FenceProxyAsync();

// Where the 16-byte piece at `offset` lies under a swizzle of 32, 64 or 128 bytes, or 0 for none.
constexpr uint32_t Swizzle(uint32_t offset, uint32_t span) {
  return span == 0 ? offset : offset ^ (offset >> 3 & (span - 16));
}

}  // namespace tenon::sim

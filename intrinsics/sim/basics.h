// Ids, clocks, shared addresses, plain loads and stores, fences and control.
#pragma once

#include "intrinsics/sim/core/memory.h"

namespace tenon::sim {

// PTX's special registers.
struct Registers {
  Dim3 tid, ntid, ctaid, nctaid, cluster_ctaid, cluster_nctaid, clusterid, nclusterid;
  uint32_t cluster_ctarank, cluster_nctarank, laneid, dynamic_smem_size, smid;
};
Registers Ids();

inline constexpr uint32_t kWarpSlots = 64;
uint32_t AllocatedSharedBytes();

uint32_t TargetSm();
uint32_t TargetSharedBytes();
uint64_t Clock();

tenon_shared_t DynamicShared(uint32_t alignment);
tenon_shared_t SharedAddress(const void* pointer);
void* SharedPointer(tenon_shared_t address);
tenon_peer_t MapSharedRank(tenon_shared_t address, uint32_t rank);

template <class T>
T LoadShared(tenon_shared_t address) {
  return Load<T>(address);
}
// The address is aligned to `bytes`.
void LoadShared(void* values, tenon_shared_t address, uint32_t bytes);
void StoreShared(tenon_shared_t address, const void* values, uint32_t bytes);
void StoreShared(tenon_shared_t address, const float* values, uint32_t bytes);

// Ordinary accesses are sequentially consistent here, so only the proxy fence has work to do.
void Fence();
void FenceMbarrierInit();
void FenceProxyAsync(bool shared, bool global);

void SetMaxRegisters(bool increase, uint32_t registers);
void Sleep(uint32_t nanoseconds);
[[noreturn]] void Trap();
[[noreturn]] void ExitThread();

}  // namespace tenon::sim

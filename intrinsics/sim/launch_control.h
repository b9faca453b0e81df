// Blackwell's clusterlaunchcontrol, and the counter that stands in for it on Hopper.
#pragma once

#include "intrinsics/sim/core/memory.h"

namespace tenon::sim {

// Some requests fail while clusters are pending, as they do on a busy GPU.
void TryCancel(tenon_shared_t response, tenon_shared_t mbarrier, bool multicast);
bool IsCanceled(uint64_t low, uint64_t high);
Dim3 FirstCtaid(uint64_t low, uint64_t high);
void FirstCtaid(uint32_t* ctaid, uint64_t low, uint64_t high);

uint64_t TakeTicket(void* state);
void LeaveState(void* state, uint32_t clusters);
uint32_t TakeWorkTicket(void* state, uint32_t pieces, uint32_t clusters);

}  // namespace tenon::sim

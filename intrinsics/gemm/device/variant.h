// Which variant of the wgmma kernel this is. ../variants.h lists those that are built.
#pragma once

#include "intrinsics/gemm/params.h"

namespace tenon::gemm {

constexpr uint32_t kHeight = TENON_GEMM_HEIGHT, kWidth = TENON_GEMM_WIDTH;
static_assert(kHeight % 64 == 0 && kWidth % 16 == 0 && kWidth >= kSubtileColumns && kWidth <= 256);

#ifdef TENON_GEMM_BLEND
constexpr bool kBlend = true;  // beta is not zero, with any C
#else
constexpr bool kBlend = false;
#endif
#ifdef TENON_GEMM_UPDATE
constexpr bool kUpdate = true;  // beta is not zero, and C comes and goes by TMA
#else
constexpr bool kUpdate = false;
#endif
#ifdef TENON_GEMM_PROMOTE
constexpr bool kPromote = true;  // fp8 sums leave the tensor cores after each k-block
#else
constexpr bool kPromote = false;
#endif
#ifdef TENON_GEMM_GATED
constexpr bool kGated = true;  // half of a tile's columns gate the other half
#else
constexpr bool kGated = false;
#endif
#ifdef TENON_GEMM_K_GROUPS
constexpr bool kGroupsAlongK = true;
#else
constexpr bool kGroupsAlongK = false;
#endif

constexpr bool kHasBias = !kBlend && !kUpdate && !kPromote && !kGroupsAlongK;  // and row weights
constexpr bool kRepacksInline = !kGated && !kGroupsAlongK && kHeight == kTileRows;

constexpr uint32_t kOutputWidth = kGated ? kWidth / 2 : kWidth;  // a tile's columns of C
constexpr uint32_t kAccumulators = kWidth / 2;                   // in each consumer thread

constexpr uint32_t kSubtilesPerStep = SubtilesPerStep(kHeight, kWidth);

constexpr uint32_t kTmaWarp = 0, kSchedulerWarp = 1, kConsumerWarps = kHeight / kWarpRows;

// Every thread starts with an equal share, and the producers then give theirs to the consumers.
constexpr uint32_t kStartRegisters = 65536 / Threads(kHeight) / 8 * 8;
constexpr uint32_t kProducerRegisters = kBlend ? 72 : 56;
constexpr uint32_t kConsumerRegisters =
    kStartRegisters + (kStartRegisters - kProducerRegisters) * kProducerWarps / kConsumerWarps;

// Whether a tile's rounded results can wait in registers while the next tile is multiplied.
constexpr bool kDefersStores = kAccumulators * (kPromote ? 5 : 3) / 2 + 32 <= kConsumerRegisters;

}  // namespace tenon::gemm

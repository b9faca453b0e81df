// The qualifiers that memory and synchronisation instructions share.
#pragma once

#include "intrinsics/sim/order/flags.h"
#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {

inline Scope TakeScope(Decoder& decoder, Scope otherwise) {
  return decoder
      .TakeOne<Scope>({{"cta", Scope::kCta},
                       {"cluster", Scope::kCluster},
                       {"gpu", Scope::kGpu},
                       {"sys", Scope::kGpu}})
      .value_or(otherwise);
}

// An atomic is strong even if it names no order.
inline Semantics TakeSemantics(Decoder& decoder, bool is_atomic) {
  decoder.Take("weak");
  decoder.Take("mmio");
  const std::string_view order =
      decoder.TakeAny({"relaxed", "volatile", "acquire", "release", "acq_rel"});
  if (order.empty() && !is_atomic) return {};
  return {TakeScope(decoder, Scope::kGpu), order == "acquire" || order == "acq_rel",
          order == "release" || order == "acq_rel"};
}

// Cache operators and hints change no value. A policy is the operand at `policy_index`.
inline void TakeCacheHints(Decoder& decoder, size_t policy_index) {
  while (!decoder
              .TakeAny({"ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::evict_normal",
                        "L1::evict_unchanged", "L1::evict_first", "L1::evict_last",
                        "L1::no_allocate", "L2::evict_normal", "L2::evict_first", "L2::evict_last",
                        "L2::64B", "L2::128B", "L2::256B"})
              .empty()) {
  }
  if (decoder.Take("L2::cache_hint")) decoder.Read(decoder[policy_index], kB64);
}

inline uint32_t TakeVectorLength(Decoder& decoder) {
  return decoder.TakeOne<uint32_t>({{"v2", 2}, {"v4", 4}, {"v8", 8}}).value_or(1);
}

}  // namespace tenon::sim

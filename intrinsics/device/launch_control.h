// On Hopper an answer is the words x, y, z and success.
#pragma once

#include "intrinsics/device/cluster_group.h"
#include "intrinsics/device/composite.h"
#include "intrinsics/device/tickets.h"

namespace tenon::detail::clc {

constexpr int32_t kNone = -1;

// The second half of a slot on Hopper.
constexpr uint32_t kState = 16;
constexpr uint32_t kTag = 24;
constexpr uint32_t kFirstPiece = 28;
constexpr uint32_t kBound = 0x636c6331;

TENON_INLINE uint32_t PieceAt(uint32_t x, uint32_t y, uint32_t z) {
  return x + tenon_nclusterid_x() * (y + tenon_nclusterid_y() * z);
}

TENON_INLINE uint32_t OwnPiece() {
  return PieceAt(tenon_clusterid_x(), tenon_clusterid_y(), tenon_clusterid_z());
}

// There are as many pieces as clusters, so none is left once the last cluster has started. That one
// takes the pieces' tickets out of the state, and every other ticket is handed back at once. The
// state thus ends as zeros however the clusters end.
TENON_INLINE int32_t TakePiece(void* state, bool is_first) {
  constexpr uint32_t kMostRequestsInFlight = 1 << 19;  // more than a GPU has threads
  const Ticket ticket = is_first ? Ticket::TakeFirst(state) : Ticket::TakeNext(state);
  const uint32_t number = ticket.Number();
  // The memory was never a state, or another launch shares it.
  if (ticket.Started() > Clusters() || number >= Clusters() + kMostRequestsInFlight)
    TENON_TRAP(
        "the state has counted %u clusters and ticket %u, in a grid of %u clusters: it was never a "
        "state, "
        "or another launch shares it",
        ticket.Started(), number, Clusters());
  const bool is_piece = number < Clusters() && (is_first || ticket.Started() != 0);
  uint64_t returned = is_piece ? 0 : Ticket::kOne;
  if (is_first && ticket.HaveAllStarted()) returned += Ticket::Full(Clusters());
  if (returned != 0) tenon_clc_state_add(state, 0 - returned);
  return is_piece ? static_cast<int32_t>(number) : kNone;
}

TENON_INLINE void* LoadPointer(tenon_shared_t address) {
  return reinterpret_cast<void*>(tenon_ld_shared_u64(address));
}

TENON_INLINE void* StateOf(tenon_shared_t slot) {
  if (tenon_ld_shared_u32(slot + kTag) != kBound)
    TENON_TRAP("the slot at %#x was not given to tenon_clc_begin", slot);
  return LoadPointer(slot + kState);
}

// The block barrier is several times cheaper.
TENON_INLINE void SyncCluster() {
  if (tenon_cluster_nctarank() == 1) {
    tenon_sync_threads();
  } else {
    tenon_cluster_sync();
  }
}

TENON_INLINE void Answer(uint32_t* answer, tenon_shared_t slot) {
  void* state = StateOf(slot);
  const int32_t piece = state != nullptr ? TakePiece(state, /*is_first=*/false) : kNone;
  const int32_t shown = piece == kNone ? 0 : piece;
  answer[0] = tenon_clc_piece_ctaid_x(shown);
  answer[1] = tenon_clc_piece_ctaid_y(shown);
  answer[2] = tenon_clc_piece_ctaid_z(shown);
  answer[3] = piece != kNone;
}

TENON_INLINE uint32_t AnswerWord(tenon_shared_t slot, uint32_t word) {
  return tenon_ld_shared_u32(slot + 4 * word);
}

struct Response {
  TENON_INLINE explicit Response(tenon_shared_t slot) { tenon_ld_shared_v2_u64(half, slot); }
  TENON_INLINE int32_t succeeded() const {
    return tenon_clusterlaunchcontrol_query_cancel_is_canceled(half[0], half[1]);
  }
  TENON_INLINE uint32_t ctaid(uint32_t axis) const {
    const uint64_t low = half[0], high = half[1];
    return axis == 0   ? tenon_clusterlaunchcontrol_query_cancel_get_first_ctaid_x(low, high)
           : axis == 1 ? tenon_clusterlaunchcontrol_query_cancel_get_first_ctaid_y(low, high)
                       : tenon_clusterlaunchcontrol_query_cancel_get_first_ctaid_z(low, high);
  }

  uint64_t half[2];
};

TENON_INLINE uint32_t FirstCtaid(tenon_shared_t slot, uint32_t axis) {
  uint32_t ctaid = 0;
  if (TENON_SM < 100) {
    ctaid = AnswerWord(slot, axis);
  } else if (const Response response(slot); response.succeeded()) {
    ctaid = response.ctaid(axis);
  }
  tenon_fence_proxy_async_shared();
  return ctaid;
}

}  // namespace tenon::detail::clc

TENON_COMPOSITE int32_t tenon_clc_begin(tenon_shared_t slots, uint32_t count, void* state) {
  using namespace tenon::detail::clc;
  RequireCountableGrid();
  const auto own = static_cast<int32_t>(OwnPiece());
  if (TENON_SM >= 100) {
    SyncCluster();
    return own;
  }
  if (tenon::detail::ThreadRankInBlock() == 0) {
    if (count == 0) TENON_TRAP("count is 0, and must be at least 1");
    for (uint32_t i = 0; i < count; ++i) {
      const tenon_shared_t slot = slots + i * TENON_CLC_SLOT_BYTES;
      tenon_st_shared_u64(slot + kState, reinterpret_cast<uint64_t>(state));
      tenon_st_shared_u32(slot + kTag, kBound);
    }
    if (tenon_cluster_ctarank() == 0) {
      const int32_t first = state != nullptr ? TakePiece(state, /*is_first=*/true) : own;
      tenon_st_shared_u32(slots + kFirstPiece, first);
    }
  }
  SyncCluster();
  // Rank 0 lives until the barrier in tenon_clc_end.
  return static_cast<int32_t>(tenon_ld_peer_u32(tenon_map_shared_rank(slots + kFirstPiece, 0)));
}

TENON_COMPOSITE void tenon_clc_end(tenon_shared_t /*slots*/) { tenon::detail::clc::SyncCluster(); }

TENON_COMPOSITE uint32_t tenon_clc_piece_ctaid_x(int32_t piece) {
  return static_cast<uint32_t>(piece) % tenon_nclusterid_x() * tenon_cluster_nctaid_x();
}

TENON_COMPOSITE uint32_t tenon_clc_piece_ctaid_y(int32_t piece) {
  return static_cast<uint32_t>(piece) / tenon_nclusterid_x() % tenon_nclusterid_y() *
         tenon_cluster_nctaid_y();
}

TENON_COMPOSITE uint32_t tenon_clc_piece_ctaid_z(int32_t piece) {
  return static_cast<uint32_t>(piece) / tenon_nclusterid_x() / tenon_nclusterid_y() *
         tenon_cluster_nctaid_z();
}

TENON_COMPOSITE void tenon_clc_try_cancel(tenon_shared_t slot, tenon_shared_t mbarrier) {
  if (TENON_SM >= 100) return tenon_clusterlaunchcontrol_try_cancel(slot, mbarrier);
  uint32_t answer[4];
  tenon::detail::clc::Answer(answer, slot);
  tenon_st_shared_v4_u32(slot, answer);
  tenon_fence_acq_rel_cta();
  tenon_mbarrier_complete_tx(mbarrier, TENON_CLC_RESPONSE_BYTES);
}

TENON_COMPOSITE void tenon_clc_try_cancel_multicast(tenon_shared_t slot, tenon_shared_t mbarrier) {
  if (TENON_SM >= 100) return tenon_clusterlaunchcontrol_try_cancel_multicast(slot, mbarrier);
  // st.async is illegal in a launch with no cluster attribute.
  const uint32_t blocks = tenon_cluster_nctarank();
  if (blocks == 1) return tenon_clc_try_cancel(slot, mbarrier);
  uint32_t answer[4];
  tenon::detail::clc::Answer(answer, slot);
  TENON_NO_UNROLL
  for (uint32_t rank = 0; rank < blocks; ++rank) {
    tenon_st_async_v4_u32(tenon_map_shared_rank(slot, rank), answer,
                          tenon_map_shared_rank(mbarrier, rank));
  }
}

TENON_COMPOSITE int32_t tenon_clc_is_canceled(tenon_shared_t slot) {
  using namespace tenon::detail::clc;
  const int32_t succeeded =
      TENON_SM >= 100 ? Response(slot).succeeded() : static_cast<int32_t>(AnswerWord(slot, 3));
  tenon_fence_proxy_async_shared();
  return succeeded;
}

#include "variants/launch_control.h"

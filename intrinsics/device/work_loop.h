// Each block has one scheduling thread. Rank 0's claims a piece and mails its number to the others,
// and each then tells its own block. Readers therefore never reach into another block, and no
// multicast is needed, which plain sm_100 and sm_120 lack.
#include "intrinsics/device/composite.h"
#include "intrinsics/device/launch_control.h"

namespace tenon::detail::work {

using clc::kNone;

constexpr uint32_t kRounds = 4;  // in the readers' ring

// Offsets in the loop's shared memory.
constexpr uint32_t kResponse = 0;
constexpr uint32_t kAllPieces = 0;  // on Hopper, which has no response
constexpr uint32_t kProgress = 16;
constexpr uint32_t kState = 32;
constexpr uint32_t kAhead = 40;
constexpr uint32_t kMail = 44;
constexpr uint32_t kResponseBarrier = 48;
constexpr uint32_t kMailBarrier = 56;  // in rank 0, it counts the blocks that are ready for mail
constexpr uint32_t kRing = 64;
constexpr uint32_t kPieces = kRing + kRounds * TENON_PIPELINE_STAGE_BYTES;
static_assert(kPieces + 4 * kRounds == TENON_WORK_BYTES);

// The scheduling thread's variables, which lie in shared memory between calls.
struct Progress {
  static constexpr uint32_t kFinished = 0xffffffff;

  static TENON_INLINE Progress Load(tenon_shared_t loop) {
    uint32_t words[4];
    tenon_ld_shared_v4_u32(words, loop + kProgress);
    return {words[0], words[1], words[2], words[3]};
  }
  TENON_INLINE void Store(tenon_shared_t loop) const {
    const uint32_t words[4] = {limit, owed, round, exchanges};
    tenon_st_shared_v4_u32(loop + kProgress, words);
  }

  uint32_t limit;  // this cluster wants the pieces below it
  // Without tickets, cluster i of n stands for the pieces i, i + n and so on. This is the next one.
  uint32_t owed;
  uint32_t round;
  uint32_t
      exchanges;  // requests made of the hardware, plus answers read: odd while one is in flight
};

TENON_INLINE void Prepare(tenon_shared_t loop, void* state, uint32_t pieces) {
  clc::RequireCountableGrid();
  if (pieces >> 31 != 0) TENON_TRAP("pieces is %u, and must be below 2^31", pieces);
  Progress{pieces, clc::OwnPiece(), 0, 0}.Store(loop);
  if (TENON_SM >= 100) {
    tenon_mbarrier_init(loop + kResponseBarrier, 1);
  } else {
    // With a cluster for each piece, the GPU's own scheduler balances the load at no cost.
    const bool takes_tickets = clc::Clusters() < pieces;
    tenon_st_shared_u64(loop + kState, takes_tickets ? reinterpret_cast<uint64_t>(state) : 0);
    tenon_st_shared_u32(loop + kAllPieces, pieces);
  }
  const uint32_t others = tenon_cluster_nctarank() - 1;
  if (others != 0) tenon_mbarrier_init(loop + kMailBarrier, tenon_cluster_ctarank() ? 1 : others);
}

TENON_INLINE int32_t ClaimOwed(Progress& progress) {
  const uint32_t piece = progress.owed;
  progress.owed += clc::Clusters();
  return piece < progress.limit ? static_cast<int32_t>(piece) : kNone;
}

// An early request hides its latency, but a cluster that exits under it loses the cancelled
// cluster's work, and the answer lands in the shared memory of whichever block comes next.
enum class Asking { kOnDemand, kEarly };

TENON_INLINE void Ask(tenon_shared_t loop, Progress& progress) {
  tenon_fence_proxy_async_shared();
  tenon_mbarrier_arrive_expect_tx(loop + kResponseBarrier, TENON_CLC_RESPONSE_BYTES);
  tenon_clc_try_cancel(loop + kResponse, loop + kResponseBarrier);
  ++progress.exchanges;
}

// Stopping is always safe here, since a cluster that nobody cancels starts by itself.
TENON_INLINE int32_t ClaimFromHardware(tenon_shared_t loop, Progress& progress, Asking asking) {
  if (progress.owed >= progress.limit && progress.round != 0) {
    if (asking == Asking::kOnDemand) Ask(loop, progress);
    if (progress.exchanges % 2 == 0) return kNone;
    tenon_mbarrier_wait_parity(loop + kResponseBarrier, progress.exchanges++ / 2 % 2);
    const clc::Response response(loop + kResponse);
    if (!response.succeeded()) return kNone;
    progress.owed = clc::PieceAt(response.ctaid(0) / tenon_cluster_nctaid_x(),
                                 response.ctaid(1) / tenon_cluster_nctaid_y(),
                                 response.ctaid(2) / tenon_cluster_nctaid_z());
  }
  const int32_t piece = ClaimOwed(progress);
  if (asking == Asking::kEarly && piece != kNone && progress.owed >= progress.limit) {
    Ask(loop, progress);
  }
  return piece;
}

// Each cluster that runs to the end takes one ticket past the pieces, and the last clears the
// state.
TENON_INLINE int32_t ClaimInSoftware(tenon_shared_t loop, Progress& progress, bool is_first) {
  using clc::Ticket;
  void* state = clc::LoadPointer(loop + kState);
  if (state == nullptr) return ClaimOwed(progress);
  const uint32_t tickets = tenon_ld_shared_u32(loop + kAllPieces) + clc::Clusters();
  const Ticket ticket = is_first ? Ticket::TakeFirst(state) : Ticket::TakeNext(state);
  const uint32_t number = ticket.Number();
  // The memory was never a state, or another launch shares it.
  if (number >= tickets || ticket.Started() - !is_first >= clc::Clusters())
    TENON_TRAP(
        "the state has counted %u clusters and ticket %u, of %u and %u: it was never a state, "
        "or another launch shares it",
        ticket.Started(), number, clc::Clusters(), tickets);
  if (number == tickets - 1) tenon_clc_state_add(state, 0 - ticket.after);
  return number < progress.limit ? static_cast<int32_t>(number) : kNone;
}

// Rank 0 waits for the others to ask and they wait for the mail, so no block exits under an access.
TENON_INLINE void SendMail(tenon_shared_t loop, uint32_t round, int32_t piece) {
  const uint32_t blocks = tenon_cluster_nctarank();
  if (blocks == 1) return;
  tenon_mbarrier_wait_parity(loop + kMailBarrier, round & 1);
  TENON_NO_UNROLL
  for (uint32_t rank = 1; rank < blocks; ++rank) {
    tenon_st_async_u32(tenon_map_shared_rank(loop + kMail, rank), piece,
                       tenon_map_shared_rank(loop + kMailBarrier, rank));
  }
}

TENON_INLINE int32_t ReceiveMail(tenon_shared_t loop, uint32_t round) {
  tenon_mbarrier_arrive_expect_tx(loop + kMailBarrier, sizeof(int32_t));
  tenon_mbarrier_arrive_cta_peer(tenon_map_shared_rank(loop + kMailBarrier, 0));
  tenon_mbarrier_wait_parity_cluster(loop + kMailBarrier, round & 1);
  return static_cast<int32_t>(tenon_ld_shared_u32(loop + kMail));
}

// One round, by the scheduling thread of each block.
TENON_INLINE int32_t Fetch(tenon_shared_t loop, Progress progress, Asking asking, bool is_first) {
  int32_t piece;
  if (tenon_cluster_ctarank() != 0) {
    piece = ReceiveMail(loop, progress.round);
  } else {
    piece = TENON_SM >= 100 ? ClaimFromHardware(loop, progress, asking)
                            : ClaimInSoftware(loop, progress, is_first);
    SendMail(loop, progress.round, piece);
  }
  if (piece == kNone) progress.owed = Progress::kFinished;
  ++progress.round;
  progress.Store(loop);
  return piece;
}

TENON_INLINE uint32_t Cursor(uint32_t round) { return round % kRounds * 2 + round / kRounds % 2; }

TENON_INLINE tenon_shared_t PieceOf(tenon_shared_t loop, uint32_t round) {
  return loop + kPieces + round % kRounds * 4;
}

// One round of the simple form. Only the first has the code that clears a left-over state.
TENON_INLINE int32_t FetchForBlock(tenon_shared_t loop, bool is_first) {
  const bool schedules = ThreadRankInBlock() == 0;
  int32_t piece = kNone;
  if (schedules) {
    const Progress progress = Progress::Load(loop);
    if (progress.owed != Progress::kFinished)
      piece = Fetch(loop, progress, Asking::kOnDemand, is_first);
  }
  // Every thread has read the last piece before it is overwritten.
  tenon_sync_threads();
  tenon_st_shared_u32_if(schedules, loop + kPieces, piece);
  tenon_sync_threads();
  return static_cast<int32_t>(tenon_ld_shared_u32(loop + kPieces));
}

}  // namespace tenon::detail::work

TENON_COMPOSITE int32_t tenon_work_first(tenon_shared_t loop, void* state, uint32_t pieces) {
  if (tenon::detail::ThreadRankInBlock() == 0) tenon::detail::work::Prepare(loop, state, pieces);
  tenon::detail::clc::SyncCluster();
  return tenon::detail::work::FetchForBlock(loop, /*is_first=*/true);
}

TENON_COMPOSITE int32_t tenon_work_next(tenon_shared_t loop) {
  return tenon::detail::work::FetchForBlock(loop, /*is_first=*/false);
}

TENON_COMPOSITE void tenon_work_init(tenon_shared_t loop, void* state, uint32_t pieces,
                                     uint32_t readers, uint32_t ahead) {
  using namespace tenon::detail::work;
  if (ahead == 0 || ahead > kRounds || readers == 0)
    TENON_TRAP("ahead is %u and readers %u; ahead must be 1 to %u, and readers at least 1", ahead,
               readers, kRounds);
  Prepare(loop, state, pieces);
  tenon_st_shared_u32(loop + kAhead, ahead);
  tenon_pipeline_init(loop + kRing, kRounds, 1, readers);
}

TENON_COMPOSITE void tenon_work_request(tenon_shared_t loop) {
  using namespace tenon::detail::work;
  const Progress progress = Progress::Load(loop);
  if (progress.owed == Progress::kFinished) return;
  // The stage that a later round will use is free once every reader has taken round - ahead.
  const uint32_t round = progress.round;
  tenon_pipeline_acquire(loop + kRing,
                         Cursor(round + kRounds - tenon_ld_shared_u32(loop + kAhead)));
  tenon_st_shared_u32(PieceOf(loop, round), Fetch(loop, progress, Asking::kEarly, round == 0));
  tenon_pipeline_commit(loop + kRing, Cursor(round));
}

TENON_COMPOSITE void tenon_work_limit(tenon_shared_t loop, uint32_t pieces) {
  using tenon::detail::work::Progress;
  Progress progress = Progress::Load(loop);
  if (pieces < progress.limit) progress.limit = pieces;
  progress.Store(loop);
}

TENON_COMPOSITE void tenon_work_schedule(tenon_shared_t loop) {
  using tenon::detail::work::Progress;
  do {
    tenon_work_request(loop);
  } while (Progress::Load(loop).owed != Progress::kFinished);
}

TENON_COMPOSITE int32_t tenon_work_take(tenon_shared_t loop, uint32_t round) {
  using namespace tenon::detail::work;
  tenon_pipeline_wait(loop + kRing, Cursor(round));
  const uint32_t piece = tenon_ld_shared_u32(PieceOf(loop, round));
  tenon_pipeline_release_unfenced(loop + kRing, Cursor(round));
  return static_cast<int32_t>(piece);
}

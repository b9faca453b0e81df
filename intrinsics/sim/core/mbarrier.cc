#include "intrinsics/sim/core/mbarrier.h"

#include <cinttypes>
#include <map>

#include "intrinsics/sim/core/report.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kBytes = 8;
constexpr int64_t kLargestCount = (1 << 20) - 1;  // of arrivals, and of bytes
// Stands in the object's memory, to show that nothing else has written there.
constexpr uint64_t kMark = 0x7265697272616d62;

struct Mbarriers : State {
  void Finish() override {
    for (const auto& [offset, mbarrier] : by_offset) mbarrier.CheckAtExit();
  }

  std::map<uint32_t, Mbarrier> by_offset;
};

Mbarrier& Find(SharedSpan place) {
  auto& mbarriers = place.block->states.Get<Mbarriers>().by_offset;
  const auto found = mbarriers.find(place.offset);
  if (found == mbarriers.end()) {
    Fail(Fault::kUndefined, "the mbarrier at %#x of %s is not initialised", place.offset,
         Name(*place.block).text);
  }
  found->second.CheckValid();
  return found->second;
}

void CheckCount(const char* what, uint32_t count, uint32_t least) {
  if (count < least || count > kLargestCount) {
    Fail(Fault::kUndefined, "the %s is %u, and must be %u to %" PRId64, what, count, least,
         kLargestCount);
  }
}

}  // namespace

void Mbarrier::Init(SharedSpan place, uint32_t count) {
  CheckCount("arrival count", count, 1);
  if (bytes_in_flight_ != 0) {
    Fail(Fault::kBufferInUse, "%" PRId64 " bytes are still on their way to the mbarrier at %#x",
         bytes_in_flight_, place.offset);
  }
  std::memcpy(place.Access(Use::kWrite), &kMark, kBytes);
  place_ = place;
  phase_ = 0;
  expected_ = pending_ = count;
  bytes_expected_ = bytes_completed_ = 0;
}

void Mbarrier::Invalidate() { std::memset(place_.Access(Use::kWrite), 0, kBytes); }

void Mbarrier::CheckValid() const {
  if (std::memcmp(Locate(place_.address(), kBytes, kBytes).data(), &kMark, kBytes) != 0) {
    Fail(Fault::kUndefined, "the mbarrier at %#x of %s has been invalidated or overwritten",
         place_.offset, Name(*place_.block).text);
  }
}

uint64_t Mbarrier::Arrive(uint32_t count) {
  CheckCount("arrival count", count, 1);
  if (count > pending_) {
    const bool miscounted = pending_ == 0 && bytes_in_flight_ == 0;
    Fail(miscounted ? Fault::kByteCount : Fault::kUndefined,
         "%u more arrive at the mbarrier at %#x of %s, whose phase %" PRIu64
         " lacks %u of %u arrivals and has %" PRId64 " of %" PRId64 " expected bytes",
         count, place_.offset, Name(*place_.block).text, phase_, pending_, expected_,
         bytes_completed_, bytes_expected_);
  }
  const uint64_t phase = phase_;
  pending_ -= count;
  Advance();
  return phase;
}

uint64_t Mbarrier::ArriveAndDrop(uint32_t count) {
  expected_ -= count;
  return Arrive(count);
}

void Mbarrier::AddPending() { CheckCount("number of pending arrivals", ++pending_, 1); }

void Mbarrier::ExpectBytes(uint32_t bytes) {
  CheckCount("byte count", bytes, 0);
  bytes_expected_ += bytes;
  Advance();
}

void Mbarrier::CompleteBytes(uint32_t bytes) {
  CheckCount("byte count", bytes, 0);
  bytes_completed_ += bytes;
  Advance();
}

void Mbarrier::NoteLanded(uint32_t bytes) {
  CheckValid();
  bytes_in_flight_ -= bytes;
  CompleteBytes(bytes);
}

void Mbarrier::Advance() {
  Progress();
  if (pending_ != 0 || bytes_expected_ != bytes_completed_) return;
  // Nothing orders these bytes after the phase, so they could as well have counted towards it.
  if (bytes_in_flight_ != 0) {
    Fail(Fault::kByteCount,
         "phase %" PRIu64 " of the mbarrier at %#x of %s completes with the %" PRId64
         " bytes that it expects, while %" PRId64 " more are on their way",
         phase_, place_.offset, Name(*place_.block).text, bytes_expected_, bytes_in_flight_);
  }
  ++phase_;
  pending_ = expected_;
  bytes_expected_ = bytes_completed_ = 0;
  waiters_.WakeAll();
}

void Mbarrier::CheckAtExit() const {
  if (bytes_completed_ > bytes_expected_) {
    Fail(Fault::kByteCount,
         "the block exits while its mbarrier at %#x has received %" PRId64
         " bytes and expects %" PRId64,
         place_.offset, bytes_completed_, bytes_expected_);
  }
}

bool Mbarrier::HasCompleted(uint32_t parity) const {
  if (parity > 1) Fail(Fault::kUndefined, "the phase parity is %u, and must be 0 or 1", parity);
  NoteSynchronisation();
  return phase_ % 2 != parity;
}

bool Mbarrier::TryWait(uint32_t parity) {
  if (HasCompleted(parity)) return true;
  const uint64_t phase = phase_;
  // The hardware may give up at any time, so a caller that does not loop must not get away with it.
  if (Random(4) == 0) return false;
  waiters_.WaitOrTimeOut([this] { return Describe(); });
  return phase_ != phase;
}

void Mbarrier::Wait(uint32_t parity) {
  if (!HasCompleted(parity)) waiters_.Wait([this] { return Describe(); });
}

std::string Mbarrier::Describe() const {
  std::string text = Format("phase %" PRIu64 " of the mbarrier at %#x, which ", phase_,  //
                            place_.offset);
  if (pending_ != 0) return text + Format("lacks %u of %u arrivals", pending_, expected_);
  return text + Format("has a wrong byte count: it expects %" PRId64 " and received %" PRId64,
                       bytes_expected_, bytes_completed_);
}

Mbarrier& InitMbarrier(tenon_shared_t address, uint32_t count) {
  const SharedSpan place = Locate(address, kBytes, kBytes);
  Mbarrier& mbarrier = place.block->states.Get<Mbarriers>().by_offset[place.offset];
  mbarrier.Init(place, count);
  return mbarrier;
}

Mbarrier& MbarrierAt(tenon_shared_t address) { return Find(Locate(address, kBytes, kBytes)); }
Mbarrier& MbarrierAt(tenon_peer_t address) { return Find(Locate(address, kBytes, kBytes)); }

}  // namespace tenon::sim

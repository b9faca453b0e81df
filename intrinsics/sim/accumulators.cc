#include "intrinsics/sim/accumulators.h"

#include <algorithm>
#include <bit>

#include "intrinsics/sim/core/report.h"

namespace tenon::sim {
namespace {

// A ticket is this, the place in `held_` << 8, and the register's index. It is also a NaN in the
// high half of an f16 pair.
constexpr uint32_t kTicket = 0x7fa50000;
// Arithmetic keeps a NaN's payload, but makes it quiet and may change its sign.
constexpr uint32_t kArithmeticBits = 0x80400000;
constexpr uint32_t kMostRegisters = 128;
// More than fit in a thread's registers, so beyond this the oldest has been thrown away unread.
constexpr uint32_t kMostHeld = 128;

uint32_t Ticket(uint32_t place, uint32_t index) { return kTicket | place << 8 | index; }
uint32_t PlaceOf(uint32_t ticket) { return ticket >> 8 & 0xff; }
uint32_t IndexOf(uint32_t ticket) { return ticket & 0xff; }
bool LooksLikeTicket(uint32_t bits) { return (bits & ~kArithmeticBits) >> 16 == kTicket >> 16; }

uint32_t Get(const void* fragment, uint32_t index) {
  uint32_t bits;
  std::memcpy(&bits, static_cast<const std::byte*>(fragment) + 4 * index, 4);
  return bits;
}

void Set(void* fragment, uint32_t index, uint32_t bits) {
  std::memcpy(static_cast<std::byte*>(fragment) + 4 * index, &bits, 4);
}

}  // namespace

void RequireRetired(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (LooksLikeTicket(bits)) ThisThread().states.Get<Accumulators>().RequireRetired(bits);
}

const Accumulators::Held* Accumulators::Find(uint32_t bits) const {
  if (!LooksLikeTicket(bits) || PlaceOf(bits) >= held_.size()) return nullptr;
  const Held& held = held_[PlaceOf(bits)];
  return IndexOf(bits) < held.values.size() ? &held : nullptr;
}

void Accumulators::RequireRetired(uint32_t bits) const {
  if (Find(bits) == nullptr) return;
  Fail(Fault::kAccumulator,
       "register %u of a wgmma accumulator was read before a wait, or a pin after it, retired it",
       IndexOf(bits));
}

void Accumulators::CheckUntouched(const void* fragment, uint32_t count) const {
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t bits = Get(fragment, i);
    const Held* held = Find(bits);
    if (held == nullptr) continue;
    if ((bits & kArithmeticBits) != 0) RequireRetired(bits);
    if (held->unredeemed != held->values.size()) continue;
    const bool gap_before = i > 0 && IndexOf(bits) > 0 && Find(Get(fragment, i - 1)) == nullptr;
    const bool gap_after = i + 1 < count && IndexOf(bits) + 1 < held->values.size() &&
                           Find(Get(fragment, i + 1)) == nullptr;
    if (gap_before || gap_after) {
      Fail(Fault::kAccumulator,
           "register %u of a wgmma accumulator was written before a wait retired it",
           gap_before ? IndexOf(bits) - 1 : IndexOf(bits) + 1);
    }
  }
}

uint32_t Accumulators::FreePlace() {
  auto place = std::ranges::find(held_, 0, &Held::unredeemed);
  if (place == held_.end()) {
    place = held_.size() < kMostHeld ? held_.emplace(held_.end())
                                     : std::ranges::min_element(held_, {}, &Held::operation);
  }
  return place - held_.begin();
}

uint32_t* Accumulators::Hold(void* fragment, uint32_t count) {
  uint32_t place = PlaceOf(Get(fragment, 0));
  bool continues = place < held_.size() && held_[place].values.size() == count;
  for (uint32_t i = 0; i < count; ++i) continues &= Get(fragment, i) == Ticket(place, i);
  if (!continues) {
    Redeem(fragment, count);
    uint32_t values[kMostRegisters];
    for (uint32_t i = 0; i < count; ++i) {
      values[i] = Get(fragment, i);
      if (Find(values[i]) != nullptr) {
        Fail(Fault::kAccumulator, "a multiply of another shape is still writing register %u", i);
      }
    }
    place = FreePlace();
    held_[place].values.assign(values, values + count);
    for (uint32_t i = 0; i < count; ++i) Set(fragment, i, Ticket(place, i));
  }
  held_[place].operation = groups.joined();
  held_[place].unredeemed = count;
  return held_[place].values.data();
}

void Accumulators::Redeem(void* fragment, uint32_t count) {
  CheckUntouched(fragment, count);
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t bits = Get(fragment, i);
    if (Find(bits) == nullptr) continue;
    Held& held = held_[PlaceOf(bits)];
    if (InFlight(held)) continue;
    Set(fragment, i, held.values[IndexOf(bits)]);
    if (held.unredeemed != 0) --held.unredeemed;
  }
}

void Accumulators::Finish() {
  if (groups.completed() != groups.joined()) {
    Fail(Fault::kAccumulator, "the thread exits with a wgmma that it has not waited for");
  }
}

}  // namespace tenon::sim

// FastTrack's scheme: a cell keeps its latest write, and only those other accesses that no later
// one stands for.
#include "intrinsics/sim/order/access.h"

#include <algorithm>
#include <cstring>

#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/order/race.h"

namespace tenon::sim {
namespace {

// How many other clusters' accesses a cell keeps. Where no cluster can come to follow another, any
// one of them races with whatever the rest would.
constexpr uint32_t kWitnesses = 2, kWitnessesWithAcquires = 16;

enum class Mode : uint8_t { kCheck, kRecord, kRead, kWrite, kUpdate };

bool SameKind(const Stamp& a, const Stamp& b) {
  return a.writes == b.writes && a.scope == b.scope && a.settles == b.settles &&
         (a.writes || a.tag == b.tag);
}

}  // namespace

// One call of an Access.
class Checker {
 public:
  Checker(Access& access, const Span& span, const std::byte* value = nullptr)
      : access_(access),
        warp_(access.warp_),
        region_(*span.region),
        shadow_(region_.shadow),
        begin_(span.offset()),
        end_(begin_ + span.bytes),
        value_(value) {}

  template <Mode mode>
  void Run(bool shared_out = false) {
    Stamp stamp = access_.stamp_;
    stamp.writes = mode >= Mode::kWrite;
    stamp.shared_out = shared_out;
    if (mode != Mode::kCheck && access_.visited_ != &region_) Announce();
    if (stamp.writes && region_.allocation != nullptr) {
      region_.allocation->Preserve(begin_, end_ - begin_);
    }
    const bool repeats = access_.asynchronous_ && (begin_ | end_) % Cell::kBytes == 0;
    for (uint64_t at = begin_ & ~uint64_t{Cell::kBytes - 1}; at < end_; at += Cell::kBytes) {
      Cell& cell = shadow_.At(at);
      if (!repeats) {
        Visit<mode, Cell::kBytes>(cell, at, stamp);
      } else if (!Repeat(access_, region_, cell, mode)) {
        VisitAndRemember<mode>(cell, at, stamp);
      }
    }
  }

  [[gnu::always_inline]] static bool Repeat(const Access& access, const Region& region, Cell& cell,
                                            Mode mode) {
    if (access.remembered_ != &region || access.remembered_mode_ != static_cast<uint8_t>(mode) ||
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): unequal padding only costs time
        std::memcmp(&cell, &access.before_, sizeof cell) != 0) {
      return false;
    }
    std::memcpy(&cell, &access.after_, sizeof cell);
    return true;
  }

 private:
  template <Mode mode>
  [[gnu::noinline]] void VisitAndRemember(Cell& cell, uint64_t at, const Stamp& stamp) {
    std::memcpy(&access_.before_, &cell, sizeof cell);
    // Otherwise the outcome depends on more than the cell: on the bytes, or on further stamps.
    const bool alone =
        cell.link == 0 && (mode == Mode::kWrite || !cell.write.empty() ||
                           (region_.allocation != nullptr && !region_.allocation->has_fresh_bytes));
    Visit<mode, Cell::kBytes>(cell, at, stamp);
    std::memcpy(&access_.after_, &cell, sizeof cell);
    access_.remembered_ = alone && cell.link == 0 && !tolerated_ ? &region_ : nullptr;
    access_.remembered_mode_ = static_cast<uint8_t>(mode);
  }

  // A block must outlive the accesses to its memory that are not its own threads'.
  void Announce() {
    Block* owner = region_.block;
    const bool outlasts_issuer = access_.asynchronous_ && access_.stamp_.settles;
    if (owner != nullptr && (owner != warp_.block || outlasts_issuer)) {
      owner->AddVisitor(access_.stamp_.origin(), access_.stamp_.epoch());
    }
    access_.visited_ = &region_;
  }

  template <Mode mode, uint32_t size>
  [[gnu::always_inline]] void Visit(Cell& cell, uint64_t at, const Stamp& stamp) {
    const bool whole = size == 1 || (begin_ <= at && at + size <= end_);
    if (whole && !cell.is_split() && VisitWhole<mode>(cell, at, size, stamp)) return;
    if constexpr (size > 1) VisitQuarters<mode, size>(cell, at, stamp, whole);
  }

  template <Mode mode, uint32_t size>
  void VisitQuarters(Cell& cell, uint64_t at, const Stamp& stamp, bool whole) {
    constexpr uint32_t kQuarter = size / 4;
    if (!cell.is_split()) shadow_.Split(cell);
    Cell* quarters = shadow_.Quarters(cell);
    const uint32_t first = begin_ > at ? (begin_ - at) / kQuarter : 0;
    Stamp part = stamp;
    for (uint32_t i = first; i < 4 && at + i * kQuarter < end_; ++i) {
      if (stamp.shared_out) {
        part.lanes = QuarterOf(stamp.lanes, i);
        part.shared_out = !std::has_single_bit(part.lanes);
      }
      Visit<mode, kQuarter>(quarters[i], at + i * kQuarter, part);
    }
    if (stamp.writes && whole && stamp.scope == Scope::kNone && !tolerated_) {
      shadow_.Collapse(cell);
      cell.write = stamp;
    }
  }

  // False, with nothing changed, if it must be judged lane by lane.
  template <Mode mode>
  [[gnu::always_inline]] bool VisitWhole(Cell& cell, uint64_t at, uint32_t size,
                                         const Stamp& stamp) {
    if constexpr (mode == Mode::kRecord) {
      Keep(cell, stamp);
      return true;
    }
    if (cell.write.empty()) {
      if (mode != Mode::kWrite) NoteUnwritten(at, size, stamp);
    } else if (!PlainlyFollows(cell.write) || (mode == Mode::kRead && access_.read_only_)) {
      if (!Check(cell, cell.write, at, size, stamp)) return false;
    }
    if constexpr (mode >= Mode::kWrite) {
      const bool alone = cell.others[0].empty() && cell.link == 0;
      if (alone && stamp.scope == Scope::kNone && !tolerated_) {
        cell.write = stamp;
        return true;
      }
      return FinishWrite(cell, at, size, stamp);
    } else {
      // Only a strong or redundant write leaves other writes standing.
      if (cell.write.scope != Scope::kNone || cell.write.redundant) {
        if (!CheckOthers(cell, at, size, stamp)) return false;
      }
      if constexpr (mode == Mode::kRead) {
        Stamp& first = cell.others[0];
        if (first.empty() || Supersedes(stamp, first)) {
          first = stamp;
        } else {
          Keep(cell, stamp);
        }
      }
      return true;
    }
  }

  static bool Supersedes(const Stamp& later, const Stamp& earlier) {
    return later.cluster == earlier.cluster && later.agent == earlier.agent &&
           later.lanes == earlier.lanes && later.shared_out == earlier.shared_out &&
           SameKind(later, earlier);
  }

  template <class Visitor>
  bool AllOthers(Cell& cell, Visitor visit) {
    for (Stamp& other : cell.others) {
      if (other.empty()) return true;
      if (!visit(other)) return false;
    }
    for (Stamp& other : shadow_.Spilled(cell)) {
      if (!visit(other)) return false;
    }
    return true;
  }

  bool CheckOthers(Cell& cell, uint64_t at, uint32_t size, const Stamp& stamp) {
    return AllOthers(cell, [&](const Stamp& other) {
      return !(stamp.writes || other.writes) || MorallyStrong(other, stamp) ||
             PlainlyFollows(other) || Check(cell, other, at, size, stamp);
    });
  }

  bool FinishWrite(Cell& cell, uint64_t at, uint32_t size, const Stamp& stamp) {
    if (!CheckOthers(cell, at, size, stamp)) return false;
    if (stamp.scope == Scope::kNone && !tolerated_) {
      shadow_.Collapse(cell);
      cell.write = stamp;
      return true;
    }
    // This write need not follow the others, so it cannot stand for them.
    const bool redundant = stamp.scope == Scope::kNone;
    AllOthers(cell, [&](Stamp& other) {
      other.observes = false;
      if (other.writes && access_.observing_) other = Observed(stamp);
      return true;
    });
    if (!cell.write.empty() && !access_.observing_ && !Follows(cell.write, stamp)) {
      Stamp displaced = cell.write;
      displaced.redundant = redundant;
      Keep(cell, displaced, /*is_own=*/false);
    }
    cell.write = stamp;
    cell.write.redundant = redundant;
    return true;
  }

  // What an atom leaves in place of a write that it has observed.
  static Stamp Observed(Stamp stamp) {
    stamp.writes = false;
    return stamp;
  }

  // Adds to the cell's `others`, in place of one that it stands for if there is any.
  void Keep(Cell& cell, const Stamp& stamp, bool is_own = true) {
    Stamp* witness = nullptr;
    uint32_t witnesses = 0;
    const bool no_place = AllOthers(cell, [&](Stamp& other) {
      if (other.cluster != stamp.cluster) {
        if (SameKind(stamp, other)) witness = &other, ++witnesses;
        return true;
      }
      if (other.agent != stamp.agent || !SameKind(stamp, other)) return true;
      if (!stamp.shared_out && !other.shared_out && other.time == stamp.time &&
          other.site == stamp.site) {
        other.lanes |= stamp.lanes;
        other.observes |= stamp.observes;
        return false;
      }
      const bool covers =
          stamp.shared_out ? Supersedes(stamp, other) : (other.lanes & ~stamp.lanes) == 0;
      if (covers && other.time <= stamp.time) {
        other = stamp;
        return false;
      }
      if (!stamp.shared_out && !other.shared_out && other.time <= stamp.time) {
        other.lanes &= ~stamp.lanes;
      }
      return true;
    });
    if (!no_place) return;
    if (witnesses >= (warp_.launch->program.acquires ? kWitnessesWithAcquires : kWitnesses)) {
      *witness = stamp;
      return;
    }
    if (is_own && !AllOthers(cell, [&](Stamp& other) {
          if (!SameKind(stamp, other) || !PlainlyFollows(other)) return true;
          other = stamp;
          return false;
        })) {
      return;
    }
    if (cell.others[1].empty()) {
      cell.others[cell.others[0].empty() ? 0 : 1] = stamp;
    } else {
      shadow_.More(cell).push_back(stamp);
    }
  }

  // ---- Order ----

  // TMA may overwrite global memory that a thread has read, as Triton's and CUTLASS's kernels do.
  bool CrossesProxy(const Stamp& earlier) const {
    return access_.proxy_ == Proxy::kAsync && !earlier.settles &&
           (region_.kind == Region::Kind::kShared ||
            (region_.kind == Region::Kind::kGlobal && earlier.writes));
  }

  Level FenceLevel() const {
    return region_.kind == Region::Kind::kShared ? kFencedShared : kFencedGlobal;
  }

  // A proxy fence publishes a write by itself.
  Level LevelFor(const Stamp& earlier) const {
    if (earlier.settles) return kReached;
    return earlier.writes && !CrossesProxy(earlier) ? kVisible : kOrdered;
  }

  // The common case: every issuer follows every lane of it.
  [[gnu::always_inline]] bool PlainlyFollows(const Stamp& earlier) const {
    const View* view = access_.view_;
    if (view == nullptr) return false;
    if (earlier.cluster != access_.stamp_.cluster) {
      return (view->clock.after_grid_wait || !view->clock.others.empty()) &&
             FollowsForeign(*view, earlier) && (!CrossesProxy(earlier) || IsFenced(*view, earlier));
    }
    const Levels& levels = view->clock.levels;
    return levels[LevelFor(earlier)].Missing(earlier.epoch()) == 0 &&
           (!CrossesProxy(earlier) || levels[FenceLevel()].Missing(earlier.epoch()) == 0);
  }

  bool FromEarlierLaunch(const Stamp& earlier) const {
    return earlier.cluster < warp_.launch->grid.first_serial;
  }

  bool FollowsForeign(const View& view, const Stamp& earlier) const {
    if (view.clock.after_grid_wait && FromEarlierLaunch(earlier)) return true;
    const Levels* levels = view.clock.others.Find(earlier.cluster);
    return levels != nullptr && (*levels)[LevelFor(earlier)].Missing(earlier.epoch()) == 0;
  }

  bool IsFenced(const View& view, const Stamp& earlier) const {
    const Clock& clock = view.clock;
    if (earlier.cluster == access_.stamp_.cluster) {
      return clock.levels[FenceLevel()].Missing(earlier.epoch()) == 0;
    }
    if (clock.after_grid_wait && FromEarlierLaunch(earlier)) return true;
    const Levels* there = clock.others.Find(earlier.cluster);
    const Levels* here = clock.fenced_others.Find(earlier.cluster);
    return (there != nullptr && (*there)[kFencedGlobal].Missing(earlier.epoch()) == 0) ||
           (here != nullptr && (*here)[kOrdered].Missing(earlier.epoch()) == 0);
  }

  struct Gap {
    Lanes earlier = 0;  // lanes that some issuer does not follow
    uint32_t issuer = 0;
    bool unfenced = false;
  };

  Gap FindGap(const Stamp& earlier, const Stamp& stamp) const {
    const Ordering& order = warp_.order;
    const Lanes issuers = access_.asynchronous_ ? access_.issuers_ : stamp.lanes;
    const bool near = earlier.cluster == stamp.cluster;
    const bool own_warp = near && earlier.agent == warp_.index_in_cluster;
    // Lanes that stored one value together: following any of them gives that value.
    const bool stored_together = earlier.writes && !earlier.shared_out && !earlier.settles &&
                                 earlier.scope == Scope::kNone && earlier.agent == earlier.warp;
    const bool own_bytes =
        own_warp && (stamp.shared_out || earlier.shared_out
                         ? stamp.shared_out == earlier.shared_out && issuers == earlier.lanes
                         : stored_together && (issuers & ~earlier.lanes) == 0);
    Gap gap;
    for (const View& view : order.views()) {
      const Lanes lanes = view.lanes & issuers;
      if (lanes == 0) continue;
      Lanes missing = FollowsForeign(view, earlier) ? 0 : earlier.lanes;
      if (near) {
        // Only a single issuer's own past is its own.
        missing = own_bytes ? 0 : order.Missing(view, lanes, earlier.epoch(), LevelFor(earlier));
        if (stored_together && !stamp.writes && missing != earlier.lanes) missing = 0;
      }
      if (CrossesProxy(earlier) && !IsFenced(view, earlier)) gap.unfenced = true;
      if (gap.earlier == 0 && (missing != 0 || gap.unfenced)) {
        const Lanes strangers = own_warp && missing != 0 ? lanes & ~LaneBit(FirstLane(missing)) : 0;
        gap.issuer = FirstLane(strangers != 0 ? strangers : lanes);
        gap.earlier = missing;
      }
    }
    return gap;
  }

  bool Follows(const Stamp& earlier, const Stamp& stamp) const {
    const Gap gap = FindGap(earlier, stamp);
    return gap.earlier == 0 && !gap.unfenced;
  }

  bool HoldsTensorAddress(const Cell& cell) const {
    return region_.kind == Region::Kind::kShared && !cell.write.empty() &&
           warp_.launch->program.code[cell.write.site].statement->text.find("tcgen05.alloc") !=
               std::string_view::npos;
  }

  // Both are strong, and each one's scope holds the other's thread.
  bool MorallyStrong(const Stamp& earlier, const Stamp& stamp) const {
    const Scope scope = std::min(earlier.scope, stamp.scope);
    if (scope == Scope::kNone || scope == Scope::kGpu) return scope == Scope::kGpu;
    if (earlier.cluster != stamp.cluster) return false;
    const size_t warps = warp_.block->warps.size();
    return scope == Scope::kCluster || earlier.warp / warps == stamp.warp / warps;
  }

  // Whether this access follows another that gives it all that `earlier` would.
  bool FollowsStandIn(Cell& cell, const Stamp& earlier, const Stamp& stamp) {
    const bool redundant = earlier.redundant && !stamp.writes;
    const bool strong_write = earlier.writes && earlier.scope != Scope::kNone;
    if (redundant && Follows(cell.write, stamp)) return true;
    return (redundant || strong_write) && !AllOthers(cell, [&](const Stamp& other) {
             const bool stands_in = redundant ? other.redundant : other.observes;
             return !stands_in || !Follows(other, stamp);
           });
  }

  // Triton gives every thread its own load of a scalar, and one thread its atomic exchange, with no
  // barrier between. Each load gets the old value or the new.
  bool IsLoadBesideExchange(const Stamp& earlier, const Stamp& stamp) const {
    const size_t warps = warp_.block->warps.size();
    if (region_.kind != Region::Kind::kGlobal || earlier.writes == stamp.writes ||
        earlier.cluster != stamp.cluster || earlier.warp / warps != stamp.warp / warps) {
      return false;
    }
    const auto& code = warp_.launch->program.code;
    const ptx::Statement& write = *code[(stamp.writes ? stamp : earlier).site].statement;
    const ptx::Statement& read = *code[(stamp.writes ? earlier : stamp).site].statement;
    return read.name == "ld" && std::ranges::count(write.modifiers, "exch") != 0;
  }

  [[gnu::noinline]] bool Check(Cell& cell, const Stamp& earlier, uint64_t at, uint32_t size,
                               const Stamp& stamp) {
    const bool stale = access_.read_only_ && earlier.writes && !FromEarlierLaunch(earlier);
    if (!stale && MorallyStrong(earlier, stamp)) return true;
    const Gap gap = FindGap(earlier, stamp);
    if (!stale && gap.earlier == 0 && !gap.unfenced) return true;
    if (!stale && size > 1 && (earlier.shared_out || stamp.shared_out)) return false;
    if (!stale && FollowsStandIn(cell, earlier, stamp)) return true;

    Conflict conflict = {{warp_, stale ? FirstLane(stamp.lanes) : gap.issuer},
                         region_,
                         at,
                         earlier,
                         stamp,
                         access_.asynchronous_,
                         gap.unfenced,
                         gap.earlier != 0};
    if (gap.earlier != 0) conflict.earlier.lanes = gap.earlier;
    if (stale) ExplainReadOnly(conflict).Fail();
    const Stamp& load = stamp.writes ? conflict.earlier : stamp;
    if (!load.writes && load.tag == RacingLoads::kTag && gap.earlier != 0 &&
        !FromEarlierLaunch(earlier)) {
      RacingLoads& loads = warp_.launch->racing_loads;
      if (loads.Note(load, region_.data + at, size)) loads.AddReport(load, Explain(conflict));
      return true;
    }
    if (gap.earlier == 0 && (earlier.agent != earlier.warp || HoldsTensorAddress(cell))) {
      // With no proxy fence, Triton hands what cp.async wrote to wgmma, and has TMA reuse the word
      // in which tcgen05.alloc gave its address.
      if (FirstWarning(warp_, Fault::kProxyFence)) Explain(conflict).Warn();
      return true;
    }
    if (gap.earlier != 0 && IsLoadBesideExchange(earlier, stamp)) {
      if (FirstWarning(warp_, Fault::kRace)) Explain(conflict).Warn();
      return true;
    }
    if (gap.earlier == 0 || !earlier.writes || value_ == nullptr ||
        std::memcmp(region_.data + at, value_ + (at - begin_), size) != 0) {
      Explain(conflict).Fail();
    }
    tolerated_ = true;
    const bool same_operation = earlier.cluster == stamp.cluster && earlier.site == stamp.site &&
                                earlier.warp == stamp.warp;
    if (!same_operation && FirstWarning(warp_, Fault::kRace)) {
      Report report = Explain(conflict);
      report.cause += ", though both write the same value";
      report.Warn();
    }
    return true;
  }

  [[gnu::always_inline]] void NoteUnwritten(uint64_t at, uint32_t size, const Stamp& stamp) {
    const Allocation* allocation = region_.allocation;
    if (allocation == nullptr) return Note(at, size, stamp);
    if (!allocation->has_fresh_bytes) return;
    for (uint64_t word = at & ~uint64_t{3}; word < at + size; word += 4) {
      if (std::memcmp(region_.data + word, &Allocation::kFresh, 4) == 0) {
        Note(std::max(word, at), std::min(size, 4U), stamp);
      }
    }
  }

  void Note(uint64_t at, uint32_t size, const Stamp& stamp) {
    const Lanes issuers = access_.asynchronous_ ? access_.issuers_ : stamp.lanes;
    warp_.launch->uninitialised.Note({warp_, FirstLane(issuers)},
                                     {region_.data + at, size, &region_});
  }

  Access& access_;
  Warp& warp_;
  Region& region_;
  Shadow& shadow_;
  const uint64_t begin_, end_;
  const std::byte* value_;
  bool tolerated_ = false;  // it has raced with a write of the same value
};

Access::Access(Warp& warp, Lanes lanes, Scope scope) : warp_(warp), issuers_(0), stamp_() {
  stamp_.cluster = warp.cluster->serial;
  stamp_.site = warp.pc();
  stamp_.warp = warp.index_in_cluster;
  stamp_.scope = scope;
  stamp_.observes = scope != Scope::kNone;
  stamp_.agent = warp.index_in_cluster;
  stamp_.time = warp.order.Now(lanes).time;
  SetLanes(lanes);
}

Access::Access(Warp& warp, Lanes issuers, const Epoch& completion, Proxy proxy, Scope scope)
    : Access(warp, issuers, scope) {
  const Queue* queue = warp.order.FindQueue(completion.agent);
  asynchronous_ = true;
  proxy_ = proxy;
  stamp_.agent = completion.agent;
  stamp_.time = completion.time;
  stamp_.settles = queue == nullptr || (queue->levels() & LevelBit(kVisible)) == 0;
  stamp_.observes = false;
  // Reports name the first lane, and whoever knows of the completion knows of every lane's.
  stamp_.lanes = completion.lanes == kAllLanes ? issuers : completion.lanes;
}

void Access::SetLanes(Lanes lanes) {
  issuers_ = stamp_.lanes = lanes;
  visited_ = remembered_ = nullptr;
  if (view_ != nullptr && (lanes & ~view_->lanes) == 0) return;
  view_ = &warp_.order.ViewOf(FirstLane(lanes));
  if ((lanes & ~view_->lanes) != 0) view_ = nullptr;
}

Access& Access::Tag(uint8_t tag) {
  stamp_.tag = tag;
  remembered_ = nullptr;
  return *this;
}

Access& Access::ReadOnly() {
  read_only_ = true;
  return *this;
}

Access& Access::Observing() {
  observing_ = true;
  return *this;
}

Access& Access::Settling() {
  stamp_.settles = true;
  return *this;
}

void Access::Read(const Span& span) {
  if (span.region != nullptr) Checker(*this, span).Run<Mode::kRead>();
}

void Access::Write(const Span& span, const std::byte* value) {
  if (span.region != nullptr) Checker(*this, span, value).Run<Mode::kWrite>();
}

void Access::Update(const Span& span) {
  if (span.region != nullptr) Checker(*this, span).Run<Mode::kUpdate>();
}

void Access::CheckRead(const Span& span) {
  if (span.region != nullptr) Checker(*this, span).Run<Mode::kCheck>();
}

void Access::ReadCells(const Span& origin, std::span<const uint32_t> offsets) {
  Region& region = *origin.region;
  const uint64_t first = origin.offset();
  for (const uint32_t offset : offsets) {
    if (Checker::Repeat(*this, region, region.shadow.At(first + offset), Mode::kRead)) continue;
    Read(origin.Part(offset, Cell::kBytes));
  }
}

void Access::Record(const Span& span) { Checker(*this, span).Run<Mode::kRecord>(); }

void Access::ReadSharedOut(const Span& span) { Checker(*this, span).Run<Mode::kRead>(true); }

void Access::WriteSharedOut(const Span& span, const std::byte* value) {
  Checker(*this, span, value).Run<Mode::kWrite>(true);
}

}  // namespace tenon::sim

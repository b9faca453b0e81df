// Checks accesses against those before them, and records them for those after.
//
// An asynchronous operation moves its data when it is issued, and only its completion comes late:
// whatever could tell the difference is a race, and is reported as one.
#pragma once

#include "intrinsics/sim/machine/memory.h"

namespace tenon::sim {

enum class Proxy : uint8_t { kGeneric, kAsync };

// Accesses by the current instruction. Call it before the data moves.
class Access {
 public:
  // By `lanes` themselves, which all touch the same bytes.
  Access(Warp& warp, Lanes lanes, Scope scope = Scope::kNone);
  // By an operation that `issuers` start, and that is over for whoever knows of `completion`. Each
  // issuer must follow the earlier accesses. A scope makes it atomic, as a reduction is.
  Access(Warp& warp, Lanes issuers, const Epoch& completion, Proxy proxy,
         Scope scope = Scope::kNone);

  // Marks later writes, for Shadow::LastWrite. It has four bits.
  Access& Tag(uint8_t tag);
  // An earlier write in this launch is a fault, however it is ordered: ld.global.nc.
  Access& ReadOnly();
  // The thread uses the value that it replaces, and so follows that value's writers: atom.
  Access& Observing();

  // Any barrier orders it, however weak: a use of an mbarrier.
  Access& Settling();

  // Bytes that nothing has written count as an uninitialised read.
  void Read(const Span& span);
  // With `value`, a race between two writes of the same bytes is only a warning.
  void Write(const Span& span, const std::byte* value = nullptr);
  // Both at once.
  void Update(const Span& span);
  // As Read, but records nothing: for further issuers of an operation that is recorded once.
  void CheckRead(const Span& span);

  // As Read, but checks nothing.
  void Record(const Span& span);

  // As Read, for whole cells at these offsets from `origin`.
  void ReadCells(const Span& origin, std::span<const uint32_t> offsets);

  // For lanes that each take the next `span.bytes / lanes` bytes. The span is one whole cell.
  void ReadSharedOut(const Span& span);
  void WriteSharedOut(const Span& span, const std::byte* value);

  // Makes this the access of other lanes, for the same instruction.
  void SetLanes(Lanes lanes);

 private:
  friend class Checker;

  Warp& warp_;
  Lanes issuers_;
  Stamp stamp_;
  Proxy proxy_ = Proxy::kGeneric;
  bool asynchronous_ = false;
  bool read_only_ = false;
  bool observing_ = false;
  const View* view_ = nullptr;       // the issuers', if they have just one
  const Region* visited_ = nullptr;  // its block has been told of this access

  // What an asynchronous access last did to a cell. A tile's other cells are mostly the same.
  const Region* remembered_ = nullptr;
  uint8_t remembered_mode_ = 0;
  Cell before_, after_;
};

}  // namespace tenon::sim

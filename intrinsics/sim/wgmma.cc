// A multiply is worked out as soon as its warpgroup has issued it. Nothing shows until the wait:
// the tiles stay owned, and the accumulators hold tickets.
#include "intrinsics/sim/wgmma.h"

#include <algorithm>
#include <cinttypes>

#include "intrinsics/sim/accumulators.h"
#include "intrinsics/sim/core/collective.h"
#include "intrinsics/sim/core/report.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kM = 64;
constexpr uint32_t kLargestN = 256;
constexpr uint32_t kKBytes = 32;
constexpr uint32_t kPieceBytes = 16;
constexpr uint32_t kTransposeA = 1, kTransposeB = 2, kNegate = 4;

struct Call {
  void* d;
  const void* a_registers;
  uint64_t a, b;
  bool accumulate;
  uint32_t options;
  Accumulators* accumulators;
};

// An operand as floats, which hold every product of the integer types exactly too.
class Operand {
 public:
  void Reset(Element element, uint32_t width) {
    element_ = element;
    bits_ = Bits(element);
    width_ = width;
    values_.resize(depth() * width);
  }
  uint32_t depth() const { return 8 * kKBytes / bits_; }
  const float* AtDepth(uint32_t k) const { return &values_[k * width_]; }

  void ReadRegisters(uint32_t thread, const void* registers) {
    for (uint32_t i = 0; i < 4; ++i) {
      const uint32_t row = thread / 32 * 16 + thread % 32 / 4 + i % 2 * 8;
      const uint32_t k = (i / 2 * kPieceBytes + thread % 4 * 4) * 8 / bits_;
      Unpack(static_cast<const std::byte*>(registers) + 4 * i, 4, k * width_ + row, width_);
    }
  }

  // The layouts of PTX's "shared memory matrix layout", in 16-byte pieces.
  void ReadShared(Operation& operation, uint64_t descriptor, bool mn_major) {
    if ((descriptor >> 49 & 7) != 0) {
      Fail(Fault::kUnavailable, "descriptor %#" PRIx64 " has a base offset, which has no model",
           descriptor);
    }
    const auto field = [&](int shift) -> uint32_t { return (descriptor >> shift & 0x3fff) << 4; };
    const uint32_t start = field(0), leading = field(16), stride = field(32);
    const uint32_t swizzle = descriptor >> 62 == 0 ? 0 : 256 >> (descriptor >> 62);
    const uint32_t per_piece = 8 * kPieceBytes / bits_;
    const auto read = [&](uint32_t offset, uint32_t first, uint32_t step) {
      const SharedSpan piece = Locate(Swizzle(start + offset, swizzle), kPieceBytes, kPieceBytes);
      operation.Own(piece, Role::kSource);
      Unpack(piece.data(), kPieceBytes, first, step);
    };
    if (mn_major) {
      for (uint32_t k = 0; k < depth(); ++k) {
        for (uint32_t piece = 0; piece < width_ / per_piece; ++piece) {
          const uint32_t bytes = piece * kPieceBytes;
          read(swizzle == 0
                   ? piece * stride + k % 8 * kPieceBytes + k / 8 * leading
                   : bytes % swizzle + bytes / swizzle * leading + k % 8 * swizzle + k / 8 * stride,
               k * width_ + piece * per_piece, 1);
        }
      }
      return;
    }
    for (uint32_t row = 0; row < width_; ++row) {
      for (uint32_t piece = 0; piece < kKBytes / kPieceBytes; ++piece) {
        read(row / 8 * stride + (swizzle == 0 ? row % 8 * kPieceBytes + piece * leading
                                              : row % 8 * swizzle + piece * kPieceBytes),
             piece * per_piece * width_ + row, width_);
      }
    }
  }

 private:
  void Unpack(const std::byte* packed, uint32_t bytes, uint32_t first, uint32_t step) {
    for (uint32_t offset = 0; offset < bytes; offset += 4) {
      uint32_t word;
      std::memcpy(&word, packed + offset, 4);
      for (uint32_t shift = 0; shift < 32; shift += bits_, first += step) {
        values_[first] = Decode(element_, word >> shift);
      }
    }
  }

  Element element_ = Element::kF16;
  uint32_t bits_ = 16;
  uint32_t width_ = 0;
  std::vector<float> values_;  // by k, then by row of A or column of B
};

struct Workspace : State {
  Operand a, b;
};

void Multiply(const WgmmaShape& shape, Call* const* calls) {
  const Call& first = *calls[0];
  Operation& operation = Operation::Begin(Proxy::kAsync);
  Workspace& work = ThisCluster().states.Get<Workspace>();
  work.a.Reset(shape.a, kM);
  work.b.Reset(shape.b, shape.n);
  uint32_t* registers[kWarpgroupSize];
  Thread* threads = &ThisThread() - ThisThread().index % kWarpgroupSize;
  for (uint32_t i = 0; i < kWarpgroupSize; ++i) {
    const Call& call = *calls[i];
    const ActAs as(threads[i]);
    if (call.a != first.a || call.b != first.b || call.options != first.options ||
        call.accumulate != first.accumulate) {
      Fail(Fault::kUndefined, "its descriptors or flags differ from those of its warpgroup");
    }
    if (call.a_registers != nullptr) work.a.ReadRegisters(i, call.a_registers);
    registers[i] = call.accumulators->Hold(call.d, shape.n / 2 * Bits(shape.d) / 32);
    operation.Join(call.accumulators->groups);
  }
  if (first.a_registers == nullptr) {
    work.a.ReadShared(operation, first.a, (first.options & kTransposeA) != 0);
  }
  work.b.ReadShared(operation, first.b, (first.options & kTransposeB) != 0);

  const float sign = (first.options & kNegate) != 0 ? -1 : 1;
  for (uint32_t row = 0; row < kM; ++row) {
    float products[kLargestN];
    std::fill_n(products, shape.n, 0.0F);
    for (uint32_t k = 0; k < work.a.depth(); ++k) {
      const float a = sign * work.a.AtDepth(k)[row];
      const float* b = work.b.AtDepth(k);
      for (uint32_t column = 0; column < shape.n; ++column) products[column] += a * b[column];
    }
    for (uint32_t column = 0; column < shape.n; ++column) {
      AddProduct(shape.d, registers[row / 16 * 32 + row % 8 * 4 + column % 8 / 2],
                 column / 8 * 4 + row / 8 % 2 * 2 + column % 2, products[column], first.accumulate,
                 shape.saturate);
    }
  }
  operation.Issue([] {});
}

void Issue(const WgmmaShape& shape, Call call) {
  call.accumulators = &ThisThread().states.Get<Accumulators>();
  if (!call.accumulators->fenced) Fail(Fault::kUndefined, "no wgmma.fence has come before it");
  WarpgroupCollective(call, [&](Call* const* calls) { Multiply(shape, calls); });
}

Accumulators& Converged() {
  RequireWholeWarp();
  Converge();
  return ThisThread().states.Get<Accumulators>();
}

}  // namespace

void Wgmma(WgmmaShape shape, void* d, uint64_t a, uint64_t b, bool accumulate, uint32_t options) {
  Issue(shape, {.d = d, .a = a, .b = b, .accumulate = accumulate, .options = options});
}

void Wgmma(WgmmaShape shape, void* d, const void* a, uint64_t b, bool accumulate,
           uint32_t options) {
  Issue(shape, {.d = d, .a_registers = a, .b = b, .accumulate = accumulate, .options = options});
}

void WgmmaFence() { Converged().fenced = true; }
void WgmmaCommitGroup() { Converged().groups.Commit(); }

void WgmmaWaitGroup(void* fragment, uint32_t count, uint32_t pending) {
  Converged().groups.Wait(pending);
  WgmmaPin(fragment, count);
}

void WgmmaPin(void* fragment, uint32_t count) {
  ThisThread().states.Get<Accumulators>().Redeem(fragment, count);
}

}  // namespace tenon::sim

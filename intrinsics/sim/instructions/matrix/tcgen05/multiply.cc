#include "intrinsics/sim/instructions/matrix/tcgen05/multiply.h"

#include <algorithm>

#include "intrinsics/sim/instructions/matrix/fragments.h"
#include "intrinsics/sim/instructions/matrix/shared_tile.h"
#include "intrinsics/sim/instructions/matrix/tcgen05/tensor_memory.h"
#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

// Rows lie in consecutive lanes for at least this long.
constexpr uint32_t kRun = 16;

// What each of a warp's collector buffers was filled from.
struct Collectors : State {
  std::optional<uint64_t> sources[5];
};

// One thread's run of the instruction.
class Issue {
 public:
  Issue(Thread thread, const Instruction& instruction);
  void Run();

 private:
  uint64_t Value(size_t operand) const { return warp_.Get(instruction_[operand], thread_.lane); }
  TensorAddress AddressOf(size_t operand, uint32_t lane, const char* name) const;
  uint32_t LaneOf(uint32_t row) const {
    return half_lanes_ ? row / kRun * kWarpSize + row % kRun + d_.lane : part_ * rows_ + row;
  }
  TensorLanes UsedLanes() const;

  void UseCollector() const;
  void LoadShared(size_t operand, const Block& block, uint32_t first, uint32_t rows, Panel& panel,
                  uint32_t at);
  void LoadA(Panel& a);
  void LoadB(Panel& b);
  void ZeroColumns(Panel& b) const;
  void ExpandA(Panel& a);
  void LoadScalesOfA(Panel& a);
  void LoadScalesOfB(Panel& b);
  void Accumulate(const float* products, uint32_t columns);

  Thread thread_;
  Warp& warp_;
  const Instruction& instruction_;
  const TensorMultiply& multiply_;
  const MultiplyForm& form_;
  const InstructionDescriptor descriptor_;
  const std::span<Block> blocks_;
  const uint32_t rows_;  // in each block
  const bool half_lanes_;
  const uint32_t parts_;
  const TensorAddress d_;
  TensorOperation operation_;
  uint32_t part_ = 0;
};

Issue::Issue(Thread thread, const Instruction& instruction)
    : thread_(thread),
      warp_(thread.warp),
      instruction_(instruction),
      multiply_(instruction.Detail<TensorMultiply>()),
      form_(multiply_.form),
      descriptor_(thread, form_, Value(TensorMultiply::kDescriptor)),
      blocks_(BlocksOfGroup(thread, form_.group)),
      rows_(descriptor_.m / form_.group),
      half_lanes_(rows_ == 64 && !form_.weight_stationary && (form_.group == 1 || form_.sparse)),
      parts_(half_lanes_ ? 1 : kTensorLanes / rows_),
      d_(warp_.Address(instruction[TensorMultiply::kD], thread.lane)),
      operation_(TensorOrder::Of(warp_).Start(TensorOperation::Kind::kMultiply, thread.lane)) {
  if (d_.lane != 0 && !(half_lanes_ && d_.lane == kRun)) {
    Fail(thread, Fault::kTensorMemory, "D's address is in lane %u, but must be in lane 0%s",
         d_.lane, half_lanes_ ? " or 16" : "");
  }
  operation_.accumulator =
      uint64_t{d_.lane << 16 | d_.column} << 32 | descriptor_.m << 16 | descriptor_.n;
}

TensorAddress Issue::AddressOf(size_t operand, uint32_t lane, const char* name) const {
  const TensorAddress address(warp_.Address(instruction_[operand], thread_.lane));
  if (address.lane != lane) {
    Fail(thread_, Fault::kTensorMemory, "the address of %s is in lane %u, but must be in lane %u",
         name, address.lane, lane);
  }
  return address;
}

TensorLanes Issue::UsedLanes() const {
  TensorLanes lanes = 0;
  for (uint32_t row = 0; row < rows_; row += kRun) lanes |= LaneRange(LaneOf(row), kRun);
  return lanes;
}

// The hardware may use the buffer or read the operand again, so they must be the same.
void Issue::UseCollector() const {
  const CollectorUse& use = multiply_.collector;
  std::optional<uint64_t>& filled = warp_.states.Get<Collectors>().sources[use.buffer];
  const uint64_t source = warp_.Address(
      instruction_[use.buffer == 0 ? TensorMultiply::kA : TensorMultiply::kB], thread_.lane);
  if (use.reads && filled != source) {
    Fail(thread_, Fault::kUndefined, "it uses a collector buffer that %s",
         filled ? "was filled from another matrix" : "is empty");
  }
  filled = use.keeps ? std::optional(source) : std::nullopt;
}

void Issue::LoadShared(size_t operand, const Block& block, uint32_t first, uint32_t rows,
                       Panel& panel, uint32_t at) {
  const bool is_a = operand == TensorMultiply::kA;
  const char* name = is_a ? "A" : "B";
  const auto matrix = MatrixDescriptor::OfTcgen05(thread_, Value(operand), name);
  const bool transposed = is_a ? descriptor_.transpose_a : descriptor_.transpose_b;
  const uint32_t transposed_bytes = transposed ? Bits(is_a ? descriptor_.a : descriptor_.b) / 8 : 0;
  if (transposed && (transposed_bytes == 4) != (matrix.swizzle == Swizzle::k128In32)) {
    Fail(thread_, Fault::kUndefined,
         "%s is transposed, so it must have the 128-byte swizzle of 32-byte atoms if it is tf32, "
         "and only then",
         name);
  }
  if (matrix.leading_is_address && (transposed || warp_.launch->program.module->sm != 103)) {
    Fail(thread_, Fault::kUndefined,
         "%s's descriptor has an absolute leading address, which needs sm_103a and no transpose",
         name);
  }
  if (first * transposed_bytes % 16 != 0) {
    Fail(thread_, Fault::kUnavailable,
         "a transposed B that is shifted by part of 16 bytes has no model");
  }
  const SharedTile tile(
      thread_, block.rank, matrix,
      {first, rows, descriptor_.a_bytes << (!is_a && form_.sparse), transposed_bytes});
  Access access(warp_, LaneBit(thread_.lane), operation_.done, Proxy::kAsync);
  tile.Read(access);
  tile.CheckSwizzle(thread_, name);
  tile.Load(panel, at);
}

void Issue::LoadA(Panel& a) {
  const uint32_t words = descriptor_.a_bytes / 4;
  a.Reset(std::max(descriptor_.m, 64U), words);
  for (uint32_t i = 0; i < blocks_.size(); ++i) {
    if (!form_.a_in_tensor_memory) {
      LoadShared(TensorMultiply::kA, blocks_[i], 0, rows_, a, i * rows_);
      continue;
    }
    const uint32_t column = AddressOf(TensorMultiply::kA, d_.lane, "A").column;
    TensorMemory& memory = TensorMemory::Of(blocks_[i]);
    (memory.*(form_.shifts_a ? &TensorMemory::Update : &TensorMemory::Read))(
        warp_, operation_, {UsedLanes(), column, words});
    for (uint32_t word = 0; word < words; ++word) {
      for (uint32_t row = 0; row < rows_; row += kRun) {
        std::copy_n(memory.Column(column + word) + LaneOf(row), kRun,
                    a.Word(word) + i * rows_ + row);
      }
    }
    for (uint32_t row = 0; form_.shifts_a && row < rows_; row += kWarpSize) {
      ShiftDown(memory, part_ * rows_ + row, column, words);
    }
  }
  if (!form_.a_in_tensor_memory && !form_.dense_fp4()) a.RemovePadding(descriptor_.a);
  // The multiply takes 64 rows at a time.
  for (uint32_t word = 0; word < words; ++word) {
    std::fill(a.Word(word) + descriptor_.m, a.Word(word + 1), 0);
  }
}

void Issue::LoadB(Panel& b) {
  const uint32_t columns = descriptor_.n / parts_, share = descriptor_.n / form_.group;
  const uint32_t shift = Value(TensorMultiply::kZeroColumns) >> 56 & 63;
  if (const uint32_t most = std::min(descriptor_.most_shift, rows_ == 32 ? 16U : 32U);
      shift > most) {
    Fail(thread_, Fault::kUndefined,
         "it shifts B by %u columns, but its instruction descriptor and M allow %u", shift, most);
  }
  b.Reset(columns, descriptor_.a_bytes / 4 << form_.sparse);
  const uint32_t count = std::min(columns, share);
  for (uint32_t at = 0; at < columns; at += count) {
    const uint32_t first = part_ * columns + at;
    LoadShared(TensorMultiply::kB, blocks_[first / share], first % share + shift, count, b, at);
  }
  if (!form_.dense_fp4()) b.RemovePadding(descriptor_.b);
  ZeroColumns(b);
}

void Issue::ZeroColumns(Panel& b) const {
  const uint64_t bits = Value(TensorMultiply::kZeroColumns);
  if ((bits >> 39 & 1) == 0) return;
  const uint32_t zeroed = (bits >> 40 & 0xff) + 1, used = (bits >> 48 & 0xff) + 1;
  const uint32_t start =
      (bits >> 8 * part_ & 0xff) + ((bits >> (32 + part_) & 1) != 0 ? 0 : zeroed);
  for (uint32_t column = 0; column < b.rows(); ++column) {
    if ((start + column) % (zeroed + used) >= zeroed) continue;
    for (uint32_t word = 0; word < descriptor_.a_bytes / 4 << form_.sparse; ++word)
      b.Word(word)[column] = 0;
  }
}

void Issue::ExpandA(Panel& a) {
  const uint32_t column =
      AddressOf(TensorMultiply::kMetadata, d_.lane, "the metadata").column + descriptor_.selector;
  const bool wide = Bits(descriptor_.a) >= 16;
  uint64_t metadata[2 * kTensorLanes] = {};
  for (uint32_t i = 0; i < blocks_.size(); ++i) {
    TensorMemory& memory = TensorMemory::Of(blocks_[i]);
    memory.Read(warp_, operation_, {UsedLanes(), column, wide ? 1U : 2U});
    const uint32_t* cells = memory.Column(column);
    for (uint32_t row = 0; row < rows_; ++row) {
      const uint32_t lane = LaneOf(row), shift = lane / 8 % 2 * 16;
      // A wide type's lanes l and l + 8 have the two halves along K of rows l and l + 8.
      metadata[i * rows_ + row] =
          wide ? (cells[lane & ~8U] >> shift & 0xffff) | cells[lane | 8] >> shift << 16
               : cells[lane] | uint64_t{memory.Column(column + 1)[lane]} << 32;
    }
  }
  a.Expand(thread_, metadata, /*ordered=*/false);
}

// A column has a word of scales for each of 32 rows, in every warp's lanes. Bytes beyond the word
// go on after the columns of all rows, which are counted in 128s.
struct ScaleLayout {
  ScaleLayout(uint32_t column, uint32_t first_byte, uint32_t rows)
      : column(column),
        first_byte(first_byte),
        columns((rows + 31) / 32),
        pitch((rows + 127) / 128 * 4) {}

  void Read(Warp& warp, const TensorOperation& operation, TensorMemory& memory, TensorLanes lanes,
            uint32_t blocks) const {
    for (uint32_t word = 0; word * 4 < first_byte + blocks; ++word) {
      memory.Read(warp, operation, {lanes, column + word * pitch, columns});
    }
  }
  uint32_t At(TensorMemory& memory, uint32_t quarter, uint32_t row, uint32_t block) const {
    const uint32_t byte = first_byte + block;
    return memory.Column(column + byte / 4 * pitch + row / 32)[quarter * 32 + row % 32] >>
               byte % 4 * 8 &
           0xff;
  }

  uint32_t column, first_byte, columns, pitch;
};

void Issue::LoadScalesOfA(Panel& a) {
  const ScaleLayout layout(AddressOf(TensorMultiply::kScaleA, 0, "A's scales").column,
                           descriptor_.a_scale_byte, rows_);
  const float* values = ValuesOfBytes(descriptor_.scale);
  float* scales = a.AddScales(descriptor_.scale_blocks);
  for (uint32_t i = 0; i < blocks_.size(); ++i) {
    TensorMemory& memory = TensorMemory::Of(blocks_[i]);
    layout.Read(warp_, operation_, memory, UsedLanes(), a.blocks());
    for (uint32_t block = 0; block < a.blocks(); ++block) {
      for (uint32_t row = 0; row < rows_; ++row) {
        scales[block * a.rows() + i * rows_ + row] =
            values[layout.At(memory, LaneOf(row) / 32, row, block)];
      }
    }
  }
}

void Issue::LoadScalesOfB(Panel& b) {
  const ScaleLayout layout(AddressOf(TensorMultiply::kScaleB, 0, "B's scales").column,
                           descriptor_.b_scale_byte, b.rows());
  const float* values = ValuesOfBytes(descriptor_.scale);
  float* scales = b.AddScales(descriptor_.scale_blocks);
  TensorMemory& first = TensorMemory::Of(blocks_[0]);
  const uint32_t first_quarter = LaneOf(0) / 32;
  for (Block& owner : blocks_) {
    TensorMemory& memory = TensorMemory::Of(owner);
    layout.Read(warp_, operation_, memory, UsedLanes(), b.blocks());
    for (uint32_t block = 0; block < b.blocks(); ++block) {
      for (uint32_t row = 0; row < b.rows(); ++row) {
        const uint32_t scale = layout.At(first, first_quarter, row, block);
        scales[block * b.rows() + row] = values[scale];
        for (uint32_t quarter = first_quarter; quarter < first_quarter + rows_ / 32; ++quarter) {
          if (layout.At(memory, quarter, row, block) == scale) continue;
          Report(
              thread_, Fault::kTensorMemory,
              Format(
                  "the scale of B's column %u in lanes %u to %u of %s differs from its first copy",
                  part_ * b.rows() + row, quarter * 32, quarter * 32 + 31, owner.Name().c_str()))
              .Remedy(
                  "give every warp's lanes all of B's scales, in both blocks of a pair, as "
                  "tcgen05.cp.warpx4 does")
              .Fail();
        }
      }
    }
  }
}

void Issue::Accumulate(const float* products, uint32_t columns) {
  const bool accumulate =
      (warp_.Predicate(instruction_[TensorMultiply::kAccumulate]) & LaneBit(thread_.lane)) != 0;
  const Accumulation accumulation = {descriptor_.d, descriptor_.d, descriptor_.saturate,
                                     multiply_.input_scale};
  const uint32_t run = half_lanes_ ? kRun : kWarpSize;
  for (uint32_t i = 0; i < blocks_.size(); ++i) {
    TensorLanes lanes = UsedLanes();
    for (uint32_t word = 0; word < 4 && instruction_.operands.size() > TensorMultiply::kDisabled;
         ++word) {
      lanes &= ~(TensorLanes{Value(TensorMultiply::kDisabled + 4 * i + word)} << 32 * word);
    }
    TensorMemory& memory = TensorMemory::Of(blocks_[i]);
    (memory.*(accumulate ? &TensorMemory::Update : &TensorMemory::Write))(
        warp_, operation_, {lanes, d_.column, columns});
    for (uint32_t row = 0; row < rows_; row += run) {
      const uint32_t m = i * rows_ + row, lane = LaneOf(row);
      const auto enabled = static_cast<Lanes>((lanes & LaneRange(lane, run)) >> lane);
      const float* strips = products + m / 64 * 64 * columns + m / 32 % 2 * 64 + m % 32;
      for (uint32_t column = 0; column < columns; ++column) {
        const float* strip = strips + column / 2 * 128 + column % 2 * 32;
        uint32_t* cells = memory.Column(d_.column + column) + lane;
        if (std::popcount(enabled) == static_cast<int>(run)) {
          accumulation.Add(strip, accumulate ? cells : nullptr, cells, run);
          continue;
        }
        for (const uint32_t j : EachLane(enabled)) {
          accumulation.Add(strip + j, accumulate ? cells + j : nullptr, cells + j, 1);
        }
      }
    }
  }
}

void Issue::Run() {
  UseCollector();
  auto& multiplier = warp_.launch->states.Get<Multiplier>();
  const Packing packing = form_.dense_fp4() ? Packing::kDense : Packing::kInBytes;
  for (part_ = 0; part_ < parts_; ++part_) {
    LoadA(multiplier.a);
    LoadB(multiplier.b);
    multiplier.a.Unpack(descriptor_.a, packing);
    multiplier.b.Unpack(descriptor_.b, packing);
    if (descriptor_.negate) multiplier.a.Negate();
    if (form_.sparse) ExpandA(multiplier.a);
    if (form_.scaled()) {
      LoadScalesOfA(multiplier.a);
      LoadScalesOfB(multiplier.b);
    }
    Accumulate(multiplier.Multiply(Tiling::kColumns), multiplier.b.rows());
  }
}

}  // namespace

void RunTensorMultiply(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) Issue({warp, lane}, instruction).Run();
}

}  // namespace tenon::sim

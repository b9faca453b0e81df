// The oracle for tcgen05's multiplies, dense and sparse. Each block has 128 rows, one in each lane.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "tests/conformance/card.h"
#include "tests/conformance/matrix/sparsity.h"
#include "tests/conformance/sweep/tensor_script.h"

namespace tenon::conform {
namespace {

using Values = std::vector<int32_t>;

// Columns of tensor memory. Two accumulators follow.
constexpr uint32_t kA = 0, kMetadata = 8, kScaleA = 12, kScaleB = 16, kD = 32;
constexpr uint32_t kABytes = 32;

// A type, and its code in the instruction descriptor.
struct Multiplicand {
  const ElementType& type;
  uint32_t code;
};

Multiplicand Choose(Context& c, std::initializer_list<std::pair<const char*, uint32_t>> types) {
  const auto& [name, code] = types.begin()[c.Random(0, types.size() - 1)];
  return {FindElementType(name), code};
}

Multiplicand ChooseFor(Context& c, const Function& f) {
  if (f.Has("f16")) return Choose(c, {{"f16", 0}, {"bf16", 1}});
  if (f.Has("tf32")) return Choose(c, {{"tf32", 2}});
  if (f.Has("i8")) return Choose(c, {{"u8", 0}, {"s8", 1}});
  if (f.Has("mxf4") || f.Has("mxf4nvf4")) return Choose(c, {{"packed_e2m1", 1}});
  return Choose(c, {{"e4m3", 0}, {"e5m2", 1}, {"e2m3", 3}, {"e3m2", 4}, {"e2m1", 5}});
}

Bytes AsBytes(const std::vector<uint32_t>& words) {
  const auto* first = reinterpret_cast<const uint8_t*>(words.data());
  return {first, first + 4 * words.size()};
}

// Where the four bits of a row's chunk lie: CUTLASS's TensorEAtom layouts.
struct MetadataPlace {
  MetadataPlace(uint32_t row, uint32_t chunk, uint32_t bits)
      : lane(bits < 16 ? row : (row & ~8U) | chunk / 4 * 8),
        nibble(bits < 16 ? chunk : row / 8 % 2 * 4 + chunk % 4) {}

  uint32_t lane, nibble;
};

class Multiply {
 public:
  Multiply(Context& c, const Function& f)
      : c_(c),
        f_(f),
        group_(BlockGroup(f)),
        m_(group_ * kTensorLanes),
        n_(f.Has("ws") ? 64 : 32),
        a_(ChooseFor(c, f)),
        b_(a_.type.bits >= 16 ? a_ : ChooseFor(c, f)),
        sparse_(f.Has("sp")),
        integer_(f.Has("i8")),
        k_((8 * kABytes << sparse_) / a_.type.bits),
        script_(c, group_, kD + 2 * n_) {}

  void Check() {
    arguments_ = {{"halvings", f_.fixed}, {"buffer", f_.fixed}};
    instruction_ = a_.code << 7 | b_.code << 10 | n_ / 8 << 17 | m_ / 16 << 24;
    PlaceA();
    PlaceB();
    if (sparse_) PlaceMetadata();
    if (f_.Has("block32") || f_.Has("block16")) {
      PlaceScales();
    } else {
      instruction_ |= (integer_ ? 2 : 1) << 4;
    }
    if (f_.Has("zero_columns")) ZeroColumns();
    if (!integer_ && c_.Random(0, 1) != 0) Negate();
    const auto disabled = c_.RandomVector<uint32_t>(4 * group_, 0, f_.Has("masked") ? ~0U : 0);
    arguments_["disabled"] = Address(c_.Input(disabled).data());
    arguments_["instruction"] = instruction_;

    // Multiples of 8, which may be halved three times.
    Values sums = Tabulate<int32_t>(m_ * 2 * n_, [&](size_t) { return 8 * c_.Random(-99, 99); });
    PutSums(sums);
    // The first accumulator is overwritten, and the second is added to. The steps take each use
    // of the collector in turn.
    const uint32_t steps = f_.Has("scale_d") ? 2 : 4;
    for (uint32_t step = 0; step < steps; ++step) {
      const uint32_t first = step % 2 * n_;
      arguments_["d"] = kD + first;
      arguments_["accumulate"] = step != 0;
      arguments_["collector"] = step;
      script_.Add(f_.name, arguments_, descriptors_);
      AddProduct(sums, first, step != 0, disabled);
    }
    script_.Commit(group_);
    std::vector<uint32_t> actual = script_.Run();
    PutSums(sums);
    // A product that is zero may have either sign.
    for (uint32_t i = 0; i < actual.size() && !integer_; ++i) {
      if (script_.cells[i] == 0 && actual[i] == 1U << 31) actual[i] = 0;
    }
    script_.Expect(actual);
  }

 private:
  uint32_t& Cell(uint32_t row, uint32_t column) {
    return script_.Cell(row / kTensorLanes, row % kTensorLanes, column);
  }

  // Rows of `depth` random elements, of which each block has an equal share.
  Values PlaceShared(std::string_view param, const ElementType& type, uint32_t rows, uint32_t depth,
                     uint32_t start) {
    const uint32_t swizzle = std::array{0, 64, 128}[c_.Random(0, 2)];
    const OperandTile tile = swizzle == 0 ? OperandTile{start, 128, 640, 0}
                                          : OperandTile{start, 16, 8 * swizzle, swizzle};
    descriptors_.emplace(param, tile);
    Values values = c_.RandomVector<int32_t>(rows * depth, type.least, type.most);
    const uint32_t share = rows / group_;
    for (uint32_t row = 0; row < rows; ++row) {
      const Bytes bytes = AsBytes(Pack(type, std::span(values).subspan(row * depth, depth)));
      script_.PutRow(row / share, tile, row % share,
                     type.padding != 0 ? PackWithPadding(bytes, type.width(), type.shift) : bytes);
    }
    return values;
  }

  void PlaceA() {
    const uint32_t depth = k_ >> sparse_;
    if (f_.Has("ss")) {
      a_values_ = PlaceShared("a", a_.type, m_, depth, 0);
      return;
    }
    arguments_["a"] = kA;
    a_values_ = c_.RandomVector<int32_t>(m_ * depth, a_.type.least, a_.type.most);
    const std::vector<uint32_t> words = Pack(a_.type, a_values_);
    for (uint32_t i = 0; i < words.size(); ++i) Cell(i / 8, kA + i % 8) = words[i];
  }

  void PlaceB() { b_values_ = PlaceShared("b", b_.type, n_, k_, 16 * 1024); }

  void PlaceMetadata() {
    const uint32_t bits = a_.type.bits, selector = bits >= 16 ? c_.Random(0, 1) : 0;
    const Sparsity sparsity(c_, m_, k_, bits);
    a_values_ = sparsity.Expand(a_values_);
    arguments_["metadata"] = kMetadata;
    instruction_ |= 4 | selector;
    for (uint32_t row = 0; row < m_; ++row) {
      for (uint32_t chunk = 0; chunk < sparsity.chunks(); ++chunk) {
        const MetadataPlace place(row, chunk, bits);
        SetField(Cell(place.lane, kMetadata + selector + place.nibble / 8), place.nibble % 8 * 4, 4,
                 sparsity.Indices(row, chunk));
      }
    }
  }

  void PlaceScales() {
    const uint32_t count = (k_ >> sparse_) / (f_.Has("block16") ? 16 : 32);
    const bool powers = !f_.Has("block16") || c_.Random(0, 1) != 0;
    const auto place = [&](Values& values, uint32_t rows, uint32_t column, bool is_a) {
      const uint32_t first_byte = count * c_.Random(0, 4 / count - 1);
      const Scales scales(c_, values, rows, count, powers);
      for (uint32_t lane = 0; lane < m_; ++lane) {
        // Every warp's lanes have the factors of all of the block's rows, 32 in each column.
        for (uint32_t i = 0; i < std::min(rows, kTensorLanes) / 32 * count; ++i) {
          const uint32_t row = (is_a ? lane & kTensorLanes : 0) + i / count * 32 + lane % 32;
          SetField(Cell(lane, column + i / count), 8 * (first_byte + i % count), 8,
                   scales.Code(row, i % count));
        }
      }
      return first_byte;
    };
    instruction_ |= place(a_values_, m_, kScaleA, true) << 29;
    instruction_ |= place(b_values_, n_, kScaleB, false) << 4 | uint32_t{powers} << 23;
    arguments_.insert({{"scale_a", kScaleA}, {"scale_b", kScaleB}});
  }

  // The ISA's second example: four columns of B, then three of zeros.
  void ZeroColumns() {
    arguments_["zero_columns"] = uint64_t{1} << 39 | uint64_t{2} << 40 | uint64_t{3} << 48;
    for (uint32_t i = 0; i < b_values_.size(); ++i) {
      if (i / k_ % 7 >= 4) b_values_[i] = 0;
    }
  }

  void Negate() {
    instruction_ |= 1 << 13;
    for (int32_t& value : a_values_) value = -value;
  }

  void AddProduct(Values& sums, uint32_t first, bool accumulate,
                  const std::vector<uint32_t>& disabled) const {
    const int32_t divisor = f_.Has("scale_d") ? 1 << f_.fixed : 1;
    for (uint32_t row = 0; row < m_; ++row) {
      if ((disabled[row / 32] >> row % 32 & 1) != 0) continue;
      for (uint32_t column = 0; column < n_; ++column) {
        int32_t& sum = sums[row * 2 * n_ + first + column];
        sum = std::inner_product(&a_values_[row * k_], &a_values_[row * k_] + k_,
                                 &b_values_[column * k_], accumulate ? sum / divisor : 0);
      }
    }
  }

  void PutSums(const Values& sums) {
    for (uint32_t i = 0; i < sums.size(); ++i) {
      Cell(i / (2 * n_), kD + i % (2 * n_)) =
          integer_ ? sums[i] : std::bit_cast<uint32_t>(static_cast<float>(sums[i]));
    }
  }

  Context& c_;
  const Function& f_;
  const uint32_t group_, m_, n_;
  const Multiplicand a_, b_;
  const bool sparse_, integer_;
  const uint32_t k_;
  TensorScript script_;
  Values a_values_, b_values_;  // each row runs along K
  uint32_t instruction_ = 0;
  Arguments arguments_;
  std::map<std::string_view, OperandTile> descriptors_;
};

}  // namespace

TENON_CASES(tensor_multiplies) {
  RegisterTensorSweep([](Context& c, const Function& f) { Multiply(c, f).Check(); },
                      [](const Function& f) { return f.Has("mma"); });
}

TENON_CASE(sparse, tcgen05_sparse_helpers,
           "(u32* out, u32 bits, u32 instruction). Thread `lane` of block `i` writes the row and "
           "the chunk of its metadata in tensor memory, and the sparse form of `instruction` with "
           "selector i % 2.",
           .target = "sm_100a") {
  RequireTarget(c, FindFunction("tcgen05_commit_cta_group_1").targets);
  constexpr uint32_t kInstruction = 0x08400490;
  for (const uint32_t bits : {4, 8, 16, 32}) {
    const uint32_t chunks = bits < 16 ? 16 : 8;
    std::vector<uint32_t> expected(3 * kTensorLanes * chunks);
    for (uint32_t i = 0; i < kTensorLanes * chunks; ++i) {
      const MetadataPlace place(i / chunks, i % chunks, bits);
      std::ranges::copy(std::array{i / chunks, i % chunks, kInstruction + 4 + place.nibble % 2},
                        &expected[3 * (kTensorLanes * place.nibble + place.lane)]);
    }
    const auto out = c.Output<uint32_t>(expected.size());
    c.Launch({.grid = {chunks}, .block = {kTensorLanes}}, out, bits, kInstruction);
    c.Expect(out, expected);
  }
}

}  // namespace tenon::conform

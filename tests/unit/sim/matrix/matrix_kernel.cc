#include "tests/unit/sim/matrix/matrix_kernel.h"

#include <algorithm>
#include <random>

#include "intrinsics/sim/instructions/numbers.h"
#include "tests/unit/sim/simulator.h"

namespace tenon::sim::matrix_test {
namespace {

constexpr uint64_t kSeeds = 4;

std::string Source(const Kernel& kernel) {
  std::string loads, stores;
  for (uint32_t i = 0; i < kRegisters; i += 4) {
    loads += StrFormat("ld.global.v4.b32 %s, [own+%u];\n", Vector(i, 4), 4 * i);
    stores += StrFormat("st.global.v4.b32 [own+%u], %s;\n", 4 * i, Vector(i, 4));
  }
  return StrFormat(R"(
.version 9.0
.target %s
.address_size 64
.shared .align 1024 .b8 tiles[%u];
.shared .align 16 .b8 scratches[64];
.visible .entry k(.param .u64 registers, .param .u64 images) %s {
  .reg .b32 r<128>, tid, warp, rank, tile, scratch, x, y, w<4>;
  .reg .b64 own, data, tile16, da, db;
  .reg .pred p, q;
  mov.u32 tid, %%tid.x;
  shr.u32 warp, tid, 5;
  mov.u32 rank, %%ctaid.x;
  mov.u32 tile, tiles;
  mov.u32 scratch, scratches;
  bfe.u32 x, tile, 4, 14;
  cvt.u64.u32 tile16, x;
  ld.param.u64 own, [registers];
  mad.lo.u32 x, rank, %u, tid;
  mad.wide.u32 own, x, 512, own;
  %s
  ld.param.u64 data, [images];
  mad.wide.u32 data, rank, %u, data;
  shl.b32 x, tid, 4;
fill:
  mad.wide.u32 da, x, 1, data;
  ld.global.v4.b32 {w0, w1, w2, w3}, [da];
  add.u32 y, tile, x;
  st.shared.v4.b32 [y], {w0, w1, w2, w3};
  add.u32 x, x, %u;
  setp.lt.u32 p, x, %u;
  @p bra fill;
  %s
  bar.sync 0;
  %s
  %s
  ret;
})",
                   kernel.target, kSharedBytes, kernel.directives, kernel.threads, loads,
                   kSharedBytes, 16 * kernel.threads, kSharedBytes,
                   kernel.target == "sm_80" ? "" : "fence.proxy.async;", kernel.body, stores);
}

void SetBits(void* bytes, uint32_t first, uint32_t count, uint32_t value) {
  for (uint32_t i = 0; i < count; ++i) {
    uint8_t& byte = static_cast<uint8_t*>(bytes)[(first + i) / 8];
    byte = (byte & ~(1 << (first + i) % 8)) | (value >> i & 1) << (first + i) % 8;
  }
}

testing::Matcher<std::string> HasAll(const std::vector<std::string>& parts) {
  std::vector<testing::Matcher<std::string>> each;
  each.reserve(parts.size());
  for (const std::string& part : parts) each.emplace_back(testing::HasSubstr(part));
  return testing::AllOfArray(each);
}

}  // namespace

Kernel::Kernel(std::string target, uint32_t threads, uint32_t blocks)
    : target(std::move(target)),
      threads(threads),
      blocks(blocks),
      registers(threads * blocks),
      shared(kSharedBytes * blocks) {}

Result Kernel::Run(uint64_t seed) const try {
  Simulator simulator(Source(*this), {.target = target.c_str()});
  auto* values = simulator.Allocate<Registers>(registers.size());
  auto* images = simulator.Allocate<uint8_t>(shared.size());
  std::ranges::copy(registers, values);
  std::ranges::copy(shared, images);
  tenon_launch_config config = {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}};
  if (blocks > 1) config.cluster = config.grid;
  const std::string first = simulator.Run("k", seed, config, values, images);
  Result result = {.error = first.starts_with("warning") ? "" : first,
                   .registers = {values, values + registers.size()}};
  for (const Simulator::Report& report : simulator.reports) {
    if (!report.is_error) result.warnings.push_back(report.text);
  }
  return result;
} catch (const host::Error& error) {
  return {.error = error.what(), .registers = registers};
}

std::vector<Registers> Kernel::Values() const {
  const Result result = Run();
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(result.warnings, testing::IsEmpty());
  return result.registers;
}

void Kernel::Set(uint32_t thread, uint32_t first, uint32_t index, uint32_t bits, uint32_t value) {
  SetBits(&registers.at(thread).at(first + index * bits / 32), index * bits % 32, bits, value);
}

void Kernel::SetShared(uint32_t block, uint32_t bit, uint32_t bits, uint32_t value) {
  SetBits(&shared.at(block * kSharedBytes + bit / 8), bit % 8, bits, value);
}

void ExpectClean(const Kernel& kernel) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Result result = kernel.Run(seed);
    ASSERT_EQ(result.error, "");
    ASSERT_THAT(result.warnings, testing::IsEmpty());
  }
}

void ExpectError(const Kernel& kernel, const std::vector<std::string>& parts) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    ASSERT_THAT(kernel.Run(seed).error, HasAll(parts)) << "seed " << seed;
  }
}

void ExpectWarning(const Kernel& kernel, const std::vector<std::string>& parts) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Result result = kernel.Run(seed);
    ASSERT_EQ(result.error, "");
    ASSERT_THAT(result.warnings, testing::Contains(HasAll(parts))) << "seed " << seed;
  }
}

std::string Vector(uint32_t first, uint32_t count) {
  std::string text = "{";
  for (uint32_t i = 0; i < count; ++i) text += StrCat(i == 0 ? "r" : ", r", first + i);
  return text + "}";
}

std::string Replace(std::string text, std::string_view from, std::string_view to) {
  const size_t at = text.find(from);
  EXPECT_NE(at, std::string::npos) << from;
  return at == std::string::npos ? text : text.replace(at, from.size(), to);
}

uint32_t BitsOf(std::string_view type) { return Bits(*ElementNamed(type)); }

uint32_t Exact(std::string_view type, double value) {
  const Element element = *ElementNamed(type);
  if (element >= Element::kS32) return static_cast<int32_t>(value) & ~0U >> (32 - Bits(element));
  const uint32_t bits = Encode(element, value);
  EXPECT_EQ(Decode(element, bits), value) << type;
  return bits;
}

Matrix::Matrix(uint32_t rows, uint32_t columns, std::string_view type, uint32_t seed)
    : rows(rows), columns(columns), values(rows * columns) {
  std::mt19937 random(seed);
  for (double& value : values) {
    value = type == "b1" ? random() % 2 : type[0] == 'u' ? random() % 7 : random() % 7 - 3.0;
  }
}

double Dot(const Matrix& a, const Matrix& b, uint32_t row, uint32_t column) {
  double sum = 0;
  for (uint32_t k = 0; k < a.columns; ++k) sum += a(row, k) * b(column, k);
  return sum;
}

Compressed::Compressed(Matrix& dense, uint32_t element_bits)
    : stored(dense.rows, dense.columns / 2, "s8", 0), metadata(dense.rows) {
  constexpr uint32_t kPatterns[] = {0b0100, 0b1110, 0b1000, 0b1001, 0b1100, 0b1101};
  const uint32_t chunk = element_bits == 32 ? 2 : element_bits == 4 ? 8 : 4;
  std::mt19937 random(dense.rows);
  for (uint32_t row = 0; row < dense.rows; ++row) {
    for (uint32_t k = 0, kept = 0; k < dense.columns; ++k) {
      if (k % chunk == 0) metadata[row].push_back(kPatterns[random() % (chunk == 2 ? 2 : 6)]);
      const uint32_t quarter = k % chunk * 4 / chunk, pattern = metadata[row].back();
      if (quarter == pattern % 4 || quarter == pattern / 4) {
        stored(row, kept++) = dense(row, k);
      } else {
        dense(row, k) = 0;
      }
    }
  }
}

uint32_t SharedLayout::AddressOf(uint32_t row, uint32_t k, uint32_t element_bytes) const {
  const uint32_t along = (transposed ? row : k) * element_bytes, across = transposed ? k : row;
  const uint32_t lines = wide_atoms ? 4 : 8;
  const bool swapped = transposed && line == 16;
  const uint32_t address = start + along % line + along / line * (swapped ? stride : leading) +
                           across % lines * line + across / lines * (swapped ? leading : stride);
  const uint32_t phase = address / 128 - base_offset;
  return address ^ (wide_atoms ? phase % 4 * 32 : phase % (line / 16) * 16);
}

}  // namespace tenon::sim::matrix_test

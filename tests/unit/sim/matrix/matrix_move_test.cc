#include "tests/unit/sim/matrix/matrix_kernel.h"

namespace tenon::sim::matrix_test {
namespace {

// Lane l gives the row at 32 l.
constexpr char kRows[] = "mad.lo.u32 x, tid, 32, tile;";

Kernel Numbered(const std::string& body) {
  Kernel kernel("sm_100a");
  for (uint32_t i = 0; i < 1024; ++i) kernel.shared[i] = i * 7 + i / 256;
  for (uint32_t i = 0; i < 512; ++i) kernel.Set(i / 16, 0, i % 16, 8, i * 5 + i / 256);
  kernel.body = kRows + body;
  return kernel;
}

uint32_t ByteOf(const Registers& registers, uint32_t byte) {
  return registers[byte / 4] >> byte % 4 * 8 & 0xff;
}

// `place` gives the row and the byte in it, for a lane and a byte of its registers.
template <class Place>
void CheckLoad(const std::string& form, Place place, uint32_t packed_bits = 8) {
  const Kernel kernel = Numbered("ldmatrix.sync.aligned." + form + " {r0, r1, r2, r3}, [x];");
  const std::vector<Registers> got = kernel.Values();
  for (uint32_t i = 0; i < 512; ++i) {
    const auto [row, element] = place(i / 16, i % 16);
    const uint8_t* bytes = &kernel.shared[row * 32 + element * packed_bits / 8];
    ASSERT_EQ(ByteOf(got[i / 16], i % 16),
              (bytes[0] | bytes[1] << 8) >> element * packed_bits % 8 & ((1 << packed_bits) - 1))
        << form;
  }
}

template <class Place>
void CheckStore(const std::string& form, Place place) {
  const Kernel kernel =
      Numbered("stmatrix.sync.aligned." + form +
               " [x], {r0, r1, r2, r3}; bar.warp.sync -1; ld.shared.v4.b32 {r0, r1, r2, r3}, [x];");
  const std::vector<Registers> got = kernel.Values();
  for (uint32_t i = 0; i < 512; ++i) {
    const auto [row, byte] = place(i / 16, i % 16);
    ASSERT_EQ(ByteOf(got[row], byte), ByteOf(kernel.registers[i / 16], i % 16)) << form;
  }
}

auto Plain(uint32_t lane, uint32_t i) {
  return std::pair(i / 4 * 8 + lane / 4, lane % 4 * 4 + i % 4);
}
auto Transposed(uint32_t lane, uint32_t i) {
  return std::pair(i / 4 * 8 + lane % 4 * 2 + i / 2 % 2, lane / 4 * 2 + i % 2);
}

TEST(MatrixMove, Loads) {
  const auto bytes = [](uint32_t lane, uint32_t i) {
    return std::pair(i / 8 * 16 + lane % 4 * 4 + i % 4, lane / 4 + i / 4 % 2 * 8);
  };
  CheckLoad("m8n8.x4.shared.b16", Plain);
  CheckLoad("m8n8.x4.trans.shared.b16", Transposed);
  CheckLoad("m16n16.x2.trans.shared.b8", bytes);
  CheckLoad("m16n16.x2.trans.shared.b8x16.b6x16_p32", bytes, 6);
  CheckLoad("m8n16.x4.shared.b8x16.b4x16_p64", Plain, 4);
}

TEST(MatrixMove, Stores) {
  CheckStore("m8n8.x4.shared.b16", Plain);
  CheckStore("m8n8.x4.trans.shared.b16", Transposed);
  CheckStore("m16n8.x4.trans.shared.b8", [](uint32_t lane, uint32_t i) {
    return std::pair(i / 4 * 8 + lane % 4 * 2 + i % 2, lane / 4 + i / 2 % 2 * 8);
  });
}

TEST(MatrixMove, TransposesInPlace) {
  const Kernel kernel = Numbered("movmatrix.sync.aligned.m8n8.trans.b16 r0, r0;");
  const std::vector<Registers> got = kernel.Values();
  for (uint32_t i = 0; i < 128; ++i) {
    const auto [row, byte] = Transposed(i / 4, i % 4);
    ASSERT_EQ(ByteOf(got[i / 4], i % 4), ByteOf(kernel.registers[row * 4 + byte / 4], byte % 4));
  }
}

TEST(MatrixMove, ALaneMovesOnlyWhatItsRegistersHold) {
  const std::string store = "st.shared.b32 [x+4], r0;", sync = "bar.warp.sync -1;";
  for (const std::string trans : {"", ".trans"}) {
    const std::string move = "stmatrix.sync.aligned.m8n8.x1" + trans + ".shared.b16 [x], {r1};";
    const std::string load = "ldmatrix.sync.aligned.m8n8.x1" + trans + ".shared.b16 {r1}, [x];";
    ExpectClean(Numbered(StrCat(move, load)));
    ExpectClean(Numbered(StrCat(store, sync, load)));
    ExpectError(Numbered(StrCat(store, load)), {"data race", "another lane"});
    ExpectError(Numbered(StrCat(load, store)), {"data race", "another lane"});
  }
}

TEST(MatrixMove, Misuse) {
  ExpectError(Numbered("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [x+8];"), {"misaligned"});
  ExpectError(Numbered("ldmatrix.sync.aligned.m8n8.x1.b16 {r0}, [data];"),
              {"not in the block's shared memory"});
  ExpectError(Numbered("ldmatrix.sync.aligned.m16n16.x1.shared.b8 {r0, r1}, [x];"),
              {"no such shape"});
}

}  // namespace
}  // namespace tenon::sim::matrix_test

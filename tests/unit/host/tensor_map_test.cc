#include "tests/unit/host/fake_device.h"

namespace tenon::host {
namespace {

using Desc = tenon_tensor_map_desc;

const void* Address(uintptr_t number) { return reinterpret_cast<const void*>(number); }

const Desc kTiled = {.element = TENON_ELEMENT_BF16,
                     .rank = 3,
                     .base = Address(4096),
                     .sizes = {128, 30, 2},
                     .pitches = {256, 8192},
                     .box = {64, 8, 1}};
const Desc kIm2col = {.element = TENON_ELEMENT_F16,
                      .rank = 4,
                      .base = Address(4096),
                      .sizes = {64, 7, 9, 2},
                      .pitches = {128, 896, 8064},
                      .im2col = {.channels = 64, .pixels = 32}};

class TensorMap : public ::testing::Test {
 protected:
  tenon_status Try(Desc desc, void (*change)(Desc&)) {
    change(desc);
    return tenon_tensor_map_encode(&device, &desc, bytes.data() + 1);
  }

  FakeDevice device;
  std::array<uint8_t, 130> bytes = {};
};

// The description `start`, after a statement that changes `d`.
#define WITH(start, ...) Try(start, [](Desc& d) { __VA_ARGS__; })

TEST_F(TensorMap, FillsInDefaultsAndWritesToAnyAlignment) {
  ASSERT_EQ(WITH(kTiled, d.sizes[4] = 99), TENON_OK);
  EXPECT_EQ(bytes[1], 7);
  EXPECT_THAT(device.desc.sizes, ::testing::ElementsAre(128, 30, 2, 1, 1));
  EXPECT_THAT(device.desc.box, ::testing::ElementsAre(64, 8, 1, 1, 1));
  EXPECT_THAT(device.desc.element_strides, ::testing::Each(1));
}

TEST_F(TensorMap, AcceptsEachLimit) {
  EXPECT_EQ(WITH(kTiled, d.sizes[1] = 1ull << 32, d.pitches[1] = (1ull << 40) - 16), TENON_OK);
  EXPECT_EQ(WITH(kTiled, d.box[1] = 256, d.element_strides[1] = 8, d.swizzle_bytes = 128),
            TENON_OK);
  EXPECT_EQ(WITH(kIm2col, d.im2col = {64, 1024, {-128, 8}, {127, 0}}), TENON_OK);
}

TEST_F(TensorMap, RefusesRowsThatAStoreWouldOverrun) {
  EXPECT_INVALID(WITH(kTiled, d.sizes[0] = 13), "rows of 26 bytes");
  EXPECT_EQ(WITH(kTiled, d.sizes[0] = 13, d.load_only = 1), TENON_OK);
}

TEST_F(TensorMap, RefusesAPitchCountedInElementsOrLeftOut) {
  EXPECT_INVALID(WITH(kTiled, d.pitches[0] = 128), "is 128 bytes, so rows of 256 bytes overlap");
  EXPECT_INVALID(WITH(kTiled, d.pitches[1] = 0), "desc.pitches[1] is 0 bytes");
  EXPECT_EQ(WITH(kTiled, d.pitches[1] = 0, d.sizes[2] = 1), TENON_OK);
  EXPECT_EQ(WITH(kTiled, d.pitches[0] = 128, d.load_only = 1), TENON_OK);
}

TEST_F(TensorMap, NamesTheFieldAndTheRule) {
  EXPECT_INVALID(WITH(kTiled, d = {}), "desc.element is 0");
  EXPECT_INVALID(WITH(kTiled, d.rank = 6), "desc.rank is 6; it must be 1 to 5");
  EXPECT_INVALID(WITH(kTiled, d.base = nullptr), "desc.base is null");
  EXPECT_INVALID(WITH(kTiled, d.base = Address(4104)),
                 "desc.base is 0x1008; it must be aligned to 16");
  EXPECT_INVALID(WITH(kTiled, d.sizes[2] = 0), "desc.sizes[2] is 0");
  EXPECT_INVALID(WITH(kTiled, d.sizes[1] = (1ull << 32) + 1), "desc.sizes[1] is 4294967297");
  EXPECT_INVALID(WITH(kTiled, d.pitches[0] = 258),
                 "desc.pitches[0] is 258 bytes; it must be a multiple of 16");
  EXPECT_INVALID(WITH(kTiled, d.pitches[1] = 1ull << 40), "below 2^40");
  EXPECT_INVALID(WITH(kTiled, d.box[2] = 257), "desc.box[2] is 257");
  EXPECT_INVALID(WITH(kTiled, d.box[1] = 256, d.box[2] = 8), "desc.box has 262144 bytes");
  EXPECT_INVALID(WITH(kTiled, d.box[0] = 12), "desc.box[0] is 12, or 24 bytes");
  EXPECT_INVALID(WITH(kTiled, d.swizzle_bytes = 64), "at most desc.swizzle_bytes, 64");
  EXPECT_INVALID(WITH(kTiled, d.swizzle_bytes = 3), "desc.swizzle_bytes is 3");
  EXPECT_INVALID(WITH(kTiled, d.swizzle_atom_bytes = 32), "desc.swizzle_atom_bytes is 32");
  EXPECT_INVALID(WITH(kTiled, d.l2_promotion_bytes = 32), "desc.l2_promotion_bytes is 32");
  EXPECT_INVALID(WITH(kTiled, d.element_strides[1] = 9), "desc.element_strides[1] is 9");
  EXPECT_INVALID(WITH(kTiled, d.element_strides[0] = 2), "only an interleaved tensor");
  EXPECT_INVALID(WITH(kTiled, d.interleave_bytes = 16, d.rank = 2), "at least 3 dimensions");
  EXPECT_INVALID(WITH(kTiled, d.interleave_bytes = 32), "needs the 32-byte swizzle");
  EXPECT_INVALID(WITH(kTiled, d.element = TENON_ELEMENT_U16, d.nan_fill = 1), "floating-point");
  EXPECT_EQ(bytes[1], 0);
}

TEST_F(TensorMap, ChecksAnIm2colWindow) {
  EXPECT_INVALID(WITH(kIm2col, d.rank = 2), "at least 3 dimensions");
  EXPECT_INVALID(WITH(kIm2col, d.sizes[2] = 1u << 31), "image's sides");
  EXPECT_EQ(WITH(kIm2col, d.interleave_bytes = 16, d.im2col.upper_corner[0] = -63), TENON_OK);
  EXPECT_INVALID(WITH(kIm2col, d.box[0] = 8), "both set");
  EXPECT_INVALID(WITH(kIm2col, d.im2col.channels = 0), "desc.im2col.channels is 0");
  EXPECT_INVALID(WITH(kIm2col, d.im2col.pixels = 1025), "desc.im2col.pixels is 1025");
  EXPECT_INVALID(WITH(kIm2col, d.im2col.upper_corner[1] = 128), "at rank 4 it must be -128 to 127");
  EXPECT_INVALID(WITH(kIm2col, d.im2col.upper_corner[0] = -7), "leave nothing of desc.sizes[1]");
}

TEST_F(TensorMap, KnowsWhatEachGpuHas) {
  EXPECT_ERROR(WITH(kTiled, d.element = TENON_ELEMENT_U4), TENON_ERROR_UNSUPPORTED, "sm_100");
  device.info.sm = 100;
  EXPECT_EQ(WITH(kTiled, d.element = TENON_ELEMENT_U4), TENON_OK);
  EXPECT_EQ(WITH(kTiled, d.element = TENON_ELEMENT_U6_PADDED, d.box[0] = 128), TENON_OK);
  EXPECT_INVALID(WITH(kTiled, d.element = TENON_ELEMENT_U6_PADDED), "it must be 128");
  device.info.sm = 80;
  EXPECT_ERROR(WITH(kTiled, d.rank = 3), TENON_ERROR_UNSUPPORTED, "sm_90");
}

}  // namespace
}  // namespace tenon::host

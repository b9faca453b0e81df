// TMA's layouts and rules. The conformance sweeps compare Hopper's forms with a GPU at large.
#include "tests/unit/sim/copy_fixture.h"

namespace tenon::sim {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class TensorCopy : public CopyTest {
 protected:
  // `form` is such as "2d.tile", and `rest` is what follows the mbarrier.
  static std::string Start(const std::string& form, const std::string& coordinates,
                           const std::string& rest = "", const std::string& to = "%tile") {
    return "cp.async.bulk.tensor." + form +
           ".shared::cluster.global.mbarrier::complete_tx::bytes [" + to + "], [%map, {" +
           coordinates + "}], [%bar]" + rest + ";";
  }

  // The tile, or else the report.
  std::string Load(const std::string& form, const std::string& coordinates, uint32_t bytes,
                   const std::string& rest = "", const std::string& to = "%tile") {
    const std::string report = Run(Start(form, coordinates, rest, to) + Await(bytes));
    return report.empty() ? Tile() : report;
  }

  // What changed in the tensor, or else the report.
  std::string Store(const std::string& form, const std::string& coordinates,
                    const std::string& opcode = "cp.async.bulk.tensor.") {
    const std::string report =
        Run(opcode + form + ".global.shared::cta.bulk_group [%map, {" + coordinates +
            "}], [%tile]; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
    return report.empty() ? Stored() : report;
  }

  // Sixteen rows of eight pieces, which start at pieces 0, 0x10, 0x20 and so on.
  void Matrix(uint32_t columns, uint32_t rows, uint32_t swizzle = 0, uint32_t atom = 0) {
    map_ = {.element = TENON_ELEMENT_U16,
            .rank = 2,
            .sizes = {64, 16},
            .pitches = {256},
            .box = {columns, rows},
            .swizzle_bytes = swizzle,
            .swizzle_atom_bytes = atom};
  }

  // Three images of 2 rows of 3 pixels. Piece 0xNHW is the pixel at (W, H) of image N.
  void Images(tenon_im2col im2col) {
    map_ = {.element = TENON_ELEMENT_U16,
            .rank = 4,
            .sizes = {8, 3, 2, 3},
            .pitches = {16, 256, 4096},
            .im2col = im2col};
  }
};

TEST_F(TensorCopy, LoadsOneToFiveDimensionsAndFillsWhatIsOutside) {
  map_ = {.element = TENON_ELEMENT_U16,
          .rank = 1,
          .sizes = {16, 2, 2, 2, 2},
          .pitches = {32, 256, 4096, 8192},
          .box = {16, 2, 2, 1, 2}};
  EXPECT_EQ(Load("1d", "-8", 32), "z 0");
  map_.rank = 2;
  EXPECT_EQ(Load("2d", "8, 0", 64), "1 z 3 z");
  map_.rank = 3;
  EXPECT_EQ(Load("3d", "0, 1, 0", 128), "2 3 z z 12 13 z z");
  map_.rank = 4;
  EXPECT_EQ(Load("4d", "0, 0, -1, 1", 128), "z z z z 100 101 102 103");
  map_.rank = 5;
  map_.box[2] = 1;
  EXPECT_EQ(Load("5d.tile", "0, 0, 1, 1, 0", 128), "110 111 112 113 310 311 312 313");
}

TEST_F(TensorCopy, AnElementStrideSkipsRows) {
  Matrix(8, 7);
  map_.element_strides[1] = 3;
  EXPECT_EQ(Load("2d", "0, 1", 48), "10 40 70");
}

TEST_F(TensorCopy, SwizzlesByTheSharedAddress) {
  Matrix(16, 6, 32);
  EXPECT_EQ(Load("2d", "0, 0", 192), "0 1 10 11 20 21 30 31 41 40 51 50");
  Matrix(32, 3, 64);
  EXPECT_EQ(Load("2d", "0, 0", 192), "0 1 2 3 10 11 12 13 21 20 23 22");
  Matrix(64, 1, 128);
  EXPECT_THAT(Load("2d", "0, 0", 128, "", "%tile+640"), EndsWith(". 5 4 7 6 1 0 3 2"));
  Matrix(16, 3, 128);
  EXPECT_EQ(Load("2d", "0, 0", 96), "0 1 . . . . . . 11 10 . . . . . . . . 20 21");
  NumberTile();
  EXPECT_EQ(Store("2d", "0, 0"), "0<0 1<1 10<9 11<8 20<12 21<13");
}

TEST_F(TensorCopy, BlackwellSwizzlesWiderAtoms) {
  target_ = "sm_100a";
  Matrix(64, 5, 128, 32);
  EXPECT_EQ(Load("2d", "0, 0", 640),
            "0 1 2 3 4 5 6 7 12 13 10 11 16 17 14 15 24 25 26 27 20 21 22 23 "
            "36 37 34 35 32 33 30 31 40 41 42 43 44 45 46 47");
  Matrix(64, 3, 128, 64);
  EXPECT_EQ(Load("2d", "0, 0", 384),
            "0 1 2 3 4 5 6 7 14 15 16 17 10 11 12 13 20 21 22 23 24 25 26 27");
}

// The expected values are an H200's.
TEST_F(TensorCopy, InterleavedTensorsMoveSlicesOfOneGroupOfChannels) {
  map_ = {.element = TENON_ELEMENT_F16,
          .rank = 4,
          .sizes = {12, 3, 3, 2},
          .pitches = {1024, 4096, 16384},
          .box = {8, 3, 3, 2},
          .element_strides = {3, 2, 2, 1},
          .interleave_bytes = 16};
  EXPECT_EQ(Load("4d", "1, 0, 0, 0", 192), "1 4 7 81 84 87 401 404 407 481 484 487");
  map_.interleave_bytes = map_.swizzle_bytes = 32;
  EXPECT_EQ(Load("4d", "1, 0, 0, 0", 384),
            "2 3 8 9 e f 82 83 89 88 8f 8e 403 402 409 408 40e 40f 482 483 488 489 48e 48f");
  map_ = {.element = TENON_ELEMENT_F16,
          .rank = 4,
          .sizes = {32, 3, 3, 2},
          .pitches = {1024, 4096, 16384},
          .box = {8, 3, 2, 1},
          .swizzle_bytes = 128,
          .element_strides = {3},
          .interleave_bytes = 16};
  EXPECT_EQ(Load("4d", "0, 0, 0, 0", 144), "0 3 6 40 43 46 80 83 . 86");
  map_ = {.element = TENON_ELEMENT_F16,
          .rank = 4,
          .sizes = {5, 3, 3, 2},
          .pitches = {1024, 4096, 16384},
          .element_strides = {2},
          .interleave_bytes = 16,
          .im2col = {8, 12, {-1, 0}, {0, -1}}};
  EXPECT_EQ(Load("4d.im2col", "1, 0, 2, 0", 192, ", {1, 1}"),
            "242 244 280 282 284 640 642 644 680 682 684 z");
}

TEST_F(TensorCopy, RoundsToTf32AndFillsWithNan) {
  map_ = {.element = TENON_ELEMENT_TF32, .rank = 1, .sizes = {4}, .box = {8}, .nan_fill = 1};
  Put<uint32_t>(global_before_, 0, {0x3f801000, 0x3f803000, 0x3f801001, 0x7f800001});
  ASSERT_EQ(Run(Start("1d", "0") + Await(32)), "");
  EXPECT_THAT(Get<uint32_t>(tiles_, 0, 5),
              ElementsAre(0x3f800000, 0x3f804000, 0x3f802000, 0x7fffe000, 0x7ff77ff7));
}

TEST_F(TensorCopy, AStoreDropsWhatIsOutsideButWritesWholePieces) {
  NumberTile();
  Matrix(24, 2);
  map_.sizes[0] = 11;
  map_.load_only = 1;
  EXPECT_EQ(Store("2d", "0, 15"), "f0<0 f1<1");
  EXPECT_THAT(Get<uint16_t>(global_, 0xf1e, 1), ElementsAre(0x4001));
  EXPECT_THAT(Store("2d", "0, -1"), HasSubstr("must not be negative"));
}

TEST_F(TensorCopy, ReducesByTheMapsElement) {
  const auto reduce = [&](tenon_element element, const std::string& operation) {
    map_ = {.element = element, .rank = 1, .sizes = {4}, .box = {4}};
    return Store("1d." + operation, "0", "cp.reduce.async.bulk.tensor.");
  };
  Put<int32_t>(global_before_, 0, {-1, 1});
  Put<int32_t>(tile_before_, 0, {2, 1});
  reduce(TENON_ELEMENT_I32, "max");
  EXPECT_THAT(Get<int32_t>(global_, 0, 1), ElementsAre(2));
  reduce(TENON_ELEMENT_U32, "max");
  EXPECT_THAT(Get<int32_t>(global_, 0, 1), ElementsAre(-1));
  reduce(TENON_ELEMENT_F32, "add");
  EXPECT_THAT(Get<int32_t>(global_, 4, 1), ElementsAre(2));
  reduce(TENON_ELEMENT_F32_FTZ, "add");
  EXPECT_THAT(Get<int32_t>(global_, 4, 1), ElementsAre(0));
  EXPECT_THAT(reduce(TENON_ELEMENT_F32, "max"), HasSubstr("does not take the map's element, f32"));
}

TEST_F(TensorCopy, Im2colWalksTheWindow) {
  Images({8, 7, {-1, 0}, {-1, 0}});
  EXPECT_EQ(Load("4d.im2col", "0, 1, 0, 0", 112, ", {0, 0}"), "1 z 10 11 z 100 101");
  EXPECT_EQ(Load("4d.im2col", "0, 1, 0, 0", 112, ", {1, 1}"), "12 z z z 110 111 112");
  EXPECT_THAT(Load("4d.im2col", "0, 2, 0, 0", 112, ", {0, 0}"), HasSubstr("outside the map's"));
  EXPECT_THAT(Load("4d.im2col", "0, 0, 0, 0", 112, ", {256, 0}"), HasSubstr("fit in 8 bits"));
  EXPECT_THAT(Store("4d.im2col_no_offs", "0, 0, 0, 0"), HasSubstr("inside the tensor"));
  Images({8, 3, {1, 0}, {0, 0}});
  NumberTile();
  EXPECT_EQ(Store("4d.im2col_no_offs", "0, 2, 1, 0"), "12<0 101<1 102<2");
}

TEST_F(TensorCopy, Im2colsWideModesWalkOneRowAndAddHalos) {
  target_ = "sm_100a";
  Images({8, 4, {0, 0}, {-1, 0}});
  EXPECT_EQ(Load("4d.im2col::w", "0, -1, 1, 0", 96, ", {2, 0}"), "z 10 11 110 111 210");
  EXPECT_EQ(Load("4d.im2col::w", "0, 0, 1, 0", 64, ", {0, 1}"), "11 12 111 112");
  map_ = {.element = TENON_ELEMENT_U16,
          .rank = 3,
          .sizes = {8, 200, 1},
          .pitches = {16, 4096},
          .im2col = {8, 1}};
  const std::string tile = Load("3d.im2col::w::128", "0, 0, 0", 136 * 16, ", {2, 0}");
  EXPECT_THAT(tile, HasSubstr("1e 1f 20 21 20 21 22"));
  EXPECT_THAT(tile, EndsWith("7e 7f 80 81"));
  EXPECT_THAT(Load("3d.im2col::w::128", "0, 0, 0", 16, ", {32, 0}"), HasSubstr("the halo 32"));
}

TEST_F(TensorCopy, GathersAndScattersFourRows) {
  target_ = "sm_100a";
  Matrix(16, 1);
  EXPECT_EQ(Load("2d.tile::gather4", "8, 5, -1, 2, 16", 128), "51 52 z z 21 22 z z");
  NumberTile();
  EXPECT_EQ(Store("2d.tile::scatter4", "56, 5, 16, 2, 3"), "27<4 37<6 57<0");
  Matrix(16, 4);
  EXPECT_THAT(Load("2d.tile::gather4", "0, 0, 1, 2, 3", 128), HasSubstr("one row high"));
}

TEST_F(TensorCopy, PackedElementsCountTheirPackedBytes) {
  target_ = "sm_100a";
  map_ = {.element = TENON_ELEMENT_U4, .rank = 1, .sizes = {256}, .box = {64}};
  EXPECT_EQ(Load("1d", "224", 32), "7 z");
  Put<uint32_t>(global_before_, 0, {1, 2, 3, 4, 5, 6});
  map_ = {.element = TENON_ELEMENT_U4_PADDED, .rank = 1, .sizes = {256}, .box = {128}};
  ASSERT_EQ(Run(Start("1d", "0") + Await(64)), "");
  EXPECT_THAT(Get<uint32_t>(tiles_, 16, 2), ElementsAre(3, 4));
  EXPECT_NE(Run(Start("1d", "0") + Await(128)), "");
  EXPECT_THAT(Load("1d", "64", 64), HasSubstr("multiple of 128"));
  EXPECT_THAT(Store("1d", "0"), HasSubstr("can only be loaded"));
  map_.element = TENON_ELEMENT_U6_PADDED;
  ASSERT_EQ(Run(Start("1d", "0") + Await(96)), "");
  EXPECT_THAT(Get<uint32_t>(tiles_, 16, 3), ElementsAre(4, 5, 6));
  Put<uint8_t>(tile_before_, 16, {0xc1, 2, 3, 0x3f});
  Store("1d", "128");
  EXPECT_THAT(Get<uint8_t>(global_, 96 + 12, 3), ElementsAre(0x81, 0x30, 0xfc));
}

TEST_F(TensorCopy, MulticastsAndSignalsOneBlockOfEachPair) {
  target_ = "sm_100a";
  blocks_ = 4;
  Matrix(8, 1);
  const auto load = [&](const std::string& group, const std::string& rest) {
    return Run(
        "setp.ne.u32 %p, %rank, 1; @%p bra wait; mov.b16 %h, 13;"
        "mapa.shared::cluster.u32 %d, %bar, 0; cp.async.bulk.tensor.2d.shared::cluster.global"
        ".mbarrier::complete_tx::bytes.multicast::cluster." +
        group + " [%tile], [%map, {0, 3}], [%d], %h; wait:" + rest + "done:");
  };
  const auto waits = [](const std::string& rank, uint32_t bytes) {
    return "{ setp.ne.u32 %p, %rank, " + rank + "; @%p bra other;" + Await(bytes) + "other: }";
  };
  EXPECT_EQ(load("cta_group::1", waits("0", 16) + waits("2", 16) + waits("3", 16)), "");
  EXPECT_EQ(load("cta_group::2", waits("0", 16) + waits("2", 32)), "");
  EXPECT_THAT((std::array{Tile(0), Tile(1), Tile(2), Tile(3)}), ElementsAre("30", "", "30", "30"));
  EXPECT_THAT(Run("xor.b32 %a, %rank, 2; mapa.shared::cluster.u32 %c, %tile, %a;" +
                  Start("2d.cta_group::2", "0, 0", "", "%c")),
              HasSubstr("not a pair"));
}

TEST_F(TensorCopy, OwnsExactlyThePiecesThatItMoves) {
  Matrix(16, 2, 128);
  const auto touch = [&](const std::string& access) {
    return Run(Start("2d", "0, 0") + access + Await(64));
  };
  EXPECT_EQ(touch("st.shared.u32 [%tile+32], 0; st.global.u32 [%global+32], 0;"), "");
  EXPECT_THAT(touch("ld.shared.u32 %a, [%tile+144];"), HasSubstr("mbarrier"));
  EXPECT_THAT(touch("st.global.u32 [%global+272], 0;"), HasSubstr("mbarrier"));
  EXPECT_THAT(Run("st.global.u32 [%global], 0;" + Start("2d", "0, 0") + Await(64)),
              HasSubstr("proxy"));
  EXPECT_EQ(Run("st.global.u32 [%global], 0; fence.proxy.async.global;" + Start("2d", "0, 0") +
                Await(64)),
            "");
}

TEST_F(TensorCopy, RefusesWhatTheMapDoesNotAllow) {
  Matrix(16, 2);
  EXPECT_THAT(Load("2d", "4, 0", 64), HasSubstr("starts at column 4"));
  EXPECT_THAT(Load("2d", "0, 0", 64, "", "%tile+64"), StartsWith("misaligned"));
  EXPECT_THAT(Load("3d", "0, 0, 0", 64), HasSubstr("this is a tiled map of rank 2"));
  const std::string prefetch = "cp.async.bulk.prefetch.tensor.2d.L2.global [%map, ";
  EXPECT_EQ(Run(prefetch + "{0, 0}];"), "");
  EXPECT_THAT(Run(prefetch + "{1, 0}];"), HasSubstr("starts at column 1"));
  map_.sizes[1] = 1000;
  EXPECT_THAT(Load("2d", "0, 999", 64), StartsWith("address out of range"));
  map_ = {};
  EXPECT_THAT(Load("2d", "0, 0", 64), HasSubstr("no tensor map that was made for the simulator"));
}

}  // namespace
}  // namespace tenon::sim

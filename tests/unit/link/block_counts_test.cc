// A kernel with launch control may count its pieces, but not its blocks.
#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

class BlockCounts : public LinkTest {
 protected:
  // `each` runs for each piece, and `last` after the loop.
  std::string Kernel(const std::string& each, const std::string& last) const {
    return Clang(R"(
      TENON_DEVICE uint32_t Blocks() { return tenon_nctaid_x() * tenon_nctaid_y(); }
      TENON_KERNEL void k(uint32_t* counter, uint32_t* out, uint32_t pieces, void* state) {
        const tenon_shared_t loop = tenon_dynamic_shared(16);
        uint32_t done = 0;
        for (int p = tenon_work_first(loop, state, pieces); p >= 0; p = tenon_work_next(loop)) {
          ++done;)" +
                 each + "}" + last + "}");
  }
  static std::string When(const std::string& test) { return "if (" + test + ") *out = done;"; }
};

TEST_F(BlockCounts, AreRefusedWhereBlocksCanBeCancelled) {
  for (const char* test : {
           "tenon_warp_arrive_last(counter, tenon_nctaid_x())",
           "tenon_warp_arrive_last(counter, Blocks() * (tenon_ntid_x() / 32))",
           "tenon_warp_arrive_last(counter, tenon_nclusterid_x())",
           "tenon_warp_arrive_last(counter, Blocks() < pieces ? Blocks() : pieces)",
           "tenon_warp_arrive_pieces(counter, 1, Blocks())",
           "__atomic_fetch_add(counter, 1, __ATOMIC_ACQ_REL) == Blocks() - 1",
           "__atomic_add_fetch(counter, 1, __ATOMIC_RELAXED) == __nvvm_read_ptx_sreg_nctaid_x()",
       }) {
    const std::string kernel = Kernel("", When(test));
    EXPECT_THAT(Refusal(kernel, {"--arch", "sm_100a"}), HasSubstr("k counts its blocks")) << test;
    EXPECT_THAT(Ptx(kernel), HasSubstr("atom.")) << test;
  }
}

TEST_F(BlockCounts, OtherCountsAreTaken) {
  for (const std::string& kernel : {
           Kernel("", When("tenon_warp_arrive_pieces(counter, done, pieces)")),
           Kernel("", When("tenon_warp_arrive_pieces(counter, done, Blocks())")),
           Kernel("", When("tenon_warp_arrive_last(counter, tenon_cluster_nctaid_x())")),
           Kernel(When("tenon_warp_arrive_last(counter, Blocks())"), ""),
           Clang(R"(TENON_KERNEL void k(uint32_t* counter, uint32_t* out) {
                      if (tenon_warp_arrive_last(counter, tenon_nctaid_x())) *out = 1;
                    })"),
       }) {
    EXPECT_THAT(Ptx(kernel, {"--arch", "sm_100a"}), HasSubstr("atom.acq_rel"));
  }
}

}  // namespace
}  // namespace tenon::testing

// `tenon emit -o F.ltoir`, judged by the code that nvJitLink makes of it.
#include <nvJitLink.h>

#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using ::testing::AllOf;

class LtoIr : public LinkTest {
 protected:
  std::string LinkWithNvJitLink(const std::string& source, const Strings& libraries) const {
    dir.Write("k.cu", "#include <tenon/kernel.h>\n#include <tenon/wgmma.h>\n" + source);
    Tool({CudaDir() / "bin/nvcc", "-ltoir", "-gencode=arch=compute_90a,code=lto_90a", "-rdc=true",
          "-DTENON_LTO", "-I", BuildDir() / "include", "k.cu", "-o", "k.ltoir"});
    const char* options[] = {"-arch=sm_90a", "-lto", "-ptx", "-no-cache"};
    nvJitLinkHandle handle = nullptr;
    nvJitLinkCreate(&handle, std::size(options), options);
    nvJitLinkAddFile(handle, NVJITLINK_INPUT_LTOIR, dir.Path("k.ltoir").c_str());
    for (const std::string& library : libraries) {
      nvJitLinkAddFile(handle, NVJITLINK_INPUT_LTOIR, dir.Path(library).c_str());
    }
    EXPECT_EQ(nvJitLinkComplete(handle), NVJITLINK_SUCCESS);
    size_t size = 0;
    nvJitLinkGetLinkedPtxSize(handle, &size);
    std::string ptx(size, '\0');
    nvJitLinkGetLinkedPtx(handle, ptx.data());
    nvJitLinkDestroy(&handle);
    ptx.resize(ptx.find_last_not_of('\0') + 1);
    return ptx;
  }
};

TEST_F(LtoIr, InlinesWithFragmentsInRegisters) {
  Tool({BuildDir() / "bin/tenon", "emit", "--arch=sm_90a", "-o", "wgmma.ltoir",
        "--symbol=tenon_wgmma_fence_f32,tenon_wgmma_commit_group,tenon_wgmma_wait_group_f32",
        "--symbol=tenon_wgmma_mma_async_m64n64k16_f32_bf16_bf16_ss"});
  const std::string ptx =
      LinkWithNvJitLink(WgmmaSource(R"(const tenon_shared_t tile = tenon_dynamic_shared(1024);
                     tenon_store_accumulator_bf16(tile, d, 64, 128);
                     tenon_cluster_sync();
                     tenon_store_accumulator_bf16(tile + n, d, 32, 64);)"),
                        {"wgmma.ltoir", BuildDir() / "share/tenon/sm_90a/tenon-core.ltoir"});
  EXPECT_THAT(ptx, AllOf(HasSubstr("wgmma.mma_async"), HasSubstr("barrier.cluster.wait"),
                         Not(HasSubstr("call")), Not(HasSubstr(".local"))));
  EXPECT_EQ(Count(ptx, "stmatrix"), 4 + 2);
  ExpectAssemblesCleanly(ptx, "sm_90a");
}

}  // namespace
}  // namespace tenon::testing

// Modules, launches and errors, over a back end that only records.
#include <thread>

#include "intrinsics/host/gpu_module.h"
#include "tests/support/workspace.h"
#include "tests/unit/host/fake_device.h"

extern "C" tenon_status LaunchFromC(tenon_kernel* kernel, float value);

namespace tenon::host {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Api : public ::testing::Test {
 protected:
  tenon_status Try(const tenon_launch_config& config, const std::vector<tenon_arg>& args = {}) {
    return tenon_launch(&kernel, &config, args.data(), args.size());
  }

  FakeDevice device;
  Module module = LoadModule(&device, "image");
  FakeKernel& kernel = static_cast<FakeKernel&>(*GetKernel(module.get(), "gemm"));
};

TEST_F(Api, NamesANullArgumentAndClearsTheResult) {
  void* pointer = this;
  EXPECT_INVALID(tenon_memory_allocate(nullptr, 1, &pointer),
                 "tenon_memory_allocate: device is null");
  EXPECT_EQ(pointer, nullptr);
  EXPECT_INVALID(tenon_memory_copy(&device, this, nullptr, 1, nullptr), "source is null");
  EXPECT_INVALID(tenon_launch(&kernel, nullptr, nullptr, 0), "config is null");
  EXPECT_INVALID(tenon_kernel_get_info(nullptr, &kernel.info), "kernel is null");
}

TEST_F(Api, NothingOfZeroSizeReachesTheBackEnd) {
  void* pointer = this;
  EXPECT_EQ(tenon_memory_allocate(&device, 0, &pointer), TENON_OK);
  EXPECT_EQ(pointer, nullptr);
  EXPECT_ERROR(tenon_memory_allocate(&device, 1, &pointer), TENON_ERROR_OUT_OF_MEMORY,
               "out of memory");
  EXPECT_EQ(Try({.grid = {0}, .block = {32}}), TENON_OK);
  EXPECT_TRUE(kernel.launches.empty());
}

TEST_F(Api, EachThreadHasItsOwnLastError) {
  tenon_device_synchronize(nullptr);
  std::thread([] { tenon_stream_create(nullptr, nullptr); }).join();
  EXPECT_STREQ(tenon_last_error(), "tenon_device_synchronize: device is null");
}

TEST_F(Api, LooksAKernelUpOnce) {
  EXPECT_EQ(GetKernel(module.get(), "gemm"), &kernel);
  tenon_kernel* other = nullptr;
  EXPECT_ERROR(tenon_module_get_kernel(module.get(), "gem", &other), TENON_ERROR_NOT_FOUND,
               "no kernel named 'gem'");
}

TEST_F(Api, LoadsAFileOrSaysWhyNot) {
  const testing::Workspace workspace;
  const std::string image = std::string(40000, '\0') + "end";
  workspace.Write("noyau é.cubin", image);
  workspace.Write("empty", "");
  LoadModuleFile(&device, workspace.Path("noyau é.cubin"));
  EXPECT_EQ(device.image, image);
  const auto load = [&](const char* name) {
    tenon_module* loaded = nullptr;
    return tenon_module_load_file(&device, workspace.Path(name).c_str(), &loaded);
  };
  EXPECT_ERROR(load("absent"), TENON_ERROR_NOT_FOUND, "absent: No such file");
  EXPECT_ERROR(load("empty"), TENON_ERROR_INVALID_MODULE, "empty: the module is empty");
  EXPECT_ERROR(load("."), TENON_ERROR_SYSTEM, "Is a directory");
  std::filesystem::resize_file(workspace.Path("empty"), size_t{1} << 36);
  EXPECT_INVALID(load("empty"), "limit of 1 GiB");
}

TEST_F(Api, FillsInALaunchsDefaults) {
  ASSERT_EQ(LaunchFromC(&kernel, 1), TENON_OK);
  const tenon_launch_config& seen = kernel.launches.at(0);
  EXPECT_EQ(seen.grid.x * seen.grid.y * seen.grid.z, 3);
  EXPECT_EQ(seen.block.x * seen.block.y * seen.block.z, 32);
  EXPECT_EQ(seen.cluster.x, 0);
}

TEST_F(Api, ClassifiesArguments) {
  Launch(&kernel, {.grid = {1}, .block = {1}}, uint16_t{1}, 2.0, this, tenon_tensor_map{});
  const auto& args = kernel.args;
  ASSERT_EQ(args.size(), 4);
  EXPECT_EQ(std::pair(args[0].kind, args[0].size), std::pair(TENON_ARG_INTEGER, 2u));
  EXPECT_EQ(std::pair(args[1].kind, args[1].size), std::pair(TENON_ARG_FLOAT, 8u));
  EXPECT_EQ(std::pair(args[2].kind, args[2].size), std::pair(TENON_ARG_INTEGER, 8u));
  EXPECT_EQ(std::pair(args[3].kind, args[3].alignment), std::pair(TENON_ARG_STRUCT, 64u));
}

TEST_F(Api, RefusesEachBadLaunchByName) {
  kernel.info = {.static_shared_bytes = 448, .max_threads = 384};
  EXPECT_EQ(Try({.grid = {INT32_MAX - 15, 65535, 65535},
                 .block = {3, 2, 64},
                 .cluster = {16},
                 .shared_bytes = 232000}),
            TENON_OK);
  EXPECT_INVALID(Try({.grid = {1, 65536}, .block = {1}}), "config.grid is 1x65536x1");
  EXPECT_INVALID(Try({.grid = {1}}), "config.block is 0x1x1");
  EXPECT_INVALID(Try({.grid = {1}, .block = {385}}), "gemm can have at most 384 threads");
  EXPECT_INVALID(Try({.grid = {1}, .block = {65536, 65536}}), "at most 384 threads");
  EXPECT_INVALID(Try({.grid = {18}, .block = {1}, .cluster = {18}}), "at most 16 blocks");
  EXPECT_INVALID(Try({.grid = {4, 3}, .block = {1}, .cluster = {2, 2}}),
                 "multiple of the cluster, 2x2x1");
  EXPECT_INVALID(Try({.grid = {2, 2}, .block = {1}, .cluster = {0, 2}}), "x must be at least 1");
  EXPECT_INVALID(Try({.grid = {1}, .block = {1}, .shared_bytes = 232001}), "at most 232000");
  EXPECT_INVALID(Try({.grid = {1}, .block = {1}, .flags = 4}), "config.flags is 4");
  constexpr tenon_launch_config kOne = {.grid = {1}, .block = {1}};
  EXPECT_INVALID(Try(kOne, {{this, 4}, {nullptr, 4}}), "args[1].value is null");
  EXPECT_INVALID(Try(kOne, {{this, 128}}), "args[0].size is 128");
  EXPECT_INVALID(Try(kOne, {{this, 128, TENON_ARG_STRUCT}}), "alignment 0");
  device.info.sm = 89;
  EXPECT_ERROR(Try({.grid = {2}, .block = {1}, .cluster = {2}}), TENON_ERROR_UNSUPPORTED, "sm_89");
  EXPECT_EQ(kernel.launches.size(), 1);
}

TEST_F(Api, UsesAKernelsBuiltInCluster) {
  kernel.cluster = {4, 1, 1};
  ASSERT_EQ(Try({.grid = {8}, .block = {1}}), TENON_OK);
  EXPECT_EQ(kernel.launches.at(0).cluster.x, 4);
  EXPECT_EQ(GetOccupancy(&kernel, {.grid = {3}, .block = {1}}).clusters, 4);
  EXPECT_INVALID(Try({.grid = {6}, .block = {1}}), "multiple of the cluster, 4x1x1");
  EXPECT_INVALID(Try({.grid = {8}, .block = {1}, .cluster = {2}}), "gemm was built for 4x1x1");
}

TEST(GpuImage, SaysWhatAWrongFileIs) {
  const auto refusal = [](const std::string& image) {
    try {
      return "accepted " + PrepareGpuImage(image);
    } catch (const Error& error) {
      return std::string(error.what());
    }
  };
  EXPECT_EQ(refusal("\xEF\xBB\xBF.version 8.0\r\n"), "accepted .version 8.0\r\n");
  EXPECT_THAT(refusal("BC\xC0\xDE"), HasSubstr("tenon link"));
  EXPECT_THAT(refusal("target triple = \"nvptx64\"\n!nvvmir.version = !{}"),
              HasSubstr("tenon link"));
  EXPECT_THAT(refusal("hello"), HasSubstr("not a cubin"));
  EXPECT_THAT(refusal(testing::ReadFile("/proc/self/exe")), HasSubstr("code for a CPU"));
}

TEST(GpuImage, RefusesEveryTruncatedBinary) {
  const testing::Workspace workspace;
  workspace.Write("k.ptx",
                  ".version 8.0\n.target sm_90a\n.address_size 64\n"
                  ".visible .entry k() { .shared .b8 s[40000]; st.shared.u8 [s], 1; ret; }");
  ASSERT_EQ(
      workspace.Run({testing::CudaDir() / "bin/ptxas", "-arch=sm_90a", "k.ptx", "-o", "k.cubin"})
          .exit_code,
      0);
  ASSERT_EQ(workspace
                .Run({testing::CudaDir() / "bin/fatbinary", "--create=k.fatbin",
                      "--image3=kind=elf,sm=90a,file=k.cubin"})
                .exit_code,
            0);
  for (const char* name : {"k.cubin", "k.fatbin"}) {
    const std::string image = workspace.Read(name);
    EXPECT_EQ(PrepareGpuImage(image), image);
    for (size_t size = 4; size < image.size(); size += 13) {
      ASSERT_THAT([&] { PrepareGpuImage(image.substr(0, size)); },
                  ThrowsMessage<Error>(HasSubstr("cut short")))
          << name << " at " << size;
    }
  }
}

}  // namespace
}  // namespace tenon::host

// A back end that only records what reaches it.
#pragma once

#include <gmock/gmock-matchers.h>
#include <gtest/gtest.h>

#include <vector>

#include "intrinsics/host/backend.h"

namespace tenon::host {

// "<status> <message>" for a failure, and "ok" otherwise.
inline std::string Outcome(tenon_status status) {
  return status == TENON_OK ? "ok" : std::to_string(status) + " " + tenon_last_error();
}

#define EXPECT_ERROR(call, status, words)                                     \
  EXPECT_THAT(::tenon::host::Outcome(call),                                   \
              ::testing::AllOf(::testing::StartsWith(std::to_string(status)), \
                               ::testing::HasSubstr(words)))
#define EXPECT_INVALID(call, words) EXPECT_ERROR(call, TENON_ERROR_INVALID_ARGUMENT, words)

struct FakeKernel : tenon_kernel {
  void Launch(const tenon_launch_config& config, std::span<const tenon_arg> list) override {
    launches.push_back(config);
    args.assign(list.begin(), list.end());
  }
  tenon_occupancy Occupancy(const tenon_launch_config& config) override {
    return {1, config.cluster.x};
  }

  std::vector<tenon_launch_config> launches;
  std::vector<tenon_arg> args;
};

struct FakeModule : tenon_module {
  void* FindVariable(const char* /*name*/, size_t /*bytes*/) override { return nullptr; }
  std::unique_ptr<tenon_kernel> FindKernel(const std::string& name) override {
    return name == "gemm" ? std::make_unique<FakeKernel>() : nullptr;
  }
};

struct FakeDevice : tenon_device {
  FakeDevice() { info = {.sm = 90, .shared_bytes = 232448}; }

  void Synchronize() override {}
  tenon_stream CreateStream() override { return this; }
  void DestroyStream(tenon_stream) override {}
  void SynchronizeStream(tenon_stream) override {}
  void* Allocate(size_t) override { throw std::bad_alloc(); }
  void Free(void*) override {}
  void Copy(void*, const void*, size_t, tenon_stream) override {}
  void Fill(void*, uint8_t, size_t, tenon_stream) override {}
  tenon_tensor_map EncodeTensorMap(const tenon_tensor_map_desc& given) override {
    desc = given;
    return {{7}};
  }
  std::unique_ptr<tenon_module> LoadModule(std::string_view given) override {
    image = given;
    return std::make_unique<FakeModule>();
  }

  tenon_tensor_map_desc desc = {};
  std::string image;
};

}  // namespace tenon::host

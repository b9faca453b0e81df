// tenon/gemm.h on the simulator and on a GPU, with small whole numbers that compare exactly.
#pragma once

#include <bit>
#include <random>

#include "tenon/gemm.h"
#include "tenon/sim.h"
#include "tests/unit/host/fake_device.h"

namespace tenon::gemm {

using Values = std::vector<float>;

inline uint16_t ToBf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

inline float FromBf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

template <class T>
struct Array {
  host::Memory<T> memory;
  size_t count;

  T* get() const { return memory.get(); }
  std::vector<T> Read() const {
    tenon_device* device = memory.get_deleter().device;
    std::vector<T> values(count);
    host::Check(tenon_device_synchronize(device));
    host::Check(tenon_memory_copy(device, values.data(), get(), count * sizeof(T), nullptr));
    return values;
  }
};

inline Values Read(const Array<uint16_t>& array) {
  Values values;
  for (const uint16_t bits : array.Read()) values.push_back(FromBf16(bits));
  return values;
}

// The parameter is whether to use a GPU.
class Library : public ::testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && tenon_device_count() == 0) GTEST_SKIP() << "needs a GPU";
    tenon_device* device = nullptr;
    host::Check(GetParam() ? tenon_device_open(0, &device) : tenon_sim_open(nullptr, &device));
    device_.reset(device);
    if (host::GetInfo(device).sm != 90) GTEST_SKIP() << "needs a Hopper GPU";
    host::Check(tenon_gemm_create(device, &gemm_));
    if (GetParam()) return;
    const auto fail = [](const tenon_sim_report* report, void*) { ADD_FAILURE() << report->text; };
    host::Check(tenon_sim_set_report_handler(device, fail, nullptr));
  }
  void TearDown() override { tenon_gemm_destroy(gemm_); }

  template <class T>
  Array<T> Upload(const std::vector<T>& values) {
    Array<T> array = {host::Allocate<T>(device_.get(), values.size()), values.size()};
    host::Check(tenon_memory_copy(device_.get(), array.get(), values.data(),
                                  values.size() * sizeof(T), nullptr));
    return array;
  }

  Array<uint16_t> UploadBf16(const Values& values) {
    std::vector<uint16_t> bits(values.size());
    std::ranges::transform(values, bits.begin(), ToBf16);
    return Upload(bits);
  }

  template <class T = float>
  std::vector<T> Draw(int64_t count, int least = -2, int most = 2) {
    std::vector<T> values(count);
    for (T& value : values) value = least + static_cast<int>(random_() % (most - least + 1));
    return values;
  }

  // A plain product of row-major matrices. C starts as sevens.
  struct Product {
    Array<uint16_t> a, b, c;
    Values expected;
    tenon_gemm_desc desc;
  };

  Product MakeProduct(int64_t m, int64_t n, int64_t k) {
    const Values a = Draw(m * k), b = Draw(k * n);
    Product product = {UploadBf16(a), UploadBf16(b), UploadBf16(Values(m * n, 7)), Values(m * n)};
    for (int64_t i = 0; i < m; ++i) {
      for (int64_t l = 0; l < k; ++l) {
        for (int64_t j = 0; j < n; ++j) product.expected[i * n + j] += a[i * k + l] * b[l * n + j];
      }
    }
    for (float& value : product.expected) value = FromBf16(ToBf16(value));
    product.desc = {
        TENON_GEMM_BF16,         0, m, n, k, {product.a.get(), k, 1}, {product.b.get(), n, 1},
        {product.c.get(), n, 1}, 1};
    return product;
  }

  std::string Run(const tenon_gemm_desc& desc, const tenon_gemm_workspace* workspace = nullptr,
                  tenon_stream stream = nullptr) {
    return host::Outcome(tenon_gemm_run(gemm_, &desc, workspace, stream));
  }

  host::Device device_;
  tenon_gemm* gemm_ = nullptr;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed)
};

}  // namespace tenon::gemm

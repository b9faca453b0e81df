// tenon_gemm_run: layouts, errors, the caller's workspace, and rows that must be defined.
#include <functional>
#include <numeric>

#include "tests/unit/gemm/library.h"

namespace tenon::gemm {
namespace {

using ::testing::HasSubstr;

INSTANTIATE_TEST_SUITE_P(On, Library, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "Gpu" : "Simulator"; });

TEST_P(Library, TakesEitherLayoutOfEachMatrix) {
  for (const auto& [m, n, k] : {std::array{19, 24, 13}, {1, 9, 8}, {9, 1, 8}, {8, 9, 1}}) {
    const Values a = Draw(40 * 40), b = Draw(40 * 40);
    const auto device_a = UploadBf16(a), device_b = UploadBf16(b);
    for (int layouts = 0; layouts < 8; ++layouts) {
      const auto c = UploadBf16(Values(40 * 40, 7));
      const auto matrix = [&](const Array<uint16_t>& array, int bit) {
        return layouts & bit ? tenon_gemm_matrix{array.get(), 1, 40}
                             : tenon_gemm_matrix{array.get(), 40, 1};
      };
      const auto at = [](tenon_gemm_matrix of, int i, int j) {
        return i * of.row_stride + j * of.column_stride;
      };
      const tenon_gemm_desc desc = {
          TENON_GEMM_BF16, 0, m, n, k, matrix(device_a, 1), matrix(device_b, 2),
          matrix(c, 4),    2, 1};
      Values expected(40 * 40, 7);
      for (int i = 0; i < m * n * k; ++i) {
        const int row = i / (n * k), column = i / k % n, depth = i % k;
        expected[at(desc.c, row, column)] +=
            2 * a[at(desc.a, row, depth)] * b[at(desc.b, depth, column)];
      }
      ASSERT_EQ(Run(desc), "ok");
      ASSERT_EQ(Read(c), expected) << m << "x" << n << "x" << k << ", layouts " << layouts;
    }
  }
}

TEST_P(Library, NamesTheBrokenRuleAndLeavesC) {
  const Product product = MakeProduct(8, 16, 24);
  const auto indices = Upload(std::vector<int32_t>(8));
  using Change = std::function<void(tenon_gemm_desc&)>;
  const std::pair<Change, const char*> cases[] = {
      {[](auto& d) { d.type = TENON_GEMM_TYPE_UNSET; }, "1 tenon_gemm_run: type must be"},
      {[](auto& d) { d.alpha = 0; }, "alpha is 0"},
      {[](auto& d) { d.flags = 16; }, "flags has a bit"},
      {[](auto& d) { d.m = -1; }, "m is -1, and must be from 0"},
      {[](auto& d) { d.k = INT64_MAX; }, "k is 9223372036854775807"},
      {[](auto& d) { d.a.column_stride = 2; }, "a needs a row_stride or a column_stride of 1"},
      {[](auto& d) { d.b.row_stride = 15; }, "B's pitch is 15, and must be from 16"},
      {[](auto& d) { d.c.column_stride = 2; }, "c needs a column_stride of 1"},
      {[](auto& d) { d.b.base = nullptr; }, "B is null"},
      {[](auto& d) { d.a.base = d.c.base; }, "c is the same memory as another matrix"},
      {[&](auto& d) { d.gather = indices.get(); }, "gather needs a_rows"},
      {[&](auto& d) { d.scatter = indices.get(); }, "scatter needs c_rows"},
      {[&](auto& d) { d.group_sizes = indices.get(); }, "groups is 0"},
      {[](auto& d) { d.groups = 2; }, "groups is 2"},
      {[](auto& d) { d.bias = d.a.base, d.gate = TENON_GEMM_SILU, d.beta = 1; }, "beta to be 0"},
      {[](auto& d) { d.gate = TENON_GEMM_SILU, d.pre_activation = d.b; },
       "pre_activation is the same memory as a or b"},
      // A C that lies by columns swaps the operands inside the library.
      {[](auto& d) { d.c = {d.c.base, 1, 8}, d.m = -1; }, ": m is -1"},
      {[](auto& d) { d.c = {d.c.base, 1, 8}, d.a.column_stride = 2; }, ": a needs a row_stride"},
      {[](auto& d) { d.c = {d.c.base, 1, 8}, d.b.base = nullptr; }, "B is null"},
  };
  for (const auto& [change, message] : cases) {
    tenon_gemm_desc desc = product.desc;
    change(desc);
    EXPECT_THAT(Run(desc), HasSubstr(message));
  }
  EXPECT_INVALID(tenon_gemm_run(nullptr, &product.desc, nullptr, nullptr), "gemm is null");
  EXPECT_INVALID(tenon_gemm_run(gemm_, nullptr, nullptr, nullptr), "desc is null");
  EXPECT_EQ(Read(product.c), Values(8 * 16, 7));
}

TEST_P(Library, ServesASecondDeviceAndSaysWhatThatLacks) {
  const Product first = MakeProduct(20, 24, 17);
  const tenon_sim_options options = {.target = "sm_80"};
  tenon_device* device = nullptr;
  host::Check(tenon_sim_open(&options, &device));
  host::Device other(device);
  device_.swap(other);
  const Product second = MakeProduct(20, 24, 17);
  const auto rows = Upload(std::vector<int32_t>(20));
  device_.swap(other);
  tenon_gemm* ampere = nullptr;
  host::Check(tenon_gemm_create(device, &ampere));
  EXPECT_EQ(Run(first.desc), "ok");
  EXPECT_EQ(tenon_gemm_run(ampere, &second.desc, nullptr, nullptr), TENON_OK);
  tenon_gemm_desc gathered = second.desc;
  gathered.gather = rows.get();
  gathered.a_rows = 20;
  EXPECT_ERROR(tenon_gemm_run(ampere, &gathered, nullptr, nullptr), TENON_ERROR_UNSUPPORTED,
               "need wgmma");
  EXPECT_EQ(Read(first.c), first.expected);
  EXPECT_EQ(Read(second.c), second.expected);
  tenon_gemm_destroy(ampere);
}

TEST_P(Library, UsesExactlyTheWorkspaceThatItAsksFor) {
  Product product = MakeProduct(130, 67, 33);
  // Scattering each row to itself takes workspace under any plan.
  std::vector<int32_t> identity(130);
  std::iota(identity.begin(), identity.end(), 0);
  const auto rows = Upload(identity);
  product.desc.scatter = rows.get();
  product.desc.c_rows = 130;
  size_t bytes = 0;
  host::Check(tenon_gemm_get_workspace_bytes(gemm_, &product.desc, &bytes));
  const auto memory = Upload(std::vector<char>(bytes, -1));
  tenon_gemm_workspace workspace = {memory.get(), bytes - 1};
  EXPECT_THAT(Run(product.desc, &workspace), HasSubstr("less than this call needs"));
  workspace = {memory.get() + 16, bytes};
  EXPECT_THAT(Run(product.desc, &workspace), HasSubstr("base is not aligned to 256 bytes"));
  workspace = {.allocate = [](size_t, void*) -> void* { return nullptr; }};
  EXPECT_THAT(Run(product.desc, &workspace), HasSubstr("4 tenon_gemm_run: workspace.allocate"));
  EXPECT_EQ(Read(product.c), Values(130 * 67, 7));

  workspace = {memory.get(), bytes};
  EXPECT_EQ(Run(product.desc, &workspace), "ok");
  EXPECT_EQ(Read(product.c), product.expected);

  char* next = memory.get();
  workspace = {.allocate = [](size_t wanted, void* context) -> void* {
                 char*& from = *static_cast<char**>(context);
                 return std::exchange(from, from + wanted);
               },
               .context = static_cast<void*>(&next)};
  EXPECT_EQ(Run(product.desc, &workspace), "ok");
  EXPECT_EQ(next - memory.get(), bytes);
}

// Only sizes are asked for, so the matrices need not exist.
TEST_P(Library, ARememberedPlanIsNotUsedForAnOperandBeyondItsReach) {
  const auto at = [](uintptr_t terabytes) { return reinterpret_cast<void*>(terabytes << 40); };
  const auto bytes = [&](tenon_gemm* gemm, int64_t a_pitch, int64_t b_pitch) {
    const tenon_gemm_desc desc = {
        TENON_GEMM_BF16,  0, 4096, 4096, 4095, {at(1), a_pitch, 1}, {at(2), 1, b_pitch},
        {at(3), 4096, 1}, 1};
    size_t result = 0;
    EXPECT_EQ(host::Outcome(tenon_gemm_get_workspace_bytes(gemm, &desc, &result)), "ok");
    return result;
  };
  constexpr int64_t kNear = 4095, kFar = (1 << 20) + 1;
  tenon_gemm* fresh = nullptr;
  host::Check(tenon_gemm_create(device_.get(), &fresh));
  bytes(gemm_, kNear, kNear);
  EXPECT_EQ(bytes(gemm_, kFar, kNear), bytes(fresh, kFar, kNear));
  EXPECT_EQ(bytes(gemm_, kNear, kFar), bytes(fresh, kNear, kFar));
  tenon_gemm_destroy(fresh);
}

// The rounds share a workspace, so each meets the last one's table of writers.
TEST_P(Library, KeepsTheLastOfRepeatedScatterIndices) {
  const int m = GetParam() ? 20000 : 600, n = 24;
  const Product product = MakeProduct(m, n, 16);
  for (const int rows : {1, 5, 5, 300, 300, 2000}) {
    for (const int grouped : {m, m - 70}) {
      const std::vector<int32_t> scatter = Draw<int32_t>(m, -1, rows);
      const auto indices = Upload(scatter), sizes = Upload(std::vector{grouped});
      Values expected(rows * n, 7);
      const auto c = UploadBf16(expected);
      for (int i = 0; i < grouped; ++i) {
        if (scatter[i] < 0 || scatter[i] == rows) continue;
        std::copy_n(&product.expected[i * n], n, &expected[scatter[i] * n]);
      }
      tenon_gemm_desc desc = product.desc;
      desc.c.base = c.get();
      desc.scatter = indices.get();
      desc.c_rows = rows;
      desc.group_sizes = grouped < m ? sizes.get() : nullptr;
      desc.groups = 1;
      ASSERT_EQ(Run(desc), "ok");
      ASSERT_EQ(Read(c), expected) << rows << " rows, " << grouped << " grouped";
    }
  }
}

TEST_P(Library, ClearsTheTailOnlyWhenAsked) {
  for (const int n : {16, 21}) {
    Product product = MakeProduct(40, n, 8);
    const auto sizes = Upload(std::vector{29});
    product.desc.group_sizes = sizes.get();
    product.desc.groups = 1;
    for (const float tail : {7, 0}) {
      product.desc.flags = tail == 0 ? TENON_GEMM_CLEAR_TAIL : 0;
      std::fill(product.expected.begin() + 29 * n, product.expected.end(), tail);
      ASSERT_EQ(Run(product.desc), "ok");
      EXPECT_EQ(Read(product.c), product.expected);
    }
  }
}

}  // namespace
}  // namespace tenon::gemm

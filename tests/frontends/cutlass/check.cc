// Runs one of CUTLASS's GEMMs in the simulator, and compares it with a product of its own. The
// values are small, so every sum is exact in any order.
//
//   check PTX KERNEL TARGET A_FORMAT A_LAYOUT B_FORMAT B_LAYOUT OUTPUT_FORMAT SCALES M N K SEED
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <random>
#include <stdexcept>
#include <string>

#include "tenon/sim.h"
#include "tests/frontends/cutlass/plan.h"

void Check(tenon_status status) {
  if (status != TENON_OK) throw std::runtime_error(tenon_last_error());
}

namespace {

struct Format {
  // Of zero or a normal number that the format has.
  uint32_t Encode(float value) const {
    if (value == 0) return 0;
    const auto single = std::bit_cast<uint32_t>(value);
    const uint32_t exponent = std::ilogb(value) + (1 << (exponent_bits - 1)) - 1;
    const uint32_t fraction_bits = bits - 1 - exponent_bits;
    if (single << 9 << fraction_bits != 0) {
      throw std::runtime_error("a value is not exact in its format");
    }
    return single >> 31 << (bits - 1) | exponent << fraction_bits |
           (single & 0x7fffff) >> (23 - fraction_bits);
  }

  uint32_t bits, exponent_bits;
};

Format FormatNamed(const std::string& name) {
  const std::map<std::string, Format> formats = {
      {"f32", {32, 8}}, {"f16", {16, 5}}, {"bf16", {16, 8}}, {"e4m3", {8, 4}},
      {"e5m2", {8, 5}}, {"e3m2", {6, 3}}, {"e2m1", {4, 2}}};
  return formats.at(name);
}

std::vector<uint8_t> Pack(const std::vector<float>& values, Format format) {
  std::vector<uint8_t> bytes((values.size() * format.bits + 7) / 8);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t bit = i * format.bits;
    size_t at = bit / 8;
    for (uint64_t rest = uint64_t{format.Encode(values[i])} << bit % 8; rest != 0; rest >>= 8) {
      bytes[at++] |= rest;
    }
  }
  return bytes;
}

class Gemm {
 public:
  Gemm(const char* target, uint64_t seed) : random_(seed) {
    const tenon_sim_options options = {.target = target, .seed = seed, .multiprocessors = 4};
    Check(tenon_sim_open(&options, &device_));
  }
  Gemm(const Gemm&) = delete;
  Gemm& operator=(const Gemm&) = delete;
  ~Gemm() {
    tenon_module_unload(module_);
    tenon_device_close(device_);
  }

  std::vector<float> SmallIntegers(size_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random_() % 5) - 2;
    return values;
  }

  void* Upload(const std::vector<uint8_t>& bytes) {
    void* memory = Allocate(bytes.size());
    Check(tenon_memory_copy(device_, memory, bytes.data(), bytes.size(), nullptr));
    return memory;
  }

  // `values` has a row of k for each row of A or column of B.
  void* UploadOperand(const std::vector<float>& values, size_t k, Format format, bool k_major) {
    if (k_major) return Upload(Pack(values, format));
    std::vector<float> transposed(values.size());
    const size_t rows = values.size() / k;
    for (size_t i = 0; i < values.size(); ++i) transposed[i % k * rows + i / k] = values[i];
    return Upload(Pack(transposed, format));
  }

  // Multiplies each block of `values` by 1 or 2, and gives those scales as tcgen05.mma reads them:
  // in tiles of 128 rows by 4 blocks. `format` is ue4m3, for blocks of 16, or ue8m0, for 32.
  void* Scale(std::vector<float>& values, size_t k, const std::string& format) {
    const bool powers = format == "ue8m0";
    const size_t block = powers ? 32 : 16;
    const size_t rows = values.size() / k;
    const size_t tiles_across = (k + 4 * block - 1) / (4 * block);
    std::vector<uint8_t> scales((rows + 127) / 128 * tiles_across * 512);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < k / block; ++column) {
        const uint32_t exponent = random_() % 2;
        const size_t tile = row / 128 * tiles_across + column / 4;
        scales[tile * 512 + row % 32 * 16 + row % 128 / 32 * 4 + column % 4] =
            powers ? 127 + exponent : (7 + exponent) << 3;
        for (size_t i = 0; i < block; ++i) {
          values[row * k + column * block + i] *= exponent != 0 ? 2 : 1;
        }
      }
    }
    return Upload(scales);
  }

  std::vector<uint8_t> Run(const char* ptx, const char* name, Problem problem, size_t bytes) {
    problem.d = Allocate(bytes);
    tenon_kernel* kernel = nullptr;
    Check(tenon_module_load_file(device_, ptx, &module_));
    Check(tenon_module_get_kernel(module_, name, &kernel));
    const Plan plan = MakePlan(device_, problem);
    const tenon_arg argument = {plan.parameters.data(),
                                static_cast<uint32_t>(plan.parameters.size()), TENON_ARG_STRUCT,
                                alignof(void*)};
    Check(tenon_launch(kernel, &plan.launch, &argument, 1));
    std::vector<uint8_t> result(bytes);
    Check(tenon_memory_copy(device_, result.data(), problem.d, bytes, nullptr));
    return result;
  }

 private:
  void* Allocate(size_t bytes) {
    void* memory = nullptr;
    Check(tenon_memory_allocate(device_, bytes, &memory));
    return memory;
  }

  std::mt19937_64 random_;
  tenon_device* device_ = nullptr;
  tenon_module* module_ = nullptr;
};

std::vector<float> Product(const Problem& problem, const std::vector<float>& a,
                           const std::vector<float>& b, std::vector<float> c) {
  const size_t n = problem.n, k = problem.k;
  for (size_t i = 0; i < c.size(); ++i) {
    int sum = 0;
    for (size_t j = 0; j < k; ++j) sum += static_cast<int>(a[i / n * k + j] * b[i % n * k + j]);
    c[i] = problem.alpha * static_cast<float>(sum) + problem.beta * c[i];
  }
  return c;
}

// Gives the number of wrong elements.
size_t Run(const std::vector<std::string>& words) {
  Problem problem = {.m = std::stoi(words.at(10)),
                     .n = std::stoi(words.at(11)),
                     .k = std::stoi(words.at(12)),
                     .alpha = 2,
                     .beta = -3};
  const size_t m = problem.m, n = problem.n, k = problem.k;
  const Format output = FormatNamed(words[8]);
  Gemm gemm(words[3].c_str(), std::stoull(words.at(13)));
  std::vector<float> a = gemm.SmallIntegers(m * k), b = gemm.SmallIntegers(n * k);
  const std::vector<float> c = gemm.SmallIntegers(m * n);
  problem.a = gemm.UploadOperand(a, k, FormatNamed(words[4]), words[5] == "RowMajor");
  problem.b = gemm.UploadOperand(b, k, FormatNamed(words[6]), words[7] == "ColumnMajor");
  problem.c = gemm.Upload(Pack(c, output));
  if (words[9] != "none") {
    problem.a_scales = gemm.Scale(a, k, words[9]);
    problem.b_scales = gemm.Scale(b, k, words[9]);
  }
  const std::vector<float> expected = Product(problem, a, b, c);
  const size_t bytes = output.bits / 8;
  const auto result = gemm.Run(words[1].c_str(), words[2].c_str(), problem, m * n * bytes);
  size_t wrong = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    uint32_t bits = 0;
    std::memcpy(&bits, &result[i * bytes], bytes);
    if (bits == 1U << (output.bits - 1)) bits = 0;  // negative zero
    if (bits != output.Encode(expected[i]) && wrong++ < 8) {
      std::printf("D[%zu][%zu] is 0x%x, and should be 0x%x, or %g\n", i / n, i % n, bits,
                  output.Encode(expected[i]), expected[i]);
    }
  }
  std::printf("%zu of %zu elements are wrong\n", wrong, expected.size());
  return wrong;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return Run({argv, argv + argc}) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

#include "tests/conformance/kernels/runtime.h"

#include <cmath>
#include <cstdio>

#include "tests/conformance/case.h"

namespace tenon::conform {
namespace {

struct MathFunction {
  std::string name;
  long double (*exact)(long double x, long double y, int n);
};

#define EXACTLY(name, ...)                                                            \
  {#name, [](long double x, [[maybe_unused]] long double y, [[maybe_unused]] int n) { \
     return __builtin_##name##l(__VA_ARGS__);                                         \
   }},
const MathFunction kFunctions[] = {MATH_FUNCTIONS(EXACTLY)};

// In units in the last place. CUDA documents up to 6 for a float and 10 for a double.
int Tolerance(const std::string& name) {
  constexpr std::string_view kExact =
      " ceil copysign fabs fdim floor fma fmod frexp ldexp logb nearbyint nextafter remainder rint "
      "round scalbn sqrt trunc ";
  return kExact.find(" " + name + " ") != kExact.npos ? 0 : name == "powi" ? 32 : 10;
}

template <typename T>
void ExpectNear(Context& c, const MathFunction& function, T x, T y, int n, T actual) {
  // Through long double, the results that must be exact would be rounded twice.
  const T expected = function.name == "sqrt"        ? std::sqrt(x)
                     : function.name == "nextafter" ? std::nextafter(x, y)
                     : function.name == "fma"       ? std::fma(x, y, y)
                     : function.name == "fdim"      ? std::fdim(x, y)
                                                    : static_cast<T>(function.exact(x, y, n));
  // A power by multiplication may overflow on the way to a subnormal result.
  if (function.name == "powi" && std::fpclassify(expected) == FP_SUBNORMAL) return;
  const T unit = std::fabs(expected) - std::nextafter(std::fabs(expected), T{0});
  const bool near = std::isnan(expected) ? std::isnan(actual)
                    : std::isinf(expected) || expected == 0
                        ? actual == expected && std::signbit(actual) == std::signbit(expected)
                        : std::fabs(actual - expected) <= Tolerance(function.name) * unit;
  if (near) return;
  char message[200];
  std::snprintf(message, sizeof message, "%s%s of x = %a, y = %a, n = %d is %a, not %a",
                function.name.c_str(), sizeof(T) == 4 ? "f" : "", x, y, n, actual, expected);
  c.Fail(message);
}

}  // namespace

TENON_CASE(runtime, math_library,
           "(const f64* x, const f64* y, const i32* n, f64* out). Thread i of the grid evaluates "
           "each function of kernels/runtime.h on element i, as float and as double, into a row "
           "of `out` each.",
           .allow_stack = true) {
  constexpr uint32_t kCount = 512;
  // Ties, the ends of each range, and angles that a fast reduction gets wrong.
  const std::vector<double> edges = {
      0,    -0.0, 0.5,      -2.5,   0x1.fffffep-2, 0x1.fffffffffffffp-2,
      1,    -1,   1e-40,    1e-310, 8388609,       4503599627370497,
      1e22, 3e38, INFINITY, NAN};
  const auto column = [&](size_t period) {
    return Tabulate<double>(kCount, [&](size_t i) {
      if (i < edges.size() * edges.size()) return edges[i / period % edges.size()];
      return std::ldexp(c.Random(-999999, 999999) / 1e6, static_cast<int>(c.Random(-3, 5)));
    });
  };
  const auto x = column(1), y = column(edges.size());
  const auto n = c.RandomVector<int32_t>(kCount, -20, 20);
  const auto out = c.Output<double>(2 * std::size(kFunctions) * kCount);
  c.Launch({.grid = {kCount / 64}, .block = {64}}, c.Input(x), c.Input(y), c.Input(n), out);
  const std::vector<double> results = out.Read();
  const double* row = results.data();
  for (const MathFunction& function : kFunctions) {
    for (uint32_t i = 0; i < kCount; ++i) {
      ExpectNear<float>(c, function, x[i], y[i], n[i], row[i]);
      ExpectNear<double>(c, function, x[i], y[i], n[i], row[kCount + i]);
    }
    row += 2 * kCount;
  }
}

TENON_CASE(runtime, memory_functions,
           "(u8* rows, const u32* jobs, i32* orders). Thread t has 256 bytes, and a job of `to`, "
           "`from` and `bytes`. It writes memcmp's sign, copies to 128 + to, moves to `to`, and "
           "fills 192 + to with `from`.") {
  constexpr uint32_t kThreads = 256;
  // Mostly equal, so that a comparison goes some way, and on both sides of the sign bit.
  auto rows = Tabulate<uint8_t>(256 * kThreads,
                                [&](size_t) { return c.Random(0, 3) ? 7 : c.Random(0, 255); });
  const auto jobs = c.RandomVector<uint32_t>(3 * kThreads, 0, 32);
  const auto buffer = c.Input(rows);
  const auto orders = c.Output<int32_t>(kThreads);
  c.Launch({.grid = {1}, .block = {kThreads}}, buffer, c.Input(jobs), orders);
  c.Expect(orders, Tabulate<int32_t>(kThreads, [&](size_t thread) {
             uint8_t* row = &rows[256 * thread];
             const uint32_t to = jobs[3 * thread], from = jobs[3 * thread + 1];
             const uint32_t bytes = jobs[3 * thread + 2];
             const int order = std::memcmp(row + to, row + from, bytes);
             std::memcpy(row + 128 + to, row + from, bytes);
             std::memmove(row + to, row + from, bytes);
             std::memset(row + 192 + to, static_cast<int>(from), bytes);
             return (order > 0) - (order < 0);
           }));
  c.Expect(buffer, rows, "the rows", 256);
}

}  // namespace tenon::conform

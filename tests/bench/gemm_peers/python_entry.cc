// Lets peers.py launch the GEMM between its PyTorch and Triton peers, on the default stream.
#include <algorithm>
#include <cstdio>
#include <exception>

#include "intrinsics/gemm/gemm.h"

namespace tenon::gemm {
namespace {

struct Session {
  host::Device device = host::OpenDevice();
  Gemm gemm{device.get(), embedded::GemmForGpu()};
  Problem problem;
  std::vector<Plan> plans;
};

Session& TheSession() {
  static auto* const session = new Session;  // never freed, since the driver may go first
  return *session;
}

// Prints why an action failed, and returns whether it worked.
bool Attempt(const auto& action) {
  try {
    action(TheSession());
    return true;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return false;
  }
}

}  // namespace

// Sets the bf16 problem, all of whose rows are contiguous and follow one another.
extern "C" bool tenon_gemm_prepare(int64_t m, int64_t n, int64_t k, const void* a, const void* b,
                                   void* c, const int32_t* gather, int64_t a_rows,
                                   const int32_t* scatter, int64_t c_rows,
                                   const int32_t* group_sizes, int64_t groups) {
  return Attempt([&](Session& session) {
    session.problem = {Element::kBf16, m,      n,       k,      {a, k},      {b, k}, c, n, 1, 0,
                       gather,         a_rows, scatter, c_rows, group_sizes, groups};
    session.plans = session.gemm.Plans(session.problem);
  });
}

// Launches the plan with this rank in the cost model's order, or the last one.
extern "C" bool tenon_gemm_launch(size_t rank) {
  return Attempt([&](Session& session) {
    session.gemm.Run(session.problem, session.plans.at(std::min(rank, session.plans.size() - 1)));
  });
}

}  // namespace tenon::gemm

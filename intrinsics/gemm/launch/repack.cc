#include "intrinsics/gemm/launch/repack.h"

#include <utility>

namespace tenon::gemm {
namespace {

// A pitch of whole cache lines, so that no box straddles two.
constexpr int64_t kPackedAlignment = 128;

}  // namespace

void Redirect(Call& call, Problem& problem, const Plan& plan, RepackJob (&jobs)[2]) {
  const auto redirect = [&](int index, Matrix from, int64_t rows, Operand& operand) {
    from.columns *= problem.ElementBytes();
    const int64_t pitch = RoundUp(from.columns, kPackedAlignment);
    void* copy = call.workspace.Scratch(RoundUp(rows, kPanelRows) * pitch);
    const int64_t span = from.rows == 0 ? 0 : (from.rows - 1) * from.pitch_bytes + from.columns;
    jobs[index] = {from, {copy, rows, pitch, pitch}, reinterpret_cast<uintptr_t>(from.base) + span};
    operand.base = copy;
    operand.pitch = pitch / problem.ElementBytes();
  };
  if (const Matrix a = problem.StoredA(); RepacksA(problem, plan)) {
    redirect(0, a, !problem.gather ? a.rows : problem.a.k_major ? problem.m : problem.k, problem.a);
    jobs[0].gather = std::exchange(problem.gather, nullptr);
  }
  if (const Matrix b = problem.StoredB(); RepacksB(problem, plan)) {
    redirect(1, b, problem.gather_b ? problem.k : b.rows, problem.b);
    jobs[1].gather = std::exchange(problem.gather_b, nullptr);
  }
}

bool LaunchRepack(Call& call, const RepackJob (&jobs)[2]) {
  RepackParams params = {{jobs[0], jobs[1]}};
  uint32_t blocks = 0;
  for (int i = 0; i < 2; ++i) {
    params.first_job_tiles = blocks;
    params.tile_columns[i] = CeilDiv(jobs[i].to.columns, kRepackBytes);
    blocks += CeilDiv(jobs[i].to.rows, kRepackRows) * params.tile_columns[i];
  }
  if (blocks == 0) return false;
  call.Launch(call.kernels.Portable("repack", "repack"),
              {.grid = {blocks},
               .block = {kRepackThreads},
               .shared_bytes = kRepackRows * kRepackBytes,
               .stream = call.stream},
              params);
  return true;
}

}  // namespace tenon::gemm

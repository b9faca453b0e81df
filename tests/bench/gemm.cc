// The GEMMs beside cuBLASLt, on listed and on random shapes of each class.
#include "intrinsics/gemm/gemm.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <stdexcept>
#include <utility>

#include "absl/flags/declare.h"
#include "absl/flags/flag.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tests/bench/cublas_lt.h"
#include "tests/bench/gemm_record.h"
#include "tests/bench/gemm_workload.h"
#include "tests/bench/holder.h"

ABSL_DECLARE_FLAG(std::vector<std::string>, filter);
ABSL_FLAG(std::vector<std::string>, shape, {}, "M,N,K: time this bf16 GEMM and nothing else")
    .OnUpdate([] {
      if (!absl::GetFlag(FLAGS_shape).empty()) absl::SetFlag(&FLAGS_filter, {"gemm/shape/"});
    });
ABSL_FLAG(uint64_t, seed, 1, "Chooses the random GEMM shapes");
ABSL_FLAG(uint32_t, random_shapes, 20, "How many random GEMM shapes each class has");
ABSL_FLAG(bool, tune, false, "Also time the fastest of the GEMM's best-ranked plans");
ABSL_FLAG(bool, sweep, false, "Time many plans of each GEMM and no peer, to fit the cost model");
ABSL_FLAG(uint32_t, candidates, 8, "How many plans --tune and --sweep time");

namespace tenon::bench {
namespace {

using gemm::Element;
using gemm::Plan;
using gemm::Problem;

// Microseconds. Below this, a crowd of kernels evict each other's code and blur their differences.
constexpr double kShortLaunch = 100;
constexpr int kCublasCandidates = 8;

std::string Name(std::string_view group, const Problem& shape) {
  return absl::StrCat("gemm/", std::string(group), "/", shape.m, "x", shape.n, "x", shape.k);
}

std::string Form(const Problem& shape) {
  return absl::StrCat(shape.element == Element::kF16 ? " f16" : " bf16", " A along ",
                      shape.a.k_major ? "K" : "M", " B along ", shape.b.k_major ? "K" : "N");
}

// Each class draws from its own stream, so a filter does not change the shapes.
class Draws {
 public:
  explicit Draws(std::string_view group) {
    std::vector<uint64_t> words(group.begin(), group.end());
    words.push_back(absl::GetFlag(FLAGS_seed));
    std::seed_seq sequence(words.begin(), words.end());
    engine_.seed(sequence);
  }

  int64_t Between(int64_t least, int64_t most) { return least + engine_() % (most - least + 1); }
  int64_t Size(int64_t multiple) { return gemm::RoundUp(Between(1000, 16000), multiple); }
  // Each doubling is as likely as any other.
  int64_t Spread(int64_t least, int64_t most) {
    const double share = static_cast<double>(Between(0, 1 << 20)) / (1 << 20);
    return std::llround(least * std::pow(1.0 * most / least, share));
  }
  std::mt19937_64& engine() { return engine_; }

 private:
  std::mt19937_64 engine_;
};

std::vector<int32_t> DistinctRows(int64_t count, int64_t rows) {
  std::vector<int32_t> indices(rows);
  std::iota(indices.begin(), indices.end(), 0);
  std::shuffle(indices.begin(), indices.end(), Draws("rows").engine());
  indices.resize(count);
  return indices;
}

// Each token goes to `top` different experts. With `skewed`, expert e is 1 / (e + 1) as popular.
Routing RouteTokens(int64_t tokens, int64_t experts, int64_t top, bool skewed) {
  Draws draws("tokens");
  std::discrete_distribution<int> popularity(
      experts, 1, experts + 1, [&](double rank) { return skewed ? 1 / std::floor(rank) : 1; });
  std::vector<std::vector<int32_t>> members(experts);
  for (int32_t token = 0; token < tokens; ++token) {
    for (int64_t chosen = 0; chosen < top;) {
      std::vector<int32_t>& group = members[popularity(draws.engine())];
      if (!group.empty() && group.back() == token) continue;
      group.push_back(token);
      ++chosen;
    }
  }
  Routing routing;
  for (const std::vector<int32_t>& group : members) {
    routing.gather.insert(routing.gather.end(), group.begin(), group.end());
    routing.group_sizes.push_back(group.size());
  }
  return routing;
}

class GemmBench {
 public:
  explicit GemmBench(Bench& bench) : bench_(bench), gemm_(bench.device(), embedded::GemmForGpu()) {}

  void Dense(std::string_view group, const Problem& shape, const std::string& detail = "") {
    const std::string name = Name(group, shape) + detail;
    if (!bench_.Selected(name)) return;
    const GemmWorkload workload(bench_, shape);
    Compare(name, workload, {{&workload, "cuBLASLt"}});
  }

  void OddPitch(std::string_view group, const Problem& shape, bool with_slow_peer) {
    if (!bench_.Selected(Name(group, shape))) return;
    const GemmWorkload workload(bench_, shape);
    const GemmWorkload aligned(bench_, {.m = gemm::RoundUp(shape.m, 8),
                                        .n = gemm::RoundUp(shape.n, 8),
                                        .k = gemm::RoundUp(shape.k, 8)});
    std::vector<Peer> peers = {{&aligned, "cuBLASLt aligned"}};
    if (with_slow_peer) peers.push_back({&workload, "cuBLASLt"});
    Compare(Name(group, shape), workload, peers);
  }

  void GatherScatter(std::string_view group, Problem shape, int64_t rows) {
    const std::string name = absl::StrCat(Name(group, shape), " of ", rows);
    if (!bench_.Selected(name)) return;
    const GemmWorkload dense(bench_, shape);
    shape.a_rows = shape.c_rows = rows;
    Routing routing = {.gather = DistinctRows(shape.m, rows)};
    routing.scatter.assign(routing.gather.rbegin(), routing.gather.rend());
    Compare(name, GemmWorkload(bench_, shape, routing), {{&dense, "cuBLASLt dense"}});
  }

  // `shape.m` counts tokens.
  void Experts(std::string_view group, Problem shape, int64_t top, bool skewed) {
    const std::string name = absl::StrCat(Name(group, shape), " top ", top, " of ", shape.groups,
                                          skewed ? " skewed" : "");
    if (!bench_.Selected(name)) return;
    const Routing routing = RouteTokens(shape.m, shape.groups, top, skewed);
    shape.a_rows = std::exchange(shape.m, shape.m * top);
    const GemmWorkload dense(bench_, {.m = shape.m, .n = shape.n, .k = shape.k});
    Compare(name, GemmWorkload(bench_, shape, routing), {{&dense, "cuBLASLt dense"}});
  }

  void BesideNvcc(const Problem& shape) {
    if (!bench_.Selected(Name("nvcc", shape))) return;
    const GemmWorkload workload(bench_, shape);
    const Plan plan = {.width = 256, .cluster_m = 2};
    bench_.Compare({Name("nvcc", shape),
                    {Ours(workload, plan, "tenon"),
                     Ours(workload, plan, "nvcc", bench_.GetKernel("gemm_nvcc", "gemm"))},
                    workload.Flops()});
  }

  void WorkLoop(const Problem& shape) {
    const std::string idle = Name("work-loop-idle", shape), busy = Name("work-loop-busy", shape);
    if (!bench_.Selected(idle) && !bench_.Selected(busy)) return;
    const GemmWorkload workload(bench_, shape);
    std::vector contestants = {
        Ours(workload, {.width = 256, .cluster_m = 2, .dynamic = true}, "work loop"),
        Ours(workload, {.width = 256, .cluster_m = 2}, "static")};
    bench_.Compare({idle, contestants, workload.Flops()});
    Holder holder(bench_, 16);
    for (Contestant& contestant : contestants) {
      contestant.prepare = [&] { holder.Start(); };
      contestant.launch = [&, launch = contestant.launch] { launch(), holder.Stop(); };
    }
    bench_.Compare({busy, contestants, workload.Flops()});
  }

  void MmaSync(const Problem& shape) {
    if (!bench_.Selected(Name("mma-sync", shape))) return;
    const GemmWorkload workload(bench_, shape);
    bench_.Compare({Name("mma-sync", shape),
                    {Ours(workload, Plan{}, "tenon"), CublasLt(workload, "cuBLASLt")},
                    workload.Flops()});
  }

 private:
  // cuBLASLt on this workload.
  struct Peer {
    const GemmWorkload* workload;
    std::string name;
  };

  static Contestant Checked(const GemmWorkload& workload, Contestant contestant, double slack = 1) {
    contestant.check = [&workload, slack, launch = contestant.launch] {
      workload.Check(launch, slack);
    };
    return contestant;
  }

  Contestant Ours(const GemmWorkload& workload, const Plan& plan, const std::string& name,
                  tenon_kernel* build = nullptr) {
    const auto launch = [=, this, &workload] { gemm_.Run(workload.problem(), plan, build); };
    return Checked(workload, {.name = name, .launch = launch, .note = plan.ToString()});
  }

  // These timings are thrown away, so a lucky draw gains nothing.
  Contestant Fastest(const std::vector<Contestant>& candidates, const std::string& name) {
    std::vector<double> times = bench_.Time(candidates, 3, 10);
    if (std::ranges::min(times) < kShortLaunch) {
      for (size_t i = 0; i < times.size(); ++i)
        times[i] = bench_.Time({&candidates[i], 1}, 3, 2)[0];
    }
    Contestant fastest = candidates[std::ranges::min_element(times) - times.begin()];
    fastest.name = name;
    return fastest;
  }

  // The fastest of the algorithms that its heuristic offers.
  Contestant CublasLt(const GemmWorkload& workload, const std::string& name) {
    if (!workspace_) workspace_ = host::Allocate<char>(bench_.device(), kCublasWorkspaceBytes);
    const std::vector<Contestant> candidates =
        CublasLtCandidates(workload.problem(), workspace_.get(), kCublasCandidates);
    return Checked(workload, Fastest(candidates, name), 16);
  }

  std::vector<Contestant> Candidates(const GemmWorkload& workload, std::span<const Plan> plans) {
    std::vector<Contestant> candidates;
    for (const Plan& plan :
         plans.first(std::min<size_t>(plans.size(), absl::GetFlag(FLAGS_candidates)))) {
      candidates.push_back(Ours(workload, plan, plan.ToString()));
    }
    return candidates;
  }

  void Compare(const std::string& name, const GemmWorkload& workload,
               const std::vector<Peer>& peers) {
    const std::vector<Plan> plans = gemm_.Plans(workload.problem());
    if (absl::GetFlag(FLAGS_sweep)) return Sweep(name, workload, plans);
    const auto default_call = [&] { gemm_.Run(workload.problem()); };
    std::vector contestants = {
        Checked(workload, {.name = "tenon", .launch = default_call, .note = plans[0].ToString()})};
    if (absl::GetFlag(FLAGS_tune))
      contestants.push_back(Fastest(Candidates(workload, plans), "tenon tuned"));
    for (const Peer& peer : peers) contestants.push_back(CublasLt(*peer.workload, peer.name));
    bench_.Compare({name, contestants, workload.Flops()});
  }

  // Half of the plans are the model's favourites. The rest lie further and further down its
  // ranking, so that a poor model can still learn.
  void Sweep(const std::string& name, const GemmWorkload& workload, std::vector<Plan> plans) {
    const size_t count = std::min<size_t>(plans.size(), absl::GetFlag(FLAGS_candidates));
    Draws draws(name);
    for (size_t i = (count + 1) / 2; i < count; ++i)
      std::swap(plans[i], plans[draws.Spread(i, std::min(plans.size() - 1, 8 * count))]);
    std::vector<Contestant> candidates = Candidates(workload, plans);
    for (size_t i = 0; i < count; ++i)
      candidates[i].note = GemmRecord{workload.problem(), plans[i], gemm_.machine()}.Write();
    bench_.Compare({name, candidates, workload.Flops()});
  }

  Bench& bench_;
  gemm::Gemm gemm_;
  host::Memory<char> workspace_;  // cuBLASLt's
};

Problem Shape(int64_t m, int64_t n, int64_t k) { return {.m = m, .n = n, .k = k}; }

Problem ParseShape(const std::vector<std::string>& words) {
  int64_t sizes[3];
  for (size_t i = 0; i < 3; ++i) {
    if (words.size() != 3 || !absl::SimpleAtoi(words[i], &sizes[i]) || sizes[i] < 1 ||
        sizes[i] > 1 << 30) {
      throw std::invalid_argument("--shape takes M,N,K: three whole numbers from 1 to 2^30");
    }
  }
  return Shape(sizes[0], sizes[1], sizes[2]);
}

Problem Fp8(Problem shape, bool fast) {
  shape.element = Element::kE4m3;
  shape.fast_accumulate = fast;
  return shape;
}

void ListedShapes(GemmBench& gemms) {
  for (const Problem& shape : {Shape(1, 4096, 4096), Shape(64, 768, 768), Shape(256, 256, 256),
                               Shape(512, 512, 512), Shape(197, 3072, 768), Shape(128, 128, 65536),
                               Shape(100000, 64, 64), Shape(8192, 16, 4096)}) {
    gemms.Dense("small", shape);
  }
  for (const Problem& shape :
       {Shape(1024, 1024, 1024), Shape(2048, 2048, 2048), Shape(4096, 4096, 4096),
        Shape(8192, 8192, 8192), Shape(4096, 14336, 4096), Shape(4096, 4096, 14336),
        Shape(128, 8192, 8192), Shape(16, 14336, 4096)}) {
    gemms.Dense("dense", shape);
    gemms.Dense("fp8", Fp8(shape, false));
    gemms.Dense("fp8-fast", Fp8(shape, true));
  }
  for (const Problem& shape :
       {Shape(4095, 4095, 4095), Shape(4097, 4097, 4097), Shape(8192, 50257, 768),
        Shape(8192, 768, 50257), Shape(2048, 3001, 1001), Shape(4096, 4100, 4100),
        Shape(4096, 4098, 4098)}) {
    gemms.OddPitch("odd", shape, /*with_slow_peer=*/true);
  }
  gemms.GatherScatter("gather", Shape(32768, 256, 256), 65536);
  gemms.GatherScatter("gather", Shape(32768, 512, 1024), 65536);
  gemms.GatherScatter("gather", Shape(16384, 1536, 4096), 65536);
  gemms.GatherScatter("gather", Shape(8192, 4096, 4096), 32768);
  gemms.Experts("experts", {.m = 16384, .n = 1536, .k = 2048, .groups = 128}, 8, false);
  gemms.Experts("experts", {.m = 8192, .n = 14336, .k = 4096, .groups = 8}, 2, false);
  gemms.Experts("experts", {.m = 16384, .n = 512, .k = 4096, .groups = 128}, 8, false);
  for (const int64_t size : {4096, 8192}) gemms.BesideNvcc(Shape(size, size, size));
  gemms.WorkLoop(Shape(8192, 8192, 4096));
}

void OtherForms(GemmBench& gemms) {
  for (const Element element : {Element::kBf16, Element::kF16}) {
    for (const int transposes : {0, 1, 2, 3}) {
      Problem shape = {element, 4096, 4096, 4096};
      shape.a.k_major = transposes % 2 == 0;
      shape.b.k_major = transposes < 2;
      gemms.Dense("layouts", shape, Form(shape));
    }
  }
  for (const int64_t size : {1024, 4096}) {
    gemms.Dense("beta", {.m = size, .n = size, .k = size, .alpha = 0.5, .beta = 1});
    gemms.MmaSync(Shape(size, size, size));
  }
}

// Of any type and layout. With `aligned`, each pitch is whole vectors or whole lines, but for a
// C under 8 wide.
Problem AnyForm(Draws& draws, Problem shape, bool aligned) {
  shape.element = draws.Between(0, 1) ? Element::kBf16 : Element::kF16;
  shape.a.k_major = draws.Between(0, 1);
  shape.b.k_major = draws.Between(0, 1);
  if (!aligned) return shape;
  const int64_t unit = draws.Between(0, 1) ? 8 : 64;
  const auto round = [&](int64_t size) { return gemm::RoundUp(size, size > 64 ? unit : 8); };
  shape.k = round(shape.k);
  if (!shape.a.k_major) shape.m = round(shape.m);
  if (!shape.b.k_major || shape.n > 8) shape.n = round(shape.n);
  return shape;
}

// Few rows, few columns, little of anything, or a long K for a small C.
Problem SmallOrThin(Draws& draws) {
  switch (draws.Between(0, 6) / 2) {
    case 0:
      return {
          .m = draws.Spread(1, 128), .n = draws.Spread(256, 16384), .k = draws.Spread(256, 8192)};
    case 1:
      return {
          .m = draws.Spread(512, 65536), .n = draws.Spread(1, 128), .k = draws.Spread(32, 2048)};
    case 2:
      return {
          .m = draws.Spread(16, 1024), .n = draws.Spread(16, 1024), .k = draws.Spread(16, 2048)};
    default:
      return {
          .m = draws.Spread(8, 256), .n = draws.Spread(8, 256), .k = draws.Spread(4096, 131072)};
  }
}

void RandomShapes(GemmBench& gemms) {
  const auto each = [](std::string_view group, const auto& compare) {
    Draws draws(group);
    for (uint32_t i = 0; i < absl::GetFlag(FLAGS_random_shapes); ++i) compare(group, draws);
  };
  const auto draw = [](Draws& draws, int64_t multiple) {
    return Problem{.m = draws.Size(1), .n = draws.Size(multiple), .k = draws.Size(multiple)};
  };
  for (const bool aligned : {true, false}) {
    each(aligned ? "small-random" : "small-ragged-random", [&](auto group, Draws& draws) {
      const Problem shape = AnyForm(draws, SmallOrThin(draws), aligned);
      gemms.Dense(group, shape, Form(shape));
    });
  }
  each("medium-random", [&](auto group, Draws& draws) {
    const Problem sizes = {
        .m = draws.Spread(256, 4096), .n = draws.Spread(256, 4096), .k = draws.Spread(256, 4096)};
    const Problem shape = AnyForm(draws, sizes, true);
    gemms.Dense(group, shape, Form(shape));
  });
  each("beta-random", [&](auto group, Draws& draws) {
    Problem shape = {.m = draws.Spread(16, 4096),
                     .n = draws.Spread(64, 4096),
                     .k = draws.Spread(64, 4096),
                     .beta = 1};
    shape = AnyForm(draws, shape, true);
    gemms.Dense(group, shape, Form(shape));
  });
  each("dense-random", [&](auto group, Draws& draws) { gemms.Dense(group, draw(draws, 8)); });
  each("small-m-random", [&](auto group, Draws& draws) {
    Problem shape = draw(draws, 8);
    shape.m = draws.Between(1, 128);
    gemms.Dense(group, shape);
  });
  each("fp8-random",
       [&](auto group, Draws& draws) { gemms.Dense(group, Fp8(draw(draws, 16), false)); });
  each("fp8-fast-random",
       [&](auto group, Draws& draws) { gemms.Dense(group, Fp8(draw(draws, 16), true)); });
  each("odd-random", [&](auto group, Draws& draws) {
    Problem shape = draw(draws, 1);
    if (shape.n % 8 == 0 && shape.k % 8 == 0) ++shape.k;
    gemms.OddPitch(group, shape, /*with_slow_peer=*/false);
  });
  each("gather-random", [&](auto group, Draws& draws) {
    const Problem shape = draw(draws, 8);
    gemms.GatherScatter(group, shape, shape.m * draws.Between(2, 4));
  });
  each("experts-random", [&](auto group, Draws& draws) {
    Problem shape = draw(draws, 8);
    shape.groups = int64_t{8} << draws.Between(0, 3);
    const int64_t top = draws.Between(1, 2);
    gemms.Experts(group, shape, top, /*skewed=*/draws.Between(0, 1) == 1);
  });
}

}  // namespace

TENON_BENCH(gemm) {
  if (absl::GetFlag(FLAGS_candidates) == 0)
    throw std::invalid_argument("--candidates is at least 1");
  GemmBench gemms(bench);
  if (const std::vector<std::string> words = absl::GetFlag(FLAGS_shape); !words.empty()) {
    return gemms.Dense("shape", ParseShape(words));
  }
  ListedShapes(gemms);
  OtherForms(gemms);
  RandomShapes(gemms);
}

}  // namespace tenon::bench

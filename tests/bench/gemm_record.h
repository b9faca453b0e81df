// All that the cost model knows of one timed GEMM, as a line of numbers. `tenon-bench --sweep`
// writes it, and gemm_costs/fit.py gives it back to the model.
#pragma once

#include <optional>
#include <sstream>
#include <string>
#include <type_traits>

#include "intrinsics/gemm/plan.h"

namespace tenon::bench {

struct GemmRecord {
  gemm::Problem problem;  // whose pointers tell only of presence and alignment
  gemm::Plan plan;
  gemm::Machine machine;

  std::string Write() {
    std::string line;
    Visit([&]<typename T>(const T& field) {
      if constexpr (std::is_pointer_v<T>) {
        line += std::to_string(field ? 256 + reinterpret_cast<uintptr_t>(field) % 256 : 0) + ' ';
      } else {
        line += std::to_string(static_cast<int64_t>(field)) + ' ';
      }
    });
    return line;
  }

  static std::optional<GemmRecord> Read(const std::string& line) {
    GemmRecord record;
    std::istringstream numbers(line);
    record.Visit([&]<typename T>(T& field) {
      int64_t number = 0;
      numbers >> number;
      if constexpr (std::is_pointer_v<T>) {
        field = reinterpret_cast<T>(number);
      } else {
        field = static_cast<T>(number);
      }
    });
    if (std::string more; !numbers || numbers >> more) return std::nullopt;
    return record;
  }

 private:
  void Visit(const auto& visit) {
    const auto each = [&](auto&... fields) { (visit(fields), ...); };
    gemm::Problem& p = problem;
    each(p.element, p.m, p.n, p.k, p.c, p.c_pitch, p.beta, p.fast_accumulate);
    each(p.a.base, p.a.pitch, p.a.k_major, p.b.base, p.b.pitch, p.b.k_major);
    each(p.gather, p.a_rows, p.scatter, p.c_rows, p.group_sizes, p.groups);
    each(p.gate, p.groups_along_k, p.gather_b, p.b_rows);
    each(plan.height, plan.width, plan.cluster_m, plan.cluster_n, plan.splits, plan.repack_a,
         plan.repack_b, plan.overlap, plan.dynamic, plan.small, plan.swapped, plan.cluster_k);
    each(machine.shared_bytes, machine.has_wgmma);
    for (uint32_t& clusters : machine.resident_clusters) visit(clusters);
  }
};

}  // namespace tenon::bench

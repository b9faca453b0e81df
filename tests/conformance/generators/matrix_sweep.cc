// A conformance kernel and case for each matrix instruction on registers, from its `matrices`.
// tests/conformance/matrix/ has what they call.

#include <algorithm>
#include <map>

#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

using Functions = std::vector<const Function*>;

constexpr size_t kShards = 8;  // as in tests/conformance/matrix.cmake

// The template that runs it, and the function that checks it.
std::string Harness(const Function& function) {
  if (function.family.starts_with("wgmma")) return "Wgmma";
  if (function.family.starts_with("mma")) return "Mma";
  return function.params[0].passing == Passing::kOut ? "Ldmatrix" : "Stmatrix";
}

std::string Stem(const Function& function) { return function.name.substr(sizeof("tenon")); }

// How many values the sparsity selector has, or 0 for a dense multiply.
size_t Selectors(const Function& function) {
  const auto selector = std::ranges::find(function.params, "selector", &Param::name);
  return selector == function.params.end() ? 0 : selector->immediates.size();
}

std::string Kernels(const Functions& functions) {
  std::string out =
      Cat("// ", kGeneratedNote, "\n#include \"tests/conformance/matrix/kernels.h\"\n");
  for (const Function* function : functions) {
    Append(out, "MATRIX_KERNEL(", Stem(*function), ", ", Selectors(*function) != 0 ? "Sparse" : "",
           Harness(*function));
    for (const Param& param : function->params) {
      if (param.is_array()) Append(out, ", ", param.type->c, ", ", param.length);
      if (!param.is_array() && param.name == "a") out += ", uint32_t, 0";
      if (param.name == "selector") {
        Append(out, ", ", param.immediates.size());
      } else {
        for (const int64_t option : param.immediates) Append(out, ", ", option);
      }
    }
    out += ")\n";
  }
  return out;
}

std::string Cases(const Functions& functions) {
  std::map<std::string, std::string> formulas = {{"", "nullptr"}};
  std::string definitions;
  const auto formula = [&](const std::string& expression) {
    const auto [known, is_new] = formulas.emplace(expression, Cat("Formula", formulas.size()));
    if (is_new) Append(definitions, "MATRIX_FORMULA(", known->second, ", ", expression, ")\n");
    return known->second;
  };
  std::string table;
  for (const Function* function : functions) {
    Append(table, "{\"", function->family, "\", \"", Stem(*function), "\", Check",
           Harness(*function), ", {");
    for (const Param& param : function->params) {
      if (!param.matrix) continue;
      const Matrix& matrix = *param.matrix;
      Append(table, "{\"", matrix.element, "\", ", matrix.rows, ", ", matrix.columns, ", ");
      Append(table, formula(matrix.row), ", ");
      Append(table, formula(matrix.column), "}, ");
    }
    const std::vector<int64_t>& options = function->params.back().immediates;
    Append(table, "}, ", options.size(), ", {", Join(options, ", "), "}, ", Selectors(*function),
           ", \"", TargetNames(function->targets), "\"},\n");
  }
  return Cat("// ", kGeneratedNote, "\n#include \"tests/conformance/matrix/variant.h\"\n",
             "namespace tenon::conform {\n", definitions, "constexpr Variant kVariants[] = {\n",
             table, "};\nstd::span<const Variant> Variants() { return kVariants; }\n}\n");
}

// One width of wgmma for each combination of types and operand form, a different one each time.
Functions Representatives(const Functions& all) {
  std::map<std::string, Functions> groups;
  for (const Function* function : all) {
    groups[function->name.substr(function->name.find('k'))].push_back(function);
  }
  Functions some;
  for (const auto& [name, group] : groups) some.push_back(group[some.size() * 7 % group.size()]);
  return some;
}

Files EmitMatrixSweep(const Catalog& catalog) {
  const Target& hopper = catalog.FindTarget("sm_90a");
  const Target& blackwell = catalog.FindTarget("sm_120a");
  Functions all, warp, warpgroup, newer;
  for (const Function* function : catalog.Functions()) {
    if (std::ranges::none_of(function->params,
                             [](const Param& p) { return p.matrix.has_value(); })) {
      continue;
    }
    if (function->Supports(hopper)) {
      all.push_back(function);
      (Harness(*function) == "Wgmma" ? warpgroup : warp).push_back(function);
    } else if (function->Supports(blackwell)) {
      newer.push_back(function);
    }
  }
  Functions some = Representatives(warpgroup);
  Files files = {{"warpgroup_kernels.cc", Kernels(some)},
                 {"warp_kernels.cc", Kernels(warp)},
                 {"blackwell_kernels.cc", Kernels(newer)},
                 {"all_cases.cc", Cases(all)}};
  for (const Functions* more : {&warp, &newer}) some.insert(some.end(), more->begin(), more->end());
  files["some_cases.cc"] = Cases(some);
  for (size_t shard = 0; shard < kShards; ++shard) {
    Functions part;
    for (size_t i = shard; i < all.size(); i += kShards) part.push_back(all[i]);
    files[Cat("all_kernels_", shard, ".cc")] = Kernels(part);
  }
  return files;
}

const Emitter kMatrixSweep("matrix_sweep", Audience::kBuild, EmitMatrixSweep);

}  // namespace
}  // namespace tenon

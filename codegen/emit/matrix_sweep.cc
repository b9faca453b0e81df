// A conformance kernel and case for each matrix instruction that Hopper has, from its `matrices`.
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
std::string Form(const Function& function) {
  if (function.family.starts_with("wgmma")) return "Wgmma";
  if (function.family == "mma") return "Mma";
  return function.params[0].passing == Passing::kOut ? "Ldmatrix" : "Stmatrix";
}

std::string Stem(const Function& function) { return function.name.substr(sizeof("tenon")); }

std::string Kernels(const Functions& functions) {
  std::string out =
      Cat("// ", kGeneratedNote, "\n#include \"tests/conformance/matrix/kernels.h\"\n");
  for (const Function* function : functions) {
    Append(out, "MATRIX_KERNEL(", Stem(*function), ", ", Form(*function));
    for (const Param& param : function->params) {
      if (param.is_array()) Append(out, ", ", param.type->c, ", ", param.length);
      if (!param.is_array() && param.name == "a") out += ", uint32_t, 0";
      for (const int64_t option : param.immediates) Append(out, ", ", option);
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
    Append(table, "{\"", function->family, "\", \"", Stem(*function), "\", Check", Form(*function),
           ", {");
    for (const Param& param : function->params) {
      if (!param.matrix) continue;
      const Matrix& matrix = *param.matrix;
      Append(table, "{\"", matrix.element, "\", ", matrix.rows, ", ", matrix.columns, ", ");
      Append(table, formula(matrix.row), ", ");
      Append(table, formula(matrix.column), "}, ");
    }
    const std::vector<int64_t>& options = function->params.back().immediates;
    Append(table, "}, ", options.size(), ", {", Join(options, ", "), "}},\n");
  }
  return Cat("// ", kGeneratedNote, "\n#include \"tests/conformance/matrix/variant.h\"\n",
             "namespace tenon::conform {\n", definitions, "constexpr Variant kVariants[] = {\n",
             table, "};\nstd::span<const Variant> Variants() { return kVariants; }\n}\n");
}

// One width of each combination of types and operand form, a different one each time.
Functions Representatives(const Functions& all) {
  std::map<std::string, Functions> groups;
  for (const Function* function : all) {
    const bool has_widths = Form(*function) == "Wgmma";
    groups[function->name.substr(has_widths ? function->name.find('k') : 0)].push_back(function);
  }
  Functions some;
  for (const auto& [name, group] : groups) some.push_back(group[some.size() * 7 % group.size()]);
  return some;
}

Files EmitMatrixSweep(const Catalog& catalog) {
  Functions all = catalog.Functions(&catalog.FindTarget("sm_90a"));
  std::erase_if(all, [](const Function* function) {
    return std::ranges::none_of(function->params,
                                [](const Param& p) { return p.matrix.has_value(); });
  });
  const Functions some = Representatives(all);
  Files files = {{"some_kernels.cc", Kernels(some)},
                 {"some_cases.cc", Cases(some)},
                 {"all_cases.cc", Cases(all)}};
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

#include "codegen/catalog/entry.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>

#include "codegen/catalog/expression.h"
#include "codegen/catalog/lowering.h"
#include "codegen/catalog/params.h"
#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

constexpr int kOldestPtxVersion = 70;
constexpr int kCompositePtxVersion = 80;  // the first with transaction barriers

struct Axis {
  std::string_view name;
  std::vector<Yaml> values;
};

Axis NumberAxis(std::string_view name, std::span<const int64_t> numbers) {
  Axis axis{name};
  for (const int64_t number : numbers) axis.values.push_back({.text = std::to_string(number)});
  return axis;
}

std::vector<Axis> ReadAxes(const Yaml& axes) {
  std::vector<Axis> result;
  for (size_t i = 0; i < axes.keys.size(); ++i) {
    const Yaml& values = axes.items[i];
    result.push_back(values.kind == Yaml::Kind::kList
                         ? Axis{axes.keys[i], values.items}
                         : NumberAxis(axes.keys[i], ParseIntegers(values.text)));
  }
  return result;
}

// Calls `visit` with `bindings` extended by each combination of values, the last axis fastest.
void ForEachCombination(std::span<const Axis> axes, Bindings& bindings,
                        llvm::function_ref<void()> visit) {
  if (axes.empty()) return visit();
  for (const Yaml& value : axes.front().values) {
    bindings.emplace_back(axes.front().name, &value);
    ForEachCombination(axes.subspan(1), bindings, visit);
    bindings.pop_back();
  }
}

std::string OneLine(const std::string& text) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(text, words);
  return llvm::join(words, " ");
}

void ReadEffects(const Yaml& effects, Function& function) {
  for (const Yaml& effect : effects.items) {
    bool* flag = effect.text == "convergent" ? &function.convergent
                 : effect.text == "memory"   ? &function.memory
                 : effect.text == "volatile" ? &function.is_volatile
                                             : nullptr;
    if (!flag) Fail("unknown effect '", effect.text, "'");
    *flag = true;
  }
}

void ReadMatrices(const Yaml& matrices, const Bindings& bindings, Function& function) {
  for (size_t i = 0; i < matrices.keys.size(); ++i) {
    const auto param = std::ranges::find(function.params, matrices.keys[i], &Param::name);
    if (param == function.params.end()) Fail("matrix '", matrices.keys[i], "' is no parameter");
    const Yaml& matrix = matrices.items[i];
    matrix.AllowOnly({"element", "rows", "columns", "row", "column"});
    const auto field = [&](const char* key) { return Expand(matrix.RequiredText(key), bindings); };
    param->matrix = {.element = field("element"),
                     .rows = static_cast<int>(ParseInteger(field("rows"))),
                     .columns = static_cast<int>(ParseInteger(field("columns"))),
                     .row = param->is_array() ? field("row") : "",
                     .column = param->is_array() ? field("column") : ""};
  }
}

// The entry states a requirement, and each axis value may tighten it.
void ReadRequirements(const Yaml& entry, const Bindings& bindings, const Catalog& catalog,
                      const TargetSets& sets, Function& function) {
  uint64_t mask = sets.Mask(Expand(entry.RequiredText("targets"), bindings));
  function.ptx_version = entry.Flag("composite") ? kCompositePtxVersion : kOldestPtxVersion;
  const auto tighten = [&](const Yaml& node) {
    if (node.Find("targets")) mask &= sets.Mask(Expand(node.Text("targets"), bindings));
    if (!node.Find("ptx_version")) return;
    function.ptx_version =
        std::max(function.ptx_version, ParsePtxVersion(Expand(node.Text("ptx_version"), bindings)));
  };
  tighten(entry);
  for (const auto& [axis, value] : bindings) tighten(*value);
  for (size_t i = 0; i < catalog.targets.size(); ++i) {
    if (mask >> i & 1) function.targets.push_back(&catalog.targets[i]);
  }
  if (function.targets.empty()) Fail(function.name, " has no target");
}

void ReadPtx(const std::string& text, Bindings& bindings, Function& function) {
  std::vector<Axis> immediates;
  for (const Param& param : function.params) {
    if (!param.immediates.empty()) immediates.push_back(NumberAxis(param.name, param.immediates));
    if (param.is_array() && param.passing != Passing::kPinned && param.length <= 0) {
      Fail("array '", param.name, "' of a primitive needs a length");
    }
  }
  const size_t first = bindings.size();
  ForEachCombination(immediates, bindings, [&] {
    PtxCase& variant = function.ptx.emplace_back();
    for (size_t i = first; i < bindings.size(); ++i) {
      variant.immediates.push_back(ParseInteger(bindings[i].second->text));
    }
    variant.text = Expand(text, bindings);
  });
  // Lowering it once finds a misspelt or forgotten operand while the entry can still be named.
  const InlinePtx body = LowerPtx(function, Build::kPlain);
  body.Text({.ptx = &function.ptx.front()}, '$');
}

// The text is expanded twice, with `newer` as 0 and as 1.
void ReadPtxByTarget(const Yaml& entry, Bindings& bindings, Function& function) {
  const Axis newer = NumberAxis("newer", std::array<int64_t, 2>{0, 1});
  ForEachCombination({&newer, 1}, bindings,
                     [&] { ReadPtx(entry.Text("ptx"), bindings, function); });
  if (function.ptx.size() != 2 || !LowerPtx(function, Build::kPlain).outputs.empty()) {
    Fail("'newer_from' is for an instruction with no immediate and no output");
  }
  function.ptx.back().least_sm = static_cast<int>(ParseInteger(entry.Text("newer_from")));
}

TargetFact ParseTargetFact(const std::string& name) {
  if (name != "sm" && name != "shared_bytes") Fail("unknown constant '", name, "'");
  return name == "sm" ? TargetFact::kSm : TargetFact::kSharedBytes;
}

void ReadBody(const Yaml& entry, Bindings& bindings, Function& function) {
  function.llvm = Expand(entry.Text("llvm"), bindings);
  function.llvm_globals = Expand(entry.Text("llvm_globals"), bindings);
  function.cuda = Expand(entry.Text("cuda"), bindings);
  if (entry.Find("constant")) function.constant = ParseTargetFact(entry.Text("constant"));
  const bool has_ptx = entry.Find("ptx") != nullptr;
  const bool spelled_out = !has_ptx && !function.llvm.empty() && !function.cuda.empty();
  const bool composite = entry.Flag("composite");
  if (has_ptx + spelled_out + composite + function.constant.has_value() != 1) {
    Fail("needs exactly one of 'ptx', 'composite', 'constant', or 'llvm' with 'cuda'");
  }
  if (composite) function.kind = Kind::kComposite;
  if (entry.Find("newer_from")) {
    ReadPtxByTarget(entry, bindings, function);
  } else if (has_ptx) {
    ReadPtx(entry.Text("ptx"), bindings, function);
  }
  const bool has_output =
      function.result || std::ranges::any_of(function.params, [](const Param& p) {
        return p.is_array() && p.is_written();
      });
  if (!composite && function.is_pure() && !has_output) Fail("has no result and no effects");
}

Function PredicatedForm(const Function& plain) {
  if (plain.result || plain.convergent)
    Fail("a predicated form has no result and is not convergent");
  if (FindParam(plain.params, "predicate")) Fail("a parameter is already named 'predicate'");
  Function form = {
      .name = plain.name + "_if",
      .family = plain.family,
      .library = plain.library,
      .entry = plain.entry,
      .kind = Kind::kPredicated,
      .params = {{.name = "predicate", .type = &FindType("bool")}},
      .memory = plain.memory,
      .is_volatile = plain.is_volatile,
      .targets = plain.targets,
      .ptx_version = plain.ptx_version,
      .contract = Cat("`", plain.name, "` in the threads whose `predicate` is not zero."),
      .guarded = plain.name,
  };
  form.params.insert(form.params.end(), plain.params.begin(), plain.params.end());
  return form;
}

bool MayDefineAny(const std::string& pattern, const NameSet& wanted) {
  const std::string prefix = pattern.substr(0, pattern.find("${"));
  const auto first = wanted.lower_bound(prefix);
  return first != wanted.end() && first->starts_with(prefix);
}

}  // namespace

void ExpandEntry(const Yaml& entry, const Catalog& catalog, const TargetSets& sets,
                 const NameSet* wanted, Family& family) {
  entry.AllowOnly({"name", "axes", "where", "params", "result", "ptx", "composite", "constant",
                   "llvm", "llvm_globals", "cuda", "effects", "targets", "ptx_version",
                   "predicated", "contract", "matrices", "like", "newer_from"});
  const std::string pattern = "tenon_" + entry.RequiredText("name");
  if (wanted && !MayDefineAny(pattern, *wanted)) return;

  const std::string& where = entry.Text("where");
  const size_t before = family.functions.size();
  Bindings bindings;
  ForEachCombination(ReadAxes(entry.Map("axes")), bindings, [&] {
    if (!where.empty() && !Holds(where, bindings)) return;
    Function function{
        .name = Expand(pattern, bindings), .family = family.name, .library = family.library};
    if (wanted && !wanted->contains(function.name) && !wanted->contains(function.name + "_if"))
      return;
    if (!IsIdentifier(function.name)) Fail("'", function.name, "' is not a lower-case identifier");
    function.entry = pattern;
    for (const auto& [axis, value] : bindings) {
      function.variant.emplace_back(axis, Expand(Cat("${", axis, "}"), bindings));
    }
    function.params = ParseParams(Expand(entry.Text("params"), bindings));
    const std::string result = Expand(entry.Text("result"), bindings);
    if (!result.empty()) function.result = &FindType(result);
    function.contract = OneLine(Expand(entry.RequiredText("contract"), bindings));
    ReadMatrices(entry.Map("matrices"), bindings, function);
    ReadEffects(entry.List("effects"), function);
    ReadRequirements(entry, bindings, catalog, sets, function);
    ReadBody(entry, bindings, function);
    family.functions.push_back(std::move(function));
    if (entry.Flag("predicated"))
      family.functions.push_back(PredicatedForm(family.functions.back()));
  });
  if (!wanted && family.functions.size() == before) Fail("has no legal variant");
}

}  // namespace tenon

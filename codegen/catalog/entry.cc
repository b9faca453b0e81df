#include "codegen/catalog/entry.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "codegen/catalog/expression.h"
#include "codegen/catalog/lowering.h"
#include "codegen/catalog/params.h"
#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

constexpr int kOldestPtxVersion = 70;
constexpr int kCompositePtxVersion = 80;  // the first with transaction barriers

// An axis that the name leaves out would only be a variable.
void RequireInName(const std::string& axis, llvm::StringRef pattern) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(pattern.drop_until([](char c) { return c == '$'; }), words, "${}(). ?:");
  if (llvm::none_of(words, [&](llvm::StringRef word) { return word.ltrim('_') == axis; })) {
    Fail("axis '", axis, "' is not part of the name: put what does not vary under 'define'");
  }
}

std::vector<Axis> ReadAxes(const Yaml& entry, const Scope& scope) {
  const Yaml& axes = entry.Map("axes");
  std::vector<Axis> result;
  for (size_t i = 0; i < axes.keys.size(); ++i) {
    RequireInName(axes.keys[i], entry.Text("name"));
    result.push_back(ReadAxis(axes.keys[i], axes.items[i], scope));
  }
  return result;
}

// Calls `visit` with `bindings` extended by each combination of values, the last axis fastest.
void ForEachCombination(std::span<const Axis> axes, Bindings& bindings,
                        llvm::function_ref<void()> visit) {
  if (axes.empty()) return visit();
  for (const Yaml& value : axes.front().values) {
    bindings.push_back({&axes.front(), &value});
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

void ReadMatrices(const Named& named, Function& function) {
  const Yaml& matrices = *named.node;
  if (matrices.kind != Yaml::Kind::kMap) Fail("'matrices' must be a map, or the name of one");
  for (size_t i = 0; i < matrices.keys.size(); ++i) {
    const auto param = std::ranges::find(function.params, matrices.keys[i], &Param::name);
    if (param == function.params.end()) Fail("matrix '", matrices.keys[i], "' is no parameter");
    const Yaml& matrix = matrices.items[i];
    matrix.AllowOnly({"element", "rows", "columns", "row", "column"});
    const auto field = [&](const char* key) {
      return Expand(matrix.RequiredText(key), named.scope);
    };
    param->matrix = {.element = field("element"),
                     .rows = static_cast<int>(ParseInteger(field("rows"))),
                     .columns = static_cast<int>(ParseInteger(field("columns"))),
                     .row = param->is_array() ? field("row") : "",
                     .column = param->is_array() ? field("column") : ""};
  }
}

// The entry states a requirement, and each axis value may tighten it.
void ReadRequirements(const Yaml& entry, const Scope& scope, const Catalog& catalog,
                      const TargetSets& sets, Function& function) {
  uint64_t mask = sets.Mask(Expand(entry.RequiredText("targets"), scope));
  const bool is_composite = function.kind == Kind::kComposite;
  function.ptx_version = is_composite ? kCompositePtxVersion : kOldestPtxVersion;
  const auto raise = [&](const std::string& version) {
    if (version.empty()) return;
    function.ptx_version = std::max(function.ptx_version, ParsePtxVersion(version));
  };
  raise(Expand(entry.Text("ptx_version"), scope));
  for (const auto& [axis, value] : *scope.bindings) {
    const Scope own = {scope.documents, axis->file, scope.bindings};
    if (value->Find("targets")) mask &= sets.Mask(Expand(value->Text("targets"), own));
    raise(Expand(value->Text("ptx_version"), own));
  }
  for (size_t i = 0; i < catalog.targets.size(); ++i) {
    if (mask >> i & 1) function.targets.push_back(&catalog.targets[i]);
  }
  if (function.targets.empty()) Fail(function.name, " has no target");
}

void ReadPtx(const std::string& text, std::span<const Axis> choices, Scope scope,
             Function& function) {
  for (const Param& param : function.params) {
    if (param.is_array() && param.passing != Passing::kPinned && param.length <= 0) {
      Fail("array '", param.name, "' of a primitive needs a length");
    }
  }
  Bindings bindings = *scope.bindings;
  scope.bindings = &bindings;
  ForEachCombination(choices, bindings, [&] {
    PtxCase& variant = function.ptx.emplace_back();
    for (const Param& param : function.params) {
      if (param.form != Form::kImmediate) continue;
      variant.immediates.push_back(ParseInteger(scope.Find(param.name).node->text));
    }
    variant.text = Expand(text, scope);
  });
  // Lowering it once finds a misspelt or forgotten operand while the entry can still be named.
  const InlinePtx body = LowerPtx(function, Build::kPlain);
  body.Text({.ptx = &function.ptx.front()}, '$');
}

// The text is expanded twice, with `newer` as 0 and as 1.
void ReadPtxByTarget(const Yaml& entry, std::vector<Axis> choices, const Scope& scope,
                     Function& function) {
  choices.push_back(NumberAxis("newer", {0, 1}));
  ReadPtx(entry.Text("ptx"), choices, scope, function);
  if (choices.size() != 1 || !LowerPtx(function, Build::kPlain).outputs.empty()) {
    Fail("'newer_from' is for an instruction with no immediate and no output");
  }
  function.ptx.back().least_sm = static_cast<int>(ParseInteger(entry.Text("newer_from")));
}

TargetFact ParseTargetFact(const std::string& name) {
  if (name != "sm" && name != "shared_bytes") Fail("unknown constant '", name, "'");
  return name == "sm" ? TargetFact::kSm : TargetFact::kSharedBytes;
}

void ReadBody(const Yaml& entry, const std::vector<Axis>& immediates, const Scope& scope,
              Function& function) {
  function.body = Expand(entry.Text("body"), scope);
  function.llvm = Expand(entry.Text("llvm"), scope);
  function.llvm_globals = Expand(entry.Text("llvm_globals"), scope);
  function.cuda = Expand(entry.Text("cuda"), scope);
  if (entry.Find("constant")) function.constant = ParseTargetFact(entry.Text("constant"));
  const bool has_ptx = entry.Find("ptx") != nullptr;
  const bool spelled_out = !has_ptx && !function.llvm.empty() && !function.cuda.empty();
  const int composite = entry.Flag("composite") + !function.body.empty();
  if (has_ptx + spelled_out + composite + function.constant.has_value() != 1) {
    Fail("needs exactly one of 'ptx', 'body', 'composite', 'constant', or 'llvm' with 'cuda'");
  }
  if (composite != 0) function.kind = Kind::kComposite;
  if (entry.Find("newer_from")) {
    ReadPtxByTarget(entry, immediates, scope, function);
  } else if (has_ptx) {
    ReadPtx(entry.Text("ptx"), immediates, scope, function);
  }
  const bool has_output =
      function.result || std::ranges::any_of(function.params, [](const Param& p) {
        return p.is_array() && p.is_written();
      });
  if (composite == 0 && function.is_pure() && !has_output) Fail("has no result and no effects");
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

void ExpandEntry(const Yaml& entry, const Documents& documents, const Catalog& catalog,
                 const TargetSets& sets, const NameSet* wanted, Family& family) {
  entry.AllowOnly({"name", "axes", "where", "params", "result", "ptx", "composite", "constant",
                   "llvm", "llvm_globals", "cuda", "effects", "targets", "ptx_version",
                   "predicated", "contract", "matrices", "body", "newer_from"});
  const std::string pattern = "tenon_" + entry.RequiredText("name");
  if (wanted && !MayDefineAny(pattern, *wanted)) return;

  const std::string& where = entry.Text("where");
  const size_t before = family.functions.size();
  Bindings bindings;
  const Scope scope = {&documents, &documents.families.at(family.name), &bindings};
  ForEachCombination(ReadAxes(entry, scope), bindings, [&] {
    if (!where.empty() && !Holds(where, scope)) return;
    Function function{
        .name = Expand(pattern, scope), .family = family.name, .library = family.library};
    if (wanted && !wanted->contains(function.name) && !wanted->contains(function.name + "_if"))
      return;
    if (!IsIdentifier(function.name)) Fail("'", function.name, "' is not a lower-case identifier");
    function.entry = pattern;
    for (const auto& [axis, value] : bindings) {
      function.variant.emplace_back(axis->name, Expand(Cat("${", axis->name, "}"), scope));
    }
    Signature signature = ParseParams(Expand(entry.Text("params"), scope), scope);
    function.params = std::move(signature.params);
    const std::string result = Expand(entry.Text("result"), scope);
    if (!result.empty()) function.result = &FindType(result);
    function.contract = OneLine(Expand(entry.RequiredText("contract"), scope));
    if (const Yaml* matrices = entry.Find("matrices"))
      ReadMatrices(scope.Follow(*matrices), function);
    ReadEffects(entry.List("effects"), function);
    ReadBody(entry, signature.immediates, scope, function);
    ReadRequirements(entry, scope, catalog, sets, function);
    family.functions.push_back(std::move(function));
    if (entry.Flag("predicated"))
      family.functions.push_back(PredicatedForm(family.functions.back()));
  });
  if (!wanted && family.functions.size() == before) Fail("has no legal variant");
}

}  // namespace tenon

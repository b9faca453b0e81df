// docs/reference: a page for each family.

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <regex>

#include "codegen/emit/c_header.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

// An entry with more variants than this is shown as its axes and one example.
constexpr size_t kMostListed = 8;

using Variants = std::vector<const Function*>;

// "tenon_f${_scope}_${n}x${n / 2}" gives "tenon_f[_<scope>]_<n>x<*>".
std::string Heading(std::string pattern) {
  static const std::pair<std::regex, const char*> kRules[] = {
      {std::regex(R"(\$\{_(\w+)[\w.]*\})"), "[_<$1>]"},
      {std::regex(R"(\$\{(\w+)[\w.]*\})"), "<$1>"},
      {std::regex(R"(\$\{[^}]*\})"), "<*>"}};
  for (const auto& [expression, shown] : kRules) {
    pattern = std::regex_replace(pattern, expression, shown);
  }
  return pattern;
}

std::string AxisTable(const Variants& variants) {
  std::vector<std::pair<std::string, std::vector<std::string>>> axes;
  for (const Function* function : variants) {
    for (const auto& [axis, value] : function->variant) {
      auto row = llvm::find_if(axes, [&](const auto& known) { return known.first == axis; });
      if (row == axes.end()) row = axes.insert(row, {axis, {}});
      const std::string shown = value.empty() ? "none" : Cat("`", value, "`");
      if (!llvm::is_contained(row->second, shown)) row->second.push_back(shown);
    }
  }
  return Cat("| Axis | Values |\n|---|---|\n", Join(axes, "", [](const auto& row) {
               return Cat("| ", row.first, " | ", Join(row.second, ", "), " |\n");
             }));
}

std::string Section(const Catalog& catalog, const Variants& variants, bool predicated) {
  const Function& first = *variants.front();
  std::string out = Cat("\n## `", variants.size() == 1 ? first.name : Heading(first.entry), "`\n");
  Variants shown = variants;
  if (variants.size() > kMostListed) {
    Append(out, "\n", AxisTable(variants), "\n", variants.size(), " variants, such as:\n");
    shown.resize(1);
  }
  // Neighbours with the same description share it.
  std::string signatures;
  for (size_t i = 0; i < shown.size(); ++i) {
    Append(signatures, CSignature(*shown[i]), ";\n");
    const std::string text = Documentation(catalog, *shown[i]);
    if (i + 1 < shown.size() && Documentation(catalog, *shown[i + 1]) == text) continue;
    Append(out, "\n```c\n", signatures, "```\n\n", text, "\n");
    signatures.clear();
  }
  const std::vector<std::string> effects = EffectNames(first);
  return Cat(out, "\n", first.kind == Kind::kComposite ? "Composite" : "Primitive", "; ",
             effects.empty() ? "no effects" : Join(effects, ", "),
             predicated ? "; has an `_if` form" : "", ".\n");
}

std::string Page(const Catalog& catalog, const Family& family) {
  std::string out =
      Cat("<!-- ", kGeneratedNote, " -->\n# ", family.title, "\n\n", family.summary,
          "\n\nHeader `tenon/", HeaderStem(family.library), ".h`, library `", family.library,
          "`. `tenon list --family ", family.name, " --contracts` prints every variant.\n");
  if (!family.constants.empty()) out += "\n| Constant | Value | Meaning |\n|---|---|---|\n";
  for (const Constant& constant : family.constants) {
    Append(out, "| `", constant.name, "` | ", constant.value, " | ", constant.meaning, " |\n");
  }
  for (auto next = family.functions.begin(); next != family.functions.end();) {
    Variants variants;
    bool predicated = false;
    for (const std::string entry = next->entry;
         next != family.functions.end() && next->entry == entry; ++next) {
      if (next->kind == Kind::kPredicated) {
        predicated = true;
      } else {
        variants.push_back(&*next);
      }
    }
    out += Section(catalog, variants, predicated);
  }
  return out;
}

Files EmitReference(const Catalog& catalog) {
  Files files;
  std::string index = Cat("<!-- ", kGeneratedNote, " -->\n# Reference\n\n",
                          "A function that names no targets has them all. The [ABI "
                          "rules](../abi.md) apply to each.\n\n",
                          "| Family | Name | Library | Functions |\n|---|---|---|---|\n");
  for (const Family& family : catalog.families) {
    Append(index, "| [", family.title, "](", family.name, ".md) | `", family.name, "` | `",
           family.library, "` | ", family.functions.size(), " |\n");
    files[Cat("docs/reference/", family.name, ".md")] = Page(catalog, family);
  }
  files["docs/reference/README.md"] = index;
  return files;
}

const Emitter kReference("reference", Audience::kBuild, EmitReference);

}  // namespace
}  // namespace tenon

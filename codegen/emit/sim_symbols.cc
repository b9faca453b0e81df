// The simulator's C symbols. Its CMakeLists.txt supplies the lists of models and composites.
#include <sstream>

#include "codegen/emit/emitter.h"

namespace tenon {
namespace {

constexpr std::string_view kPrimitivesHead = R"(
#include "intrinsics/sim/core/symbols.h"
#include "sim_models.h"

namespace tenon::sim {
)";

// Each body becomes a template beside its symbol. A call prefers the symbol, so calls between
// composites are checked and recorded too; only the symbol calls the body.
constexpr std::string_view kCompositesHead = R"(
#include "intrinsics/device/composite.h"
#include "intrinsics/sim/core/symbols.h"
#undef TENON_COMPOSITE
#define TENON_COMPOSITE template <int = 0>
#include TENON_COMPOSITES_SOURCE

namespace tenon::sim {
)";

std::string Arguments(const Function& function, size_t first) {
  std::string text;
  for (size_t i = first; i < function.params.size(); ++i) {
    text += (i == first ? "" : ", ") + function.params[i].name;
  }
  return text;
}

void PrintImmediates(const Function& function, std::ostream& out) {
  for (const Param& param : function.params) {
    if (param.immediates.empty()) continue;
    const std::string& name = param.name;
    if (param.rounds_down) {
      const int64_t last = param.immediates.back();
      out << "if (" << name << " > " << last << ") " << name << " = " << last << "; ";
    }
    out << "RequireImmediate(\"" << name << "\", " << name << ", {";
    for (const int64_t value : param.immediates) out << value << ",";
    out << "}); ";
  }
}

void PrintSymbol(const Function& function, size_t id, std::ostream& out) {
  out << "extern \"C\" " << CSignature(function) << " { ";
  if (function.kind == Kind::kComposite) {
    out << "InComposite in(" << id << "); return ::" << function.name << "<>("
        << Arguments(function, 0) << "); ";
  } else if (function.kind == Kind::kPredicated) {
    out << "Enter(" << id << "); if (" << function.params[0].name << ") " << function.guarded << "("
        << Arguments(function, 1) << "); ";
  } else if (function.model.empty()) {
    out << "Unmodelled(" << id << "); ";
  } else {
    out << "Enter(" << id << "); ";
    PrintImmediates(function, out);
    out << (function.result != nullptr ? "return " : "") << function.model << "; ";
  }
  out << "}\n";
}

// Each source has one table, so that a program which links the core gets all the symbols.
void PrintTargets(const Catalog& catalog, std::ostream& out) {
  out << "std::span<const TargetInfo> Targets() {\n  static constexpr TargetInfo kAll[] = {\n";
  for (const Target& target : catalog.targets) {
    out << "{\"" << target.name << "\", " << target.sm << ", " << target.shared_bytes << "},\n";
  }
  out << "};\n  return kAll;\n}\n";
}

void PrintSymbols(const Catalog& catalog, std::ostream& out) {
  out << "std::span<const Symbol> Symbols() {\n  static constexpr Symbol kAll[] = {\n";
  for (const Function* function : catalog.Functions()) {
    uint32_t targets = 0;
    for (const Target* target : function->targets) {
      targets |= 1U << (target - catalog.targets.data());
    }
    out << "{\"" << function->name << "\", " << targets << "},\n";
  }
  out << "};\n  return kAll;\n}\n";
}

Files SimSymbols(const Catalog& catalog) {
  std::ostringstream primitives;
  std::ostringstream composites;
  primitives << "// " << kGeneratedNote << kPrimitivesHead;
  composites << "// " << kGeneratedNote << kCompositesHead;
  const std::vector<const Function*> functions = catalog.Functions();
  for (size_t id = 0; id < functions.size(); ++id) {
    const Function& function = *functions[id];
    if (function.kind == Kind::kPredicated) {
      primitives << "extern \"C\" " << CSignature(*catalog.Find(function.guarded)) << ";\n";
    }
    PrintSymbol(function, id, function.kind == Kind::kComposite ? composites : primitives);
  }
  PrintSymbols(catalog, composites);
  PrintTargets(catalog, primitives);
  return {{"primitives.cc", primitives.str() + "}\n"}, {"composites.cc", composites.str() + "}\n"}};
}

const Emitter kEmitter("sim", Audience::kBuild, SimSymbols);

}  // namespace
}  // namespace tenon

#include "codegen/emit/variants.h"

#include "codegen/emit/c_header.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

// For the bitcode. The CUDA headers have the same text.
Files EmitVariants(const Catalog& catalog) {
  Files files;
  for (const Family& family : catalog.families) {
    files[family.name + ".h"] = Cat("// ", kGeneratedNote, "\n", CompositeVariants(family));
  }
  return files;
}

const Emitter kVariants("variants", Audience::kBuild, EmitVariants);

}  // namespace

std::string CompositeVariants(const Family& family) {
  std::string out = "namespace tenon::detail {}\n";
  for (const Function& function : family.functions) {
    if (function.body.empty()) continue;
    Append(out, "\nTENON_COMPOSITE ", CSignature(function),
           " {\n  using namespace tenon::detail;\n", Indent(function.body, "  "), "}\n");
  }
  return out;
}

}  // namespace tenon

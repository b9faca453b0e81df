#include "codegen/emit/expansion.h"

#include <llvm/ADT/StringRef.h>

#include "codegen/catalog/lowering.h"
#include "codegen/emit/c_header.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

// Nothing for an empty value. One of several lines goes below its key.
std::string Row(std::string_view key, llvm::StringRef value) {
  if (value.empty()) return "";
  return Cat("  ", key, value.contains('\n') ? ":\n" + Indent(value, "    ") : Indent(value, ": "));
}

std::string Instructions(const Function& function) {
  if (function.ptx.empty()) return "";
  return Join(LowerPtx(function, Build::kPlain).cases, "", [](const Case& each) {
    std::string key = "ptx";
    if (!each.tests.empty()) Append(key, " if ", Condition(each));
    if (each.ptx->least_sm != 0) Append(key, " from sm_", each.ptx->least_sm);
    return Row(key, each.ptx->text);
  });
}

std::string Matrices(const Function& function) {
  return Join(function.params, "", [](const Param& param) -> std::string {
    if (!param.matrix) return "";
    const Matrix& matrix = *param.matrix;
    return Row("matrix " + param.name,
               Cat(matrix.rows, " x ", matrix.columns, " of ", matrix.element,
                   matrix.row.empty() ? "" : Cat(", at (", matrix.row, ", ", matrix.column, ")")));
  });
}

}  // namespace

std::string Expansion(const Function& function) {
  const auto axis = [](const auto& pair) { return Cat(pair.first, " = '", pair.second, "'"); };
  const bool is_handwritten = function.kind == Kind::kComposite && function.body.empty();
  const char* fact = function.constant == TargetFact::kSm ? "sm" : "shared_bytes";
  return Cat(
      CSignature(function), "\n", Row("axes", Join(function.variant, ", ", axis)),
      Row("targets", TargetNames(function.targets)),
      Row("ptx_version", PtxVersionName(function.ptx_version)),
      Row("effects", Join(EffectNames(function), ", ")), Matrices(function), Instructions(function),
      Row("llvm", function.llvm), Row("cuda", function.cuda), Row("body", function.body),
      Row("constant", function.constant ? fact : ""),
      Row("composite", is_handwritten ? Cat("intrinsics/device/", function.family, ".h") : ""),
      Row("contract", function.contract));
}

}  // namespace tenon

#include "codegen/emit/manifest.h"

#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>

#include "codegen/support/text.h"

namespace tenon {
namespace {

using llvm::json::OStream;

// One compact object a line, so that the file stays small and grep finds a whole record.
template <typename Item, typename Write>
std::string Records(std::span<Item> items, const Write& write) {
  const std::string records = Join(items, ",\n", [&](const Item& item) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    OStream json(stream);
    json.object([&] { write(json, item); });
    return text;
  });
  return Cat("[\n", records, "\n]\n");
}

void WriteMatrix(OStream& json, const Matrix& matrix) {
  json.attribute("element", matrix.element);
  json.attribute("rows", matrix.rows);
  json.attribute("columns", matrix.columns);
  if (matrix.row.empty()) return;
  json.attribute("row", matrix.row);
  json.attribute("column", matrix.column);
}

void WriteParam(OStream& json, const Param& param) {
  json.attribute("name", param.name);
  json.attribute("type", param.type->name);
  json.attribute("passing", PassingName(param.passing));
  json.attribute("c", CType(param));
  json.attribute("llvm", LlvmType(param));
  if (param.length) json.attribute("length", param.length);
  if (!param.length_param.empty()) json.attribute("length_param", param.length_param);
  if (!param.immediates.empty()) json.attribute("immediates", llvm::json::Array(param.immediates));
  if (param.matrix) json.attributeObject("matrix", [&] { WriteMatrix(json, *param.matrix); });
}

void WriteFunction(OStream& json, const Function* function) {
  static constexpr const char* kKinds[] = {"primitive", "composite", "predicated"};
  json.attribute("name", function->name);
  json.attribute("family", function->family);
  json.attribute("library", function->library);
  json.attribute("entry", function->entry);
  json.attribute("kind", kKinds[static_cast<int>(function->kind)]);
  json.attribute("signature", CSignature(*function));
  if (const Type* result = function->result) {
    json.attributeObject("result", [&] {
      json.attribute("type", result->name);
      json.attribute("c", result->c);
      json.attribute("llvm", result->llvm);
    });
  } else {
    json.attribute("result", nullptr);
  }
  json.attributeArray("params", [&] {
    for (const Param& param : function->params) json.object([&] { WriteParam(json, param); });
  });
  json.attribute("effects", llvm::json::Array(EffectNames(*function)));
  json.attributeArray("targets", [&] {
    for (const Target* target : function->targets) json.value(target->name);
  });
  json.attribute("ptx_version", PtxVersionName(function->ptx_version));
  if (!function->ptx.empty()) json.attribute("ptx", function->ptx.front().text);
  json.attribute("contract", function->contract);
}

}  // namespace

std::string FunctionsJson(std::span<const Function* const> functions) {
  return Records(functions, WriteFunction);
}

std::string ConstantsJson(const Catalog& catalog) {
  std::vector<Constant> constants = {
      {"TENON_ABI_VERSION", catalog.abi_version, "The version of this ABI."}};
  for (const Family& family : catalog.families) {
    constants.insert(constants.end(), family.constants.begin(), family.constants.end());
  }
  return Records(std::span(constants), [](OStream& json, const Constant& constant) {
    json.attribute("name", constant.name);
    json.attribute("value", constant.value);
    json.attribute("meaning", constant.meaning);
  });
}

}  // namespace tenon

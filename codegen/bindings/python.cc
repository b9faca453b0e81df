#include "codegen/bindings/python.h"

#include "codegen/bindings/package.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

std::string Docstring(std::string_view text, std::string_view indent) {
  return Cat(indent, "r\"\"\"\n", Wrap(text, indent), indent, "\"\"\"\n");
}

// The arguments of tenon.declaration.Value.
std::string Value(const Type& type) {
  static constexpr const char* kMachine[] = {"i32", "u32", "i64", "u64", "f32", "f64", "ptr"};
  return Cat("\"", type.name, "\", \"", kMachine[static_cast<int>(type.machine)], "\"");
}

std::string Parameter(const Param& param) {
  std::string out = Cat("Value(", Value(*param.type));
  if (param.is_array()) Append(out, ", length=", param.length);
  if (!param.immediates.empty()) {
    Append(out, ", immediates=(", Join(param.immediates, ", "), ",)");
  }
  return out + (param.rounds_down ? ", rounds_down=True)" : ")");
}

std::string Definition(const Catalog& catalog, const Function& function) {
  const auto typed = [](const Param& param) { return param.name + ": Any"; };
  return Cat("\n\n@function(\n    \"", function.library, "\",\n    \"",
             TargetNames(function.targets), "\",\n    \"", Join(EffectNames(function), ", "),
             "\",\n    ", function.result ? Cat("Value(", Value(*function.result), ")") : "None",
             ",\n    [", Join(function.params, ", ", Parameter), "],\n)\ndef ", Stem(function.name),
             "(", Join(function.params, ", ", typed), ") -> Any:\n",
             Docstring(Documentation(catalog, function), "    "));
}

}  // namespace

Files PythonPackage(const Catalog& catalog, const std::string& language,
                    const std::function<bool(const Function&)>& can_express) {
  Files files = HandWritten(language);
  const std::string folder = Cat("tenon_", language, "/abi/");
  const std::string note = Cat("# ", kGeneratedNote, "\n");
  std::string index;
  std::string imports;
  for (const Family& family : catalog.families) {
    std::string body;
    for (const Constant& constant : family.constants) {
      Append(body, "\n", Stem(constant.name), " = ", constant.value, "\n",
             Docstring(constant.meaning, ""));
      Append(index, "    \"", Stem(constant.name), "\": \"", family.name, "\",\n");
    }
    for (const Function& function : family.functions) {
      const bool included = can_express(function);
      if (included) body += Definition(catalog, function);
      Append(index, "    \"", Stem(function.name), "\": \"", included ? family.name : "", "\",\n");
    }
    if (body.empty()) continue;
    files[folder + family.name + ".py"] =
        Cat(note, Docstring(Cat(family.title, ". ", family.summary), ""),
            "\nfrom typing import Any\n\nfrom tenon.declaration import Value\n\n"
            "from ..calls import function\n",
            body);
    Append(imports, "    from .", family.name, " import *\n");
  }
  files[folder + "__init__.py"] =
      Cat(note,
          "\"\"\"The module of each name, or \"\" for a function that cannot be expressed.\"\"\"\n"
          "\nfrom typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n",
          imports, "\nMODULES = {\n", index, "}\n");
  return files;
}

}  // namespace tenon

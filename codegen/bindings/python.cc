// The declarations that ship as tenon.abi, and the Python frontends that read them.

#include "codegen/bindings/package.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

std::string Docstring(std::string_view text, std::string_view indent) {
  return Cat(indent, "r\"\"\"\n", Wrap(text, indent), indent, "\"\"\"\n");
}

// The first arguments of tenon.declaration.Value.
std::string Value(const Type& type, std::string_view c) {
  static constexpr const char* kMachine[] = {"i32", "u32", "i64", "u64", "f32", "f64", "ptr"};
  return Cat("Value(\"", type.name, "\", \"", kMachine[static_cast<int>(type.machine)], "\", \"", c,
             "\"");
}

std::string Parameter(const Param& param) {
  std::string out = Value(*param.type, CType(param));
  if (param.is_array()) Append(out, ", length=", param.length);
  if (!param.length_param.empty()) Append(out, ", counted_by=\"", param.length_param, "\"");
  if (!param.immediates.empty()) {
    Append(out, ", immediates=(", Join(param.immediates, ", "), ",)");
  }
  return out + (param.rounds_down ? ", rounds_down=True)" : ")");
}

std::string Definition(const Catalog& catalog, const Function& function) {
  const auto typed = [](const Param& param) { return param.name + ": Any"; };
  return Cat("\n\n@declare(\n    \"", function.library, "\",\n    \"",
             TargetNames(function.targets), "\",\n    \"", Join(EffectNames(function), ", "),
             "\",\n    ",
             function.result ? Value(*function.result, function.result->c) + ")" : "None",
             ",\n    [", Join(function.params, ", ", Parameter), "],\n)\ndef ", Stem(function.name),
             "(", Join(function.params, ", ", typed), ") -> Any:\n",
             Docstring(Documentation(catalog, function), "    "));
}

// A module for each family, so that a kernel imports few of the thousands of functions.
Files EmitDeclarations(const Catalog& catalog) {
  const std::string note = Cat("# ", kGeneratedNote, "\n");
  Files files;
  std::string index;
  std::string imports;
  for (const Family& family : catalog.families) {
    std::string body;
    std::string names;
    for (const Constant& constant : family.constants) {
      Append(body, "\n", Stem(constant.name), " = ", constant.value, "\n",
             Docstring(constant.meaning, ""));
      Append(names, " ", Stem(constant.name));
    }
    for (const Function& function : family.functions) {
      body += Definition(catalog, function);
      Append(names, " ", Stem(function.name));
    }
    files[Cat("tenon_abi/", family.name, ".py")] =
        Cat(note, Docstring(Cat(family.title, ". ", family.summary), ""),
            "\nfrom typing import Any\n\nfrom tenon.declaration import Value, declare\n", body);
    Append(index, "    \"", family.name, "\": \"", names, " \",\n");
    Append(imports, "    from .", family.name, " import *\n");
  }
  files["tenon_abi/__init__.py"] =
      Cat(note,
          "\"\"\"The names in each family's module, with a space on either side of each.\"\"\"\n"
          "\nfrom typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n",
          imports, "\nFAMILIES = {\n", index, "}\n");
  return files;
}

const Emitter kEmitters[] = {
    {"python", Audience::kUser, EmitDeclarations},
    {"triton", Audience::kUser, [](const Catalog&) { return HandWritten("triton"); }},
    {"numba", Audience::kUser, [](const Catalog&) { return HandWritten("numba"); }},
    {"cute", Audience::kUser, [](const Catalog&) { return HandWritten("cute"); }},
    {"tilelang", Audience::kUser, [](const Catalog&) { return HandWritten("tilelang"); }},
    {"warp", Audience::kUser, [](const Catalog&) { return HandWritten("warp"); }},
};

}  // namespace
}  // namespace tenon

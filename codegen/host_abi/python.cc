// The module tenon.raw, and the C++ behind it, which rests on bindings/python/raw.h.

#include <algorithm>

#include "codegen/host_abi/emit.h"
#include "codegen/support/text.h"

namespace tenon::host_abi {
namespace {

using Kind = Type::Kind;

constexpr std::string_view kPrelude = R"("""The host API as C declares it, without its `tenon_`.

A status is raised, and what C gives through a pointer is returned. A struct is a dictionary, whose
absent fields are zero. A handle is a number, and a `void*` is an address or a bytes-like object.
"""

import enum
import importlib

TYPE_CHECKING = False
)";

constexpr std::string_view kLoader = R"(else:

    def __getattr__(name):
        if name.startswith("_"):
            raise AttributeError(name)
        globals()[name] = getattr(importlib.import_module("tenon._native").raw, name)
        return globals()[name]
)";

std::string Stem(const std::string& name) { return name.substr(sizeof("tenon_") - 1); }

// With the context that follows it, a callback that gets names becomes a list of them.
bool IsVisitor(const Type& type) {
  return type.kind == Kind::kCallback && type.parts.size() == 3 &&
         type.parts[0].kind == Kind::kVoid && type.parts[1].PointsTo(Kind::kChar);
}

// With the count that follows it, a pointer to structs becomes a tuple of them.
bool GivesList(const Type& type) {
  return type.is_output() && type.element().PointsTo(Kind::kStruct);
}

// The rest need Python code around the call, and are bound by hand.
bool IsBound(const Function& function) {
  return !function.name.starts_with("tenon_link") &&
         std::ranges::none_of(function.params, [](const Variable& param) {
           return param.type.kind == Kind::kCallback && !IsVisitor(param.type);
         });
}

std::string Annotation(const Type& type, bool is_given) {
  if (type.kind == Kind::kFloat) return "float";
  if (type.kind == Kind::kStruct) return "dict[str, Any]";
  if (type.PointsTo(Kind::kChar)) return is_given ? "str | bytes" : "str";
  return is_given && type.kind == Kind::kPointer ? "object" : "int";
}

// One function, as Python calls it.
struct Binding {
  explicit Binding(const Function& function) {
    for (size_t i = 0; i < function.params.size(); ++i) {
      const auto& [name, type, offset] = function.params[i];
      const std::string local = "c_" + name;
      if (IsVisitor(type)) {
        Append(locals, "    Names ", local, ";\n");
        arguments.push_back("Names::Add, &" + local);
        results.push_back({local, "list[str]"});
        ++i;
        continue;
      }
      const Type& held = type.is_output() ? type.element() : type;
      Append(locals, "    ", held.name, " ", local, " = {};\n");
      arguments.push_back(type.is_output() ? "&" + local : local);
      if (type.is_output()) results.push_back({local, Annotation(held, false)});
      if (type.is_output() && name == "count" && i != 0 && GivesList(function.params[i - 1].type)) {
        results.pop_back();
        results.back() = {Cat("std::span(", results.back().name, ", ", local, ")"),
                          "tuple[dict[str, Any], ...]"};
      }
      // A function may change a struct, not only fill it.
      if (type.is_output() && held.kind != Kind::kStruct) continue;
      Append(locals, "    reader.Read(", name, ", \"", name, "\", ", local, ");\n");
      Append(names, ", nb::arg(\"", name, "\")", type.is_output() ? " = nb::none()" : ".none()");
      params.push_back({name, type.is_output() ? "object = None" : Annotation(type, true)});
    }
    call = Cat("Unlocked([&] { return ", function.name, "(", Join(arguments, ", "), "); })");
    if (function.result.name == "tenon_status") {
      call = Cat("Check(", call, ")");
    } else if (function.result.kind != Kind::kVoid) {
      call = "const auto result = " + call;
      results.insert(results.begin(), {"result", Annotation(function.result, false)});
    }
  }

  struct Value {
    std::string name, annotation;
  };
  std::vector<Value> params, results;
  std::vector<std::string> arguments;
  std::string names, locals, call;
};

std::string Declaration(const Function& function) {
  const Binding binding(function);
  std::string result = Join(binding.results, ", ", &Binding::Value::annotation);
  if (binding.results.size() != 1) result = result.empty() ? "None" : Cat("tuple[", result, "]");
  const auto declare = [](const auto& param) { return Cat(param.name, ": ", param.annotation); };
  return Cat("    def ", Stem(function.name), "(", Join(binding.params, ", ", declare), ") -> ",
             result, ": ...\n");
}

std::string Definition(const Function& function) {
  const Binding binding(function);
  const auto declare = [](const auto& param) { return "nb::handle " + param.name; };
  return Cat("  raw.def(\"", Stem(function.name), "\", [](", Join(binding.params, ", ", declare),
             ") {\n    Reader reader;\n", binding.locals, "    ", binding.call,
             ";\n    return Results(", Join(binding.results, ", ", &Binding::Value::name),
             ");\n  }", binding.names, ");\n");
}

// Defines the C function itself, to load its library at the first call.
std::string Stub(const Function& function) {
  const auto declare = [](const Variable& param) {
    return Cat("std::type_identity_t<", param.type.name, "> ", param.name);
  };
  return Cat(function.result.name, " ", function.name, "(", Join(function.params, ", ", declare),
             ") {\n  static void* const symbol = tenon::python::Symbol(__func__);\n",
             "  return reinterpret_cast<decltype(&", function.name, ")>(symbol)(",
             Join(function.params, ", ", &Variable::name), ");\n}\n");
}

// A pointer to structs takes the count that follows it along.
std::string Fields(const Struct& record) {
  std::string out = Cat("void Fields(", record.type.name, "& value, auto&& visit) {\n");
  for (auto field = record.fields.begin(); field != record.fields.end(); ++field) {
    Append(out, "  visit(\"", field->name, "\", value.", field->name);
    if (field->type.PointsTo(Kind::kStruct) && field + 1 != record.fields.end() &&
        field[1].name.ends_with("_count")) {
      Append(out, ", value.", (++field)->name);
    }
    out += ");\n";
  }
  return out + "}\n";
}

}  // namespace

std::string Python(const Abi& abi) {
  std::string out = Cat("# ", kGeneratedNote, "\n", kPrelude);
  for (const Enum& enumeration : abi.enums) {
    const bool has_name = !enumeration.name.empty();
    out += has_name ? Cat("\n\nclass ", CamelCase(enumeration.name), "(enum.IntEnum):\n") : "\n";
    for (const Constant& constant : enumeration.constants) {
      Append(out, has_name ? "    " + ShortName(enumeration, constant) : Stem(constant.name), " = ",
             constant.value, "\n");
    }
  }
  out += "\nif TYPE_CHECKING:\n    from typing import Any\n\n";
  for (const Function& function : abi.functions) {
    if (IsBound(function)) out += Declaration(function);
  }
  return Cat(out, kLoader);
}

std::string PythonFields(const Abi& abi) {
  return Cat("// ", kGeneratedNote, "\n", Join(abi.structs, "", Fields));
}

std::string PythonFunctions(const Abi& abi) {
  std::string out = Cat("// ", kGeneratedNote, "\n", Join(abi.functions, "", Stub),
                        "\nvoid tenon::python::BindFunctions(nb::module_& raw) {\n");
  for (const Function& function : abi.functions) {
    if (IsBound(function)) out += Definition(function);
  }
  return out + "}\n";
}

}  // namespace tenon::host_abi

#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <map>

#include "codegen/host_abi/model.h"
#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon::host_abi {
namespace {

using Kind = Type::Kind;
using Node = llvm::json::Object;

constexpr uint32_t kPointerBytes = 8;

std::string Text(const Node& node, llvm::StringRef key) {
  return node.getString(key).value_or("").str();
}

std::string TypeText(const Node& node) { return Text(*node.getObject("type"), "qualType"); }

// Without documentation comments.
std::vector<const Node*> Children(const Node& node) {
  std::vector<const Node*> children;
  if (const llvm::json::Array* inner = node.getArray("inner")) {
    for (const llvm::json::Value& child : *inner) children.push_back(child.getAsObject());
  }
  std::erase_if(children, [](const Node* child) { return Text(*child, "kind") == "FullComment"; });
  return children;
}

class Reader {
 public:
  Reader() {
    Define({Kind::kVoid, "void"});
    Define({Kind::kChar, "char", 1});
    Define({Kind::kSize, "size_t", kPointerBytes, kPointerBytes});
    Define({Kind::kFloat, "float", 4, 4});
    Define({Kind::kFloat, "double", 8, 8});
    for (const uint32_t size : {1, 2, 4, 8}) {
      Define({Kind::kSigned, Cat("int", 8 * size, "_t"), size, size});
      Define({Kind::kUnsigned, Cat("uint", 8 * size, "_t"), size, size});
    }
  }

  void Add(const Node& node) {
    const std::string kind = Text(node, "kind");
    name_ = Text(node, "name");
    if (kind == "EnumDecl") AddEnum(node);
    if (kind == "RecordDecl") AddStruct(node);
    if (kind == "FunctionDecl") AddFunction(node);
    if (kind == "TypedefDecl" && TypeText(node) == "void *") DefineHandle(name_);
  }

  Abi abi;

 private:
  void Define(const Type& type) { types_[type.name] = type; }
  void DefineHandle(const std::string& name) {
    Define({Kind::kHandle, name, kPointerBytes, kPointerBytes});
  }

  Type Parse(llvm::StringRef text) const {
    text = text.trim();
    const std::string name = text.str();
    if (const auto known = types_.find(name); known != types_.end()) return known->second;
    if (auto [result, params] = text.split("(*)("); params.consume_back(")")) {
      Type callback = {Kind::kCallback, name, kPointerBytes, kPointerBytes, false, {Parse(result)}};
      llvm::SmallVector<llvm::StringRef> list;
      if (params != "void") params.split(list, ',');
      for (const llvm::StringRef param : list) callback.parts.push_back(Parse(param));
      return callback;
    }
    if (text.consume_back("]")) {
      const auto [element_text, length] = text.split('[');
      const Type element = Parse(element_text);
      if (uint32_t count = 0; !length.getAsInteger(10, count)) {
        return {Kind::kArray, name, count * element.size, element.alignment, false, {element}};
      }
    } else if (text.consume_back("*")) {
      const std::string handle = text.starts_with("const ") ? name.substr(sizeof("const")) : name;
      if (types_.contains(handle)) return {Kind::kHandle, name, kPointerBytes, kPointerBytes};
      return {Kind::kPointer, name, kPointerBytes, kPointerBytes, false, {Parse(text)}};
    } else if (text.consume_back("const") || text.consume_front("const ")) {
      Type type = Parse(text);
      type.is_const = true;
      return type;
    }
    Fail(name_, " uses '", name, "', which is not a type of the host ABI");
  }

  void AddEnum(const Node& node) {
    Enum& added = abi.enums.emplace_back(Enum{name_});
    int64_t value = 0;
    for (const Node* constant : Children(node)) {
      for (const Node* given : Children(*constant)) value = std::stoll(Text(*given, "value"));
      const std::string name = Text(*constant, "name");
      added.constants.push_back({name.substr(name.find("TENON_")), value++});
    }
    if (!name_.empty()) Define({Kind::kEnum, name_, 4, 4});
  }

  void AddStruct(const Node& node) {
    if (!node.get("completeDefinition")) return DefineHandle(name_ + " *");
    Struct added = {{Kind::kStruct, name_}};
    Type& whole = added.type;
    for (const Node* field : Children(node)) {
      if (name_.empty() || Text(node, "tagUsed") != "struct" ||
          Text(*field, "kind") != "FieldDecl" || !Children(*field).empty()) {
        Fail("'", name_, "' is not a named struct of plain fields, with no width or attribute");
      }
      const Type type = Parse(TypeText(*field));
      const auto offset = static_cast<uint32_t>(llvm::alignTo(whole.size, type.alignment));
      added.fields.push_back({Text(*field, "name"), type, offset});
      whole.size = offset + type.size;
      whole.alignment = std::max(whole.alignment, type.alignment);
    }
    whole.size = llvm::alignTo(whole.size, whole.alignment);
    Type as_used = name_ == "tenon_dim3" ? Parse("uint32_t[3]") : whole;
    as_used.name = name_;
    Define(as_used);
    abi.structs.push_back(added);
  }

  Type Passed(llvm::StringRef text) const {
    Type type = Parse(text);
    if (type.kind == Kind::kStruct || type.kind == Kind::kArray) {
      Fail(name_, " passes a ", type.name, " by value; use a pointer");
    }
    return type;
  }

  void AddFunction(const Node& node) {
    Function added = {name_, Passed(llvm::StringRef(TypeText(node)).split('(').first)};
    for (const Node* param : Children(node)) {
      if (Text(*param, "kind") != "ParmVarDecl") continue;
      added.params.push_back({Text(*param, "name"), Passed(TypeText(*param))});
    }
    abi.functions.push_back(added);
  }

  std::map<std::string, Type> types_;
  std::string name_;  // of the declaration being read
};

}  // namespace

Abi Abi::Read(std::string_view syntax_tree) {
  llvm::Expected<llvm::json::Value> unit = llvm::json::parse(syntax_tree);
  if (!unit) Fail("Clang's syntax tree is not JSON: ", llvm::toString(unit.takeError()));
  Reader reader;
  bool has_started = false;
  for (const Node* node : Children(*unit->getAsObject())) {
    if (has_started) reader.Add(*node);
    has_started |= Text(*node, "name") == "host_abi_starts_here";
  }
  return reader.abi;
}

}  // namespace tenon::host_abi

#include "codegen/emit/snapshot.h"

#include <llvm/ADT/StringExtras.h>

#include <map>
#include <set>

#include "codegen/catalog/expression.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

// Parameter names are not part of the ABI.
std::string Shape(const Param& param) {
  if (!param.immediates.empty()) return Cat("imm(", ImmediateNames(param), ")");
  if (!param.is_array()) return param.type->name;
  return Cat(PassingName(param.passing), " ", param.type->name, "[",
             param.length ? Cat(param.length) : "", "]");
}

struct Symbol {
  std::string shape;
  std::set<std::string> targets;
};

struct Parsed {
  int64_t version = 0;
  std::map<std::string, Symbol> symbols;
};

Parsed Parse(std::string_view text) {
  Parsed parsed;
  std::set<std::string> targets;
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    line = line.trim();
    if (line.consume_front("abi_version ")) {
      parsed.version = ParseInteger(line);
    } else if (line.consume_front("[")) {
      targets.clear();
      for (const llvm::StringRef name : llvm::split(line.drop_back(), ", "))
        targets.insert(name.str());
    } else if (!line.empty() && !line.starts_with("#")) {
      const auto [name, shape] = line.split(' ');
      parsed.symbols[name.str()] = {shape.str(), targets};
    }
  }
  return parsed;
}

const Emitter kSnapshot("snapshot", Audience::kBuild, [](const Catalog& catalog) {
  return Files{{"abi/snapshot.txt", Snapshot(catalog)}};
});

}  // namespace

std::string Snapshot(const Catalog& catalog) {
  std::string out = Cat("# ", kGeneratedNote, "\nabi_version ", catalog.abi_version, "\n\n");
  for (const Family& family : catalog.families) {
    for (const Constant& constant : family.constants)
      Append(out, constant.name, " ", constant.value, "\n");
  }
  std::map<std::string, std::string> by_targets;
  for (const Function* function : catalog.Functions()) {
    Append(by_targets[TargetNames(function->targets)], function->name, " (",
           Join(function->params, ", ", Shape), ")",
           function->result ? " " + function->result->name : "", "\n");
  }
  for (const auto& [targets, lines] : by_targets) Append(out, "\n[", targets, "]\n", lines);
  return out;
}

std::vector<std::string> Breaks(std::string_view published, const Catalog& catalog) {
  const Parsed before = Parse(published);
  const Parsed now = Parse(Snapshot(catalog));
  std::vector<std::string> breaks;
  if (now.version > before.version) return breaks;
  for (const auto& [name, old] : before.symbols) {
    const auto found = now.symbols.find(name);
    if (found == now.symbols.end()) {
      breaks.push_back(name + " is gone");
      continue;
    }
    const Symbol& current = found->second;
    if (current.shape != old.shape)
      breaks.push_back(Cat(name, " was ", old.shape, " and is ", current.shape));
    for (const std::string& target : old.targets) {
      if (!current.targets.contains(target)) breaks.push_back(Cat(name, " is gone from ", target));
    }
  }
  return breaks;
}

}  // namespace tenon

// A numbered call of each function, with arguments from a frame, so that one conformance kernel
// runs a whole family. tests/conformance/sweep/ has the frame and the oracles.

#include <algorithm>
#include <map>

#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

bool IsTensor(const Function& function) { return function.family.starts_with("tcgen05"); }

bool IsTensorMove(const Function& function) {
  return function.name.starts_with("tenon_tcgen05_ld_") ||
         function.name.starts_with("tenon_tcgen05_st_");
}

// The tensor-memory kernels allocate, fence and wait for themselves.
bool IsHarness(const Catalog& catalog, const Function& function) {
  return IsTensor(function) && !IsTensorMove(function) && !catalog.Find(function.name + "_if");
}

// A switch over each of these would make tcgen05's kernels ten times as long.
bool IsFixed(const Function& function, const Param& param) {
  return IsTensor(function) && !param.immediates.empty() && param.name != "collector";
}

int64_t FixedImmediate(const Function& function, size_t id) {
  const auto param =
      std::ranges::find_if(function.params, [&](const Param& p) { return IsFixed(function, p); });
  if (param == function.params.end()) return 0;
  if (!IsTensorMove(function)) return param->immediates[id % 3 + 1];
  // The two halves of a warp must not meet, even with packing.
  return 2 * std::ranges::find_if(function.params, &Param::is_array)->length;
}

std::string Statement(const Catalog& catalog, const Function& function, int64_t fixed) {
  if (IsTensorMove(function)) {
    const bool loads = function.params[0].is_array();
    return Cat("frame.", loads ? "Load<" : "Store<", function.name, ", ",
               function.params[loads ? 0 : 1].length, fixed != 0 ? Cat(", ", fixed) : "", ">()");
  }
  std::vector<std::string> arguments;
  for (const Param& param : function.params) {
    if (IsFixed(function, param)) {
      arguments.push_back(Cat(fixed));
      continue;
    }
    const Role role = param.type->role;
    const char* reader = role == Role::kShared ? "Shared" : role == Role::kPeer ? "Peer" : "Value";
    arguments.push_back(Cat("frame.", reader, "(", arguments.size(), ")"));
  }
  if (catalog.Find(function.name + "_if")) {
    arguments.insert(arguments.begin(), "frame.chosen");
    return Cat(function.name, "_if(", Join(arguments, ", "), ")");
  }
  const std::string call = Cat(function.name, "(", Join(arguments, ", "), ")");
  return Cat(function.convergent ? "" : "if (frame.chosen) ",
             function.result ? Cat("frame.Return(", call, ")") : call);
}

// The calls that one kernel may make together. A kernel's tcgen05 calls have one block group.
std::string Group(const Function& function) {
  if (!IsTensor(function)) return function.family;
  if (IsTensorMove(function)) return "tensor_moves";
  return function.name.find("cta_group_2") == std::string::npos ? "tensor_1" : "tensor_2";
}

// One line of the header and one of the table.
void Add(const Catalog& catalog, const Function& function, const Target& home, size_t id,
         std::string& calls, std::string& table) {
  const int64_t fixed = FixedImmediate(function, id);
  Append(calls, " \\\n  case ", id, ": if constexpr (HAS_TARGET(", catalog.Mask(function.targets),
         ")) { ", Statement(catalog, function, fixed), "; } break;");
  Append(table, "{", id, ", \"", function.family, "\", \"", function.name.substr(sizeof("tenon")),
         "\", \"", Join(function.params, " ", &Param::name), "\", \"", home.name, "\", \"",
         TargetNames(function.targets), "\", ", fixed);
  for (const Param& param : function.params) {
    if (!IsTensorMove(function) || !param.is_array()) continue;
    Append(table, ", ", param.length);
    if (!param.matrix) continue;
    Append(table, ", SWEEP_FORMULA(", param.matrix->row, "), SWEEP_FORMULA(", param.matrix->column,
           ")");
  }
  table += "},\n";
}

// A function goes under the first of these targets that has it, and is called on any that does.
Files EmitCallSweep(const Catalog& catalog) {
  const Target& hopper = catalog.FindTarget("sm_90a");
  const Target& blackwell = catalog.FindTarget("sm_100a");
  std::string calls = Cat("// ", kGeneratedNote, "\n");
  std::string table = calls;
  for (size_t i = 0; i < catalog.targets.size(); ++i) {
    Append(calls, "#define TARGET_INDEX_", catalog.targets[i].name, " ", i, "\n");
  }
  std::map<std::string, std::string> groups;
  size_t id = 0;
  for (const Family& family : catalog.families) {
    // The matrix sweep has these.
    if (family.name.starts_with("wgmma") || family.name.starts_with("mma")) continue;
    for (const Target* home : {&hopper, &blackwell}) {
      groups.try_emplace(Cat(home->name, "_", family.name));
      for (const Function& function : family.functions) {
        if (function.kind != Kind::kPrimitive || !function.Supports(*home) ||
            (home == &blackwell && function.Supports(hopper)) || IsHarness(catalog, function)) {
          continue;
        }
        Add(catalog, function, *home, id++, groups[Cat(home->name, "_", Group(function))], table);
      }
    }
  }
  for (const auto& [name, cases] : groups) Append(calls, "#define CALLS_", name, cases, "\n");
  return {{"sweep_calls.h", calls}, {"sweep_table.inc", table}};
}

const Emitter kCallSweep("call_sweep", Audience::kBuild, EmitCallSweep);

}  // namespace
}  // namespace tenon

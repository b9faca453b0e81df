// A numbered call of each function, with arguments from a frame, so that one conformance kernel
// runs a whole family. tests/conformance/sweep/ has the frame and the oracles.

#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

std::string Statement(const Catalog& catalog, const Function& function) {
  std::vector<std::string> arguments;
  for (const Param& param : function.params) {
    const std::string& type = param.type->name;
    const char* reader = type == "shared" ? "Shared" : type == "peer" ? "Peer" : "Value";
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

// A function goes under the first of these targets that has it.
Files EmitCallSweep(const Catalog& catalog) {
  const Target& hopper = catalog.FindTarget("sm_90a");
  const Target& blackwell = catalog.FindTarget("sm_100a");
  std::string calls = Cat("// ", kGeneratedNote, "\n");
  std::string table = calls;
  size_t id = 0;
  for (const Family& family : catalog.families) {
    for (const Target* target : {&hopper, &blackwell}) {
      Append(calls, "#define CALLS_", target->name, "_", family.name);
      for (const Function& function : family.functions) {
        if (function.kind != Kind::kPrimitive || !function.Supports(*target) ||
            (target == &blackwell && function.Supports(hopper))) {
          continue;
        }
        Append(calls, " \\\n  case ", id, ": ", Statement(catalog, function), "; break;");
        Append(table, "{", id++, ", \"", family.name, "\", \"",
               function.name.substr(sizeof("tenon")), "\", \"",
               Join(function.params, " ", &Param::name), "\", \"", target->name, "\"},\n");
      }
      calls += "\n";
    }
  }
  return {{"sweep_calls.h", calls}, {"sweep_table.inc", table}};
}

const Emitter kCallSweep("call_sweep", Audience::kBuild, EmitCallSweep);

}  // namespace
}  // namespace tenon

#include "codegen/catalog/checks.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "codegen/catalog/params.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

// The opcode and qualifiers of the statement that has the parameter as an address, or nothing.
llvm::StringRef InstructionUsing(llvm::StringRef text, const Param& param) {
  const size_t use = text.find("[$" + param.name + "]");
  if (use == llvm::StringRef::npos) return "";
  const llvm::StringRef statement = text.take_front(use).substr(text.find_last_of(";\n", use) + 1);
  return statement.ltrim().split(' ').first;
}

// Of `ld.shared.v4.f32` and its kin.
int AccessBytes(llvm::StringRef instruction) {
  int count = 1;
  int bits = 8;
  for (llvm::StringRef word : llvm::split(instruction, '.')) {
    const int lanes = word.consume_back("x2") ? 2 : 1;
    int number = 0;
    if (word.ltrim("bfsuv").getAsInteger(10, number)) continue;
    (word.starts_with("v") ? count : bits) = number * lanes;
  }
  return count * bits / 8;
}

struct Extent {
  int alignment;
  std::string bytes;  // a parameter or a number; empty if the address need not be valid
};

Extent ExtentOf(const Function& function, const Param& param, llvm::StringRef instruction) {
  const auto natural = [](int bytes) { return Extent{bytes, Cat(bytes)}; };
  const auto is_any = [&](std::initializer_list<llvm::StringRef> opcodes) {
    return llvm::any_of(opcodes, [&](auto opcode) { return instruction.starts_with(opcode); });
  };
  if (param.name == "mbarrier") return natural(8);
  if (instruction.contains(".bulk.tensor")) return {128, "1"};
  if (instruction.contains("async.bulk")) return {16, "bytes"};
  if (is_any({"cp.async.ca", "cp.async.cg"})) {
    const llvm::StringRef text = function.ptx.front().text;
    // A source of which no byte is read may be anywhere.
    if (param.name == "source" && FindParam(function.params, "source_bytes")) return {1, ""};
    int bytes = 0;
    return text.split("[$source], ").second.consumeInteger(10, bytes) ? Extent{1, "1"}
                                                                      : natural(bytes);
  }
  // With fewer matrices, some lanes' addresses are ignored.
  if (is_any({"ldmatrix.", "stmatrix."})) {
    return instruction.contains(".x4") ? natural(16) : Extent{1, ""};
  }
  if (is_any({"ld.", "st.", "atom.", "red."}) && !instruction.contains(".bulk")) {
    return natural(AccessBytes(instruction));
  }
  return {1, "1"};
}

void CheckAddress(const Function& function, const Param& param, std::vector<Check>& checks) {
  const llvm::StringRef instruction = InstructionUsing(function.ptx.front().text, param);
  if (instruction.empty()) return;
  const auto [alignment, bytes] = ExtentOf(function, param, instruction);
  if (bytes.empty()) return;
  const Role role = param.type->role;
  if (role == Role::kShared || role == Role::kPeer) {
    checks.push_back(
        {role == Role::kPeer ? "Peer" : "Shared", param.name, {param.name, Cat(alignment), bytes}});
  } else if (role == Role::kGlobal && alignment > 1) {
    checks.push_back({"Multiple", param.name, {param.name, Cat(alignment), "0"}});
  }
}

// A box's innermost coordinate follows its map.
void CheckBox(const Function& function, llvm::StringRef text, std::vector<Check>& checks) {
  const auto map = llvm::find_if(function.params, [](auto& p) { return p.name == "map"; });
  if (map == function.params.end() || !text.contains(".bulk.tensor")) return;
  const std::string& start = std::next(map)->name;
  checks.push_back({"BoxStart", start, {"map", start, "0"}});
}

// A lane that waits in the instruction itself has no limit, and even a trap may not end it.
void CheckLanes(const Function& function, llvm::StringRef text, std::vector<Check>& checks) {
  if (!function.convergent) return;
  // Lanes meet only at instructions of one kind. tenon_check_lanes has room for these and two more.
  constexpr std::array kKinds = {"bar.warp.", "elect.", "shfl.", "vote."};
  if (text.contains(".sync") && text.contains("$mask;")) {
    const auto kind = llvm::find_if(kKinds, [&](auto opcode) { return text.starts_with(opcode); });
    const bool is_exchange = !text.starts_with("bar.warp.") && !text.starts_with("elect.");
    checks.push_back({"Lanes", "", {"mask", Cat(kind - kKinds.begin()), is_exchange ? "1" : "0"}});
  } else if (text.starts_with("bar.") ||
             (text.starts_with("barrier.") && text.contains(".aligned"))) {
    checks.push_back({"Lanes", "", {Cat(UINT32_MAX), Cat(kKinds.size() + 1), "0"}});
  }
}

}  // namespace

std::vector<Check> ChecksBefore(const Function& function) {
  // A call with no effect may be made for nothing, on any arguments.
  if (function.ptx.empty() || !function.llvm.empty() || function.is_pure()) return {};
  const llvm::StringRef text = function.ptx.front().text;
  if (text == "trap;") return {{.routine = "Trap", .replaces = true}};

  std::vector<Check> checks;
  const bool has_peer =
      llvm::any_of(function.params, [](const Param& p) { return p.type->role == Role::kPeer; });
  if (has_peer && text.contains(".async.") && !text.contains(".global")) {
    checks.push_back({.routine = "Cluster"});
  }
  if (text.contains("async.bulk") && FindParam(function.params, "bytes")) {
    checks.push_back({"Multiple", "bytes", {"bytes", "16", "0"}});
  }
  for (const Param& param : function.params) CheckAddress(function, param, checks);
  CheckBox(function, text, checks);
  CheckLanes(function, text, checks);
  if (text.contains(".multicast::cluster") && FindParam(function.params, "mask")) {
    checks.push_back({"Ranks", "mask", {"mask", "0", "0"}});
  }
  if (text.starts_with("mbarrier.init")) {
    checks.push_back({"Range", "arrivals", {"arrivals", "1", Cat((1 << 20) - 1)}});
  }
  if (text.contains("_wait.parity") && text.contains(" bra ")) {
    const int form = (text.contains("try_wait") ? 1 : 0) | (text.contains(".cluster") ? 2 : 0);
    checks.push_back({"Wait", "", {"mbarrier", "parity", Cat(form)}, true});
  }
  return checks;
}

std::vector<IllegalImmediate> IllegalImmediates(const Function& function) {
  std::vector<IllegalImmediate> found;
  for (const Param& param : function.params) {
    if (param.immediates.empty() || param.rounds_down) continue;
    found.push_back({&param, {"Illegal", param.name, {param.name, "0", "0"}}});
  }
  return found;
}

}  // namespace tenon

#include "codegen/catalog/model.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <limits>

#include "codegen/support/error.h"
#include "codegen/support/text.h"
#include "intrinsics/host/target_name.h"

namespace tenon {

std::span<const Type> AllTypes() {
  using enum Role;
  using M = Machine;
  static const Type kTypes[] = {
      {kNumber, M::kI32, false, "i32", "int32_t", "i32", "r"},
      {kNumber, M::kU32, false, "u32", "uint32_t", "i32", "r"},
      {kNumber, M::kI64, false, "i64", "int64_t", "i64", "l"},
      {kNumber, M::kU64, false, "u64", "uint64_t", "i64", "l"},
      {kNumber, M::kF32, false, "f32", "float", "float", "f"},
      {kNumber, M::kF64, false, "f64", "double", "double", "d"},
      {kB16, M::kU32, false, "b16", "uint32_t", "i32", "h"},
      {kBool, M::kI32, false, "bool", "int32_t", "i32", "r"},
      {kShared, M::kU32, false, "shared", "tenon_shared_t", "i32", "r"},
      {kPeer, M::kU32, false, "peer", "tenon_peer_t", "i32", "r"},
      {kPointer, M::kPointer, false, "ptr", "void*", "ptr", "l"},
      {kPointer, M::kPointer, true, "const_ptr", "const void*", "ptr", "l"},
      {kGlobal, M::kPointer, false, "global", "void*", "ptr", "l"},
      {kGlobal, M::kPointer, true, "const_global", "const void*", "ptr", "l"},
      {kTensorMap, M::kPointer, true, "tensor_map", "const tenon_tensor_map*", "ptr", "l"},
  };
  return kTypes;
}

bool Function::Supports(const Target& target) const {
  return std::ranges::any_of(targets, [&](const Target* t) { return t->name == target.name; });
}

const Target& Catalog::FindTarget(std::string_view spelling) const {
  const std::string name = CanonicalTargetName(spelling);
  for (const Target& target : targets) {
    if (target.name == name) return target;
  }
  Fail("unknown target '", spelling, "'; the targets are ", Join(targets, ", ", &Target::name));
}

const Function* Catalog::Find(std::string_view name) const {
  for (const Family& family : families) {
    for (const Function& function : family.functions) {
      if (function.name == name) return &function;
    }
  }
  return nullptr;
}

const Function& Catalog::Require(std::string_view name, const Target& target) const {
  if (const Function* function = Find(name)) {
    if (function->Supports(target)) return *function;
    Fail(name, " is not available on ", target.name, "; it needs one of ",
         TargetNames(function->targets));
  }
  std::string nearest;
  unsigned least = std::numeric_limits<unsigned>::max();
  for (const Function* candidate : Functions()) {
    const unsigned distance = llvm::StringRef(candidate->name).edit_distance(name, true, least);
    if (distance < least) {
      least = distance;
      nearest = candidate->name;
    }
  }
  Fail("unknown function ", name, nearest.empty() ? "" : "; the nearest name is ", nearest);
}

std::vector<const Function*> Catalog::Functions(const Target* target) const {
  std::vector<const Function*> result;
  for (const Family& family : families) {
    for (const Function& function : family.functions) {
      if (!target || function.Supports(*target)) result.push_back(&function);
    }
  }
  std::ranges::sort(result, {}, &Function::name);
  return result;
}

uint64_t Catalog::Mask(std::span<const Target* const> some) const {
  uint64_t mask = 0;
  for (const Target* target : some) mask |= uint64_t{1} << (target - targets.data());
  return mask;
}

std::vector<std::string> Catalog::Libraries() const {
  std::vector<std::string> result = {"core"};
  for (const Family& family : families) {
    if (std::ranges::count(result, family.library) == 0) result.push_back(family.library);
  }
  return result;
}

std::string CType(const Param& param) {
  if (!param.is_array()) return param.type->c;
  return Cat(param.passing == Passing::kIn ? "const " : "", param.type->c, "*");
}

std::string CSignature(const Function& function) {
  const std::string params =
      Join(function.params, ", ", [](const Param& p) { return Cat(CType(p), " ", p.name); });
  return Cat(function.result ? function.result->c : "void", " ", function.name, "(",
             params.empty() ? "void" : params, ")");
}

std::string LlvmType(const Param& param) { return param.is_array() ? "ptr" : param.type->llvm; }

std::string LlvmSignature(const Function& function) {
  return Cat(
      function.result ? function.result->llvm : "void", " @", function.name, "(",
      Join(function.params, ", ", [](const Param& p) { return Cat(LlvmType(p), " %", p.name); }),
      ")");
}

const char* PassingName(Passing passing) {
  static constexpr const char* kNames[] = {"value", "in", "out", "inout", "pinned"};
  return kNames[static_cast<int>(passing)];
}

std::string PtxVersionName(int ptx_version) { return Cat(ptx_version / 10, ".", ptx_version % 10); }

std::string TargetNames(std::span<const Target* const> targets) {
  return Join(targets, ", ", &Target::name);
}

std::string ImmediateNames(const Param& param) {
  const std::vector<int64_t>& values = param.immediates;
  if (values.size() <= 4) return Join(values, ", ");
  const int64_t step = values[1] - values[0];
  const auto uneven = [step](int64_t a, int64_t b) { return b - a != step; };
  if (std::ranges::adjacent_find(values, uneven) != values.end()) return Join(values, ", ");
  return Cat(values.front(), " to ", values.back(), step == 1 ? "" : Cat(" in steps of ", step));
}

std::string Documentation(const Catalog& catalog, const Function& function) {
  std::string text = function.contract;
  for (const Param& param : function.params) {
    if (param.length > 1) Append(text, " `", param.name, "` has ", param.length, " elements.");
    if (param.immediates.empty()) continue;
    Append(text, " `", param.name, "` is ", ImmediateNames(param),
           param.rounds_down ? "; more acts as the last." : ".");
  }
  if (function.targets.size() < catalog.targets.size()) {
    Append(text, " Targets: ", TargetNames(function.targets), ".");
  }
  return text;
}

std::vector<std::string> EffectNames(const Function& function) {
  std::vector<std::string> names;
  if (function.convergent) names.emplace_back("convergent");
  if (function.memory) names.emplace_back("memory");
  if (function.is_volatile) names.emplace_back("volatile");
  return names;
}

}  // namespace tenon

#include "codegen/library/primitive_ir.h"

#include <set>

#include "codegen/catalog/lowering.h"
#include "codegen/catalog/params.h"
#include "codegen/library/library.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

constexpr const char* kReflect =
    "@tenon_arch_query = private unnamed_addr constant [12 x i8] c\"__CUDA_ARCH\\00\"\n"
    "declare i32 @__nvvm_reflect(ptr)\n";
constexpr const char* kAskArch = "call i32 @__nvvm_reflect(ptr @tenon_arch_query)";

// The type of an operand as the asm statement sees it.
std::string RegisterType(const Operand& operand) {
  if (operand.conversion == Conversion::kLowHalf) return "i16";
  if (operand.conversion == Conversion::kGlobalAddress) return "ptr addrspace(1)";
  return operand.type->llvm;
}

std::string Quoted(const std::string& text) {
  std::string out = "\"";
  for (const char c : text) out += c == '\n' ? "\\0A\\09" : std::string(1, c);
  return out + "\"";
}

// The body of one inline-PTX function. Its own names have a dot, which no parameter has.
class AssemblyBody {
 public:
  AssemblyBody(const Function& function, const InlinePtx& body)
      : function_(function), body_(body) {}

  std::string Print(std::span<const Target> targets) && {
    for (const Check& check : body_.checks) Call(check);
    if (body_.choice != Choice::kNoInstruction && !body_.checks_replace_it) {
      PrepareOperands();
      if (body_.choice == Choice::kOnly) Call(body_.cases.front(), "%asm.out");
      if (body_.choice == Choice::kByImmediates) ChooseByImmediates();
      if (body_.choice == Choice::kByTarget) ChooseByTarget(targets);
      StoreOutputs();
    }
    for (const Param* array : body_.pins) Pin(*array);
    Line(function_.result ? Cat("ret ", function_.result->llvm, " ", result_) : "ret void");
    return std::move(out_);
  }

 private:
  template <typename... Parts>
  void Line(const Parts&... parts) {
    Append(out_, "  ", parts..., "\n");
  }

  template <typename... Parts>
  std::string Value(const Parts&... instruction) {
    std::string name = Cat("%v.", values_++);
    Line(name, " = ", instruction...);
    return name;
  }

  std::string Address(const Operand& operand) {
    if (operand.element == 0) return "%" + operand.param->name;
    return Value("getelementptr inbounds ", operand.type->llvm, ", ptr %", operand.param->name,
                 ", i32 ", operand.element);
  }

  std::string Argument(const Operand& operand) {
    const std::string type = RegisterType(operand);
    std::string value = "%" + operand.param->name;
    if (operand.element >= 0) {
      value = Value("load ", type, ", ptr ", Address(operand));
    } else if (operand.conversion == Conversion::kLowHalf) {
      value = Value("trunc i32 ", value, " to ", type);
    } else if (operand.conversion == Conversion::kGlobalAddress) {
      value = Value("addrspacecast ptr ", value, " to ", type);
    }
    return Cat(type, " ", value);
  }

  void PrepareOperands() {
    const std::vector<Operand>& outputs = body_.outputs;
    std::vector<std::string> constraints;
    std::vector<std::string> arguments;
    constraints.reserve(2 * outputs.size() + body_.inputs.size() + 1);
    for (const Operand& output : outputs) {
      constraints.push_back(Cat(output.is_early ? "=&" : "=", output.type->constraint));
    }
    for (const Operand& input : body_.inputs) {
      constraints.push_back(input.type->constraint);
      arguments.push_back(Argument(input));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].is_tied) continue;
      constraints.push_back(Cat(i));
      arguments.push_back(Argument(outputs[i]));
    }
    if (function_.memory) constraints.emplace_back("~{memory}");
    const std::string types = Join(outputs, ", ", RegisterType);
    type_ = outputs.empty() ? "void" : outputs.size() == 1 ? types : Cat("{", types, "}");
    operands_ = Cat("\"", Join(constraints, ","), "\"(", Join(arguments, ", "), ")");
  }

  void Call(const Case& chosen, const std::string& name) {
    const bool pure = function_.is_pure();
    Line(body_.outputs.empty() ? "" : name + " = ", "call ", type_,
         pure ? " asm " : " asm sideeffect ", Quoted(body_.Text(chosen, '$')), ", ", operands_,
         " nounwind", function_.convergent ? " convergent" : "",
         pure ? " willreturn memory(none)" : "");
  }

  std::string CheckOperand(const std::string& operand, const std::string& type) {
    const Param* param = FindParam(function_.params, operand);
    if (!param) return Cat(type, " ", operand);
    const std::string& own = param->type->llvm;
    if (own == type) return Cat(type, " %", operand);
    return Cat(
        type, " ",
        Value(param->type->is_pointer() ? "ptrtoint " : "zext ", own, " %", operand, " to ", type));
  }

  void Call(const Check& check) {
    const std::string caller = Value("call ptr @TenonCaller()");
    const std::string first = CheckOperand(check.operands[0], "i64");
    Line("call void @TenonCheck", check.routine, "(ptr ", caller, ", ptr @tenon_check_subject_",
         check.subject, ", ", first, ", ", CheckOperand(check.operands[1], "i32"), ", ",
         CheckOperand(check.operands[2], "i32"), ")");
  }

  void ReportIllegalImmediate() {
    for (const auto& [param, check] : body_.illegal) {
      const std::string label = param->name + ".legal";
      Line("switch i32 %", param->name, ", label %", label, ".not [",
           Join(param->immediates, " ",
                [&](int64_t value) { return Cat("i32 ", value, ", label %", label); }),
           "]");
      Append(out_, label, ".not:\n");
      Call(check);
      Line("unreachable");
      Append(out_, label, ":\n");
    }
  }

  std::string Matches(const Case& candidate) {
    std::string all;
    for (const auto& [param, value, or_more] : candidate.tests) {
      const std::string one =
          Value("icmp ", or_more ? "uge" : "eq", " i32 %", param->name, ", ", value);
      all = all.empty() ? one : Value("and i1 ", all, ", ", one);
    }
    return all;
  }

  // The inliner keeps only the arm that a constant argument selects.
  void ChooseByImmediates() {
    std::vector<std::string> arms;
    for (const Case& each : body_.cases) {
      const std::string label = Cat("case.", arms.size());
      Line("br i1 ", Matches(each), ", label %", label, ", label %", label, ".else");
      Append(out_, label, ":\n");
      Call(each, Cat("%", label, ".out"));
      Line("br label %case.end");
      Append(out_, label, ".else:\n");
      arms.push_back(Cat("[%", label, ".out, %", label, "]"));
    }
    ReportIllegalImmediate();
    Line("call void asm sideeffect \"trap; // ", function_.name,
         ": illegal immediate\", \"\"() nounwind");
    Line("unreachable");
    out_ += "case.end:\n";
    if (!body_.outputs.empty()) Line("%asm.out = phi ", type_, " ", Join(arms, ", "));
  }

  void ChooseByTarget(std::span<const Target> targets) {
    const Case& older = body_.cases.front();
    const Case& newer = body_.cases.back();
    if (targets.size() == 1) return Call(targets[0].sm >= body_.newer_from ? newer : older, "");
    const std::string arch = Value(kAskArch);
    Line("br i1 ", Value("icmp uge i32 ", arch, ", ", 10 * body_.newer_from),
         ", label %target.newer, label %target.older");
    for (const Case* each : {&older, &newer}) {
      out_ += each == &newer ? "target.newer:\n" : "target.older:\n";
      Call(*each, "");
      Line("br label %target.end");
    }
    out_ += "target.end:\n";
  }

  void StoreOutputs() {
    const std::vector<Operand>& outputs = body_.outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Operand& output = outputs[i];
      const std::string value =
          outputs.size() == 1 ? "%asm.out" : Value("extractvalue ", type_, " %asm.out, ", i);
      if (output.param) {
        Line("store ", output.type->llvm, " ", value, ", ptr ", Address(output));
      } else {
        const bool widens = output.conversion == Conversion::kLowHalf;
        result_ = widens ? Value("zext i16 ", value, " to i32") : value;
      }
    }
  }

  // Passes each register through an empty asm, which no use of it can then move above.
  void Pin(const Param& param) {
    const std::string label = param.name + ".pin";
    const std::string& type = param.type->llvm;
    Line("br label %", label);
    Append(out_, label, ":\n");
    Line("br label %", label, ".test");
    // With the test at the bottom, the exit can become the back edge of the caller's loop, which
    // then takes the pragma too.
    Append(out_, label, ".test:\n");
    const std::string index =
        Value("phi i32 [0, %", label, "], [%", label, ".next, %", label, ".loop]");
    const std::string more = Value("icmp ult i32 ", index, ", %", param.length_param);
    Line("br i1 ", more, ", label %", label, ".loop, label %", label, ".end");
    Append(out_, label, ".loop:\n");
    const std::string address =
        Value("getelementptr inbounds ", type, ", ptr %", param.name, ", i32 ", index);
    const std::string before = Value("load ", type, ", ptr ", address);
    const std::string after =
        Value("call ", type, " asm sideeffect \"\", \"=", param.type->constraint, ",0,~{memory}\"(",
              type, " ", before, ") nounwind");
    Line("store ", type, " ", after, ", ptr ", address);
    Line("%", label, ".next = add i32 ", index, ", 1");
    Line("br label %", label, ".test, !llvm.loop !0");
    Append(out_, label, ".end:\n");
  }

  const Function& function_;
  const InlinePtx& body_;
  std::string out_;
  std::string type_;
  std::string operands_;
  std::string result_;
  int values_ = 0;
};

std::string Print(const InlinePtx& body, const Function& function,
                  std::span<const Target> targets) {
  return AssemblyBody(function, body).Print(targets);
}

std::string Print(const Verbatim& body, const Function&, std::span<const Target>) {
  return Cat(body.text, "\n");
}

std::string Print(const GuardedCall& call, const Function&, std::span<const Target>) {
  const std::string arguments =
      Join(call.arguments, ", ", [](const Param& p) { return Cat(LlvmType(p), " %", p.name); });
  return Cat("  %is.set = icmp ne i32 %", call.predicate->name,
             ", 0\n  br i1 %is.set, label %if.set, label %if.end\nif.set:\n  call void @",
             call.callee, "(", arguments, ")\n  br label %if.end\nif.end:\n  ret void\n");
}

std::string Print(TargetFact fact, const Function&, std::span<const Target> targets) {
  const bool is_sm = fact == TargetFact::kSm;
  std::string value = Cat(is_sm ? targets.front().sm : targets.front().shared_bytes);
  if (targets.size() == 1) return Cat("  ret i32 ", value, "\n");
  std::string out = Cat("  %arch = ", kAskArch, "\n  %sm = udiv i32 %arch, 10\n");
  if (is_sm) return out + "  ret i32 %sm\n";
  for (const Target& target : targets.subspan(1)) {
    Append(out, "  %is.", target.name, " = icmp uge i32 %sm, ", target.sm, "\n  %", target.name,
           " = select i1 %is.", target.name, ", i32 ", target.shared_bytes, ", i32 ", value, "\n");
    value = "%" + target.name;
  }
  return Cat(out, "  ret i32 ", value, "\n");
}

// The routines, and each parameter's name as a text.
std::string CheckDeclarations(std::span<const Function* const> functions) {
  std::string out = "declare ptr @TenonCaller()\n";
  std::set<std::string> routines;
  std::set<std::string> subjects;
  const auto note = [&](const Check& check) {
    routines.insert(check.routine);
    subjects.insert(check.subject);
  };
  for (const Function* function : functions) {
    for (const Check& check : ChecksBefore(*function)) note(check);
    for (const IllegalImmediate& illegal : IllegalImmediates(*function)) note(illegal.check);
  }
  for (const std::string& routine : routines) {
    Append(out, "declare void @TenonCheck", routine, "(ptr, ptr, i64, i32, i32)\n");
  }
  for (const std::string& subject : subjects) {
    Append(out, "@tenon_check_subject_", subject, " = private unnamed_addr constant [",
           subject.size() + 1, " x i8] c\"", subject, "\\00\"\n");
  }
  return out;
}

}  // namespace

std::string PrimitiveIr(std::span<const Function* const> functions, std::span<const Target> targets,
                        Build build) {
  std::string out = Cat("source_filename = \"tenon\"\ntarget datalayout = \"", kDataLayout,
                        "\"\ntarget triple = \"", kTriple, "\"\n");
  if (targets.size() > 1) out += kReflect;
  if (build == Build::kChecked) out += CheckDeclarations(functions);
  std::set<std::string> globals;
  for (const Function* function : functions) {
    if (globals.insert(function->llvm_globals).second) Append(out, function->llvm_globals, "\n");
    if (function->kind == Kind::kComposite) {
      Append(out, "declare ", LlvmSignature(*function), "\n");
    } else {
      const auto print = [&](const auto& body) { return Print(body, *function, targets); };
      Append(out, "define ", LlvmSignature(*function), " {\n",
             std::visit(print, Lower(*function, Dialect::kLlvm, build)), "}\n");
    }
  }
  return out + "!0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.unroll.full\"}\n";
}

}  // namespace tenon

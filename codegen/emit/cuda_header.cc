// The self-contained headers for nvcc and NVRTC: inline PTX, and the composites' own source.

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>
#include <set>

#include "codegen/catalog/load.h"
#include "codegen/catalog/lowering.h"
#include "codegen/emit/c_header.h"
#include "codegen/emit/emitter.h"
#include "codegen/emit/variants.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

// Appends a source file with its own includes spelled out, each file once.
void AppendSource(std::string& out, const Catalog& catalog, const std::string& path,
                  std::set<std::string>& seen) {
  const auto sources = BuiltinSources();
  const auto file = std::ranges::find(sources, path, &EmbeddedFile::name);
  // A generated header is not among the sources, and is already above.
  if (file == sources.end() || !seen.insert(path).second) return;
  for (llvm::StringRef line : llvm::split(llvm::StringRef(file->contents).rtrim(), '\n')) {
    if (line.consume_front("#include \"variants/")) {
      const auto family = std::ranges::find(catalog.families, line.split('.').first, &Family::name);
      if (family != catalog.families.end()) out += CompositeVariants(*family);
    } else if (line.consume_front("#include \"")) {
      const llvm::StringRef included = line.split('"').first;
      AppendSource(out, catalog,
                   (included.starts_with("tenon/") ? "abi/include/" : "") + included.str(), seen);
    } else if (line != "#pragma once") {
      Append(out, line.str(), "\n");
    }
  }
}

// Defines TENON_CUDA_TARGET as one bit. An architecture that the catalog does not list is an error:
// it may differ from its neighbours in its instructions and in its shared memory.
std::string TargetSelection(const Catalog& catalog) {
  std::string out = "#if !defined(__CUDA_ARCH__)\n#define TENON_CUDA_TARGET 0\n";
  for (const Target& target : catalog.targets) {
    // Older compilers and Clang have only the last of these.
    const std::string specific =
        Cat("defined(__CUDA_ARCH_SPECIFIC__) || defined(__CUDA_ARCH_FEAT_SM", target.sm, "_ALL)");
    const char suffix = target.name.back();
    Append(out, "#elif __CUDA_ARCH__ == ", target.sm * 10, " && ");
    if (suffix == 'a') {
      Append(out, "(", specific, ")");
    } else {
      Append(out, "!(", specific, ") && ", suffix == 'f' ? "" : "!",
             "defined(__CUDA_ARCH_FAMILY_SPECIFIC__)");
    }
    Append(out, "\n#define TENON_CUDA_TARGET ", catalog.Mask(std::array{&target}),
           "\n#define TENON_CUDA_SM ", target.sm, "\n#define TENON_CUDA_SHARED_BYTES ",
           target.shared_bytes, "\n");
  }
  return Cat(out, "#else\n#error \"Tenon has no target for this architecture. Its targets are ",
             Join(catalog.targets, ", ", &Target::name), "\"\n#endif\n");
}

std::string Quoted(const std::string& text) {
  std::string out = "\"";
  for (const char c : text) out += c == '\n' ? "\\n" : std::string(1, c);
  return out + "\"";
}

// Of the register, where the C type will not do.
std::string RegisterType(const Operand& operand) {
  if (operand.conversion == Conversion::kLowHalf) return "uint16_t";
  return operand.conversion == Conversion::kPeerBits ? "uint32_t" : operand.type->c;
}

std::string OperandValue(const Operand& operand) {
  if (!operand.param) return "result";
  const std::string& name = operand.param->name;
  if (operand.element >= 0) return Cat(name, "[", operand.element, "]");
  if (operand.conversion == Conversion::kNone) return name;
  if (operand.conversion == Conversion::kGlobalAddress) {
    return Cat("__cvta_generic_to_global(", name, ")");
  }
  return Cat("(", RegisterType(operand), ")", name);
}

std::string OperandList(const Function& function, const InlinePtx& body) {
  const auto input = [](const Operand& operand, const char* mode = "") {
    return Cat("\"", mode, operand.type->constraint, "\"(", OperandValue(operand), ")");
  };
  const auto output = [&](const Operand& operand) {
    return input(operand, operand.is_tied ? "+" : operand.is_early ? "=&" : "=");
  };
  // nvcc reads %% as % only in a statement that has an operand.
  const bool needs_operand = body.outputs.empty() && body.inputs.empty() &&
                             function.ptx.front().text.find('%') != std::string::npos;
  return Cat(": ", Join(body.outputs, ", ", output), " : ",
             needs_operand ? "\"n\"(0)" : Join(body.inputs, ", ", input),
             function.memory ? " : \"memory\"" : "");
}

std::string CheckCall(const Check& check) {
  return Cat("TENON_CHECK(", check.routine, ", \"", check.subject, "\", ",
             Join(check.operands, ", "), ");\n");
}

std::string Instruction(const Function& function, const InlinePtx& body) {
  const std::string operands = OperandList(function, body);
  const auto statement = [&](const Case& chosen, const std::string& list) {
    return Cat(function.is_pure() ? "asm(" : "asm volatile(", Quoted(body.Text(chosen, '%')), " ",
               list, ");\n");
  };
  switch (body.choice) {
    case Choice::kNoInstruction:
      return "";
    case Choice::kOnly:
      return "  " + statement(body.cases.front(), operands);
    case Choice::kByTarget:
      return Cat("#if TENON_CUDA_SM >= ", body.newer_from, "\n  ",
                 statement(body.cases.back(), operands), "#else\n  ",
                 statement(body.cases.front(), operands), "#endif\n");
    case Choice::kByImmediates:
      break;
  }
  const auto arm = [&](const Case& each) {
    return Cat("if (", Condition(each), ") ", statement(each, "TENON_OPERANDS"));
  };
  return Cat("#define TENON_OPERANDS ", operands, "\n  ", Join(body.cases, "  else ", arm),
             "  else asm volatile(\"trap;\");\n#undef TENON_OPERANDS\n");
}

std::string Print(const InlinePtx& body, const Function& function) {
  std::string out;
  for (const IllegalImmediate& illegal : body.illegal) {
    const auto differs = [&](int64_t value) { return Cat(illegal.param->name, " != ", value); };
    Append(out, "  if (", Join(illegal.param->immediates, " && ", differs), ") ",
           CheckCall(illegal.check));
  }
  for (const Check& check : body.checks) Append(out, "  ", CheckCall(check));
  if (body.checks_replace_it) out += "#ifndef TENON_CHECKED\n";
  if (function.result) Append(out, "  ", RegisterType(body.outputs.front()), " result;\n");
  out += Instruction(function, body);
  if (body.checks_replace_it) out += "#endif\n";
  for (const Param* array : body.pins) {
    Append(out, "  TENON_UNROLL\n  for (uint32_t i = 0; i < ", array->length_param,
           "; ++i) asm volatile(\"\" : \"+", array->type->constraint, "\"(", array->name,
           "[i]) : : \"memory\");\n");
  }
  if (function.result) Append(out, "  return (", function.result->c, ")result;\n");
  return out;
}

std::string Print(const GuardedCall& call, const Function&) {
  return Cat("  if (", call.predicate->name, ") ", call.callee, "(",
             Join(call.arguments, ", ", &Param::name), ");\n");
}

std::string Print(const Verbatim& body, const Function&) { return Indent(body.text, "  "); }

std::string Print(TargetFact fact, const Function&) {
  return Cat("  return TENON_CUDA_", fact == TargetFact::kSm ? "SM" : "SHARED_BYTES", ";\n");
}

// A function that the target lacks stays a declaration, so a call to it is an error by name.
std::string Definitions(const Catalog& catalog, const Family& family) {
  std::string out;
  uint64_t open_mask = 0;
  for (const Function& function : family.functions) {
    if (function.kind == Kind::kComposite) continue;
    const uint64_t mask = catalog.Mask(function.targets);
    if (mask != open_mask) {
      Append(out, open_mask ? "#endif\n" : "", "#if TENON_CUDA_TARGET & 0x", llvm::utohexstr(mask),
             "\n");
      open_mask = mask;
    }
    // The preprocessor removes the checks from the plain build.
    const Body body = Lower(function, Dialect::kCuda, Build::kChecked);
    Append(out, "TENON_API ", CSignature(function), " {\n",
           std::visit([&](const auto& kind) { return Print(kind, function); }, body), "}\n");
  }
  return open_mask ? out + "#endif\n" : out;
}

// A composite's source may include the C header of another library that it calls.
std::string LibraryIncludes(const Catalog& catalog, const std::string& library) {
  std::string sources;
  for (const Family& family : catalog.families) {
    const std::string path = Cat("intrinsics/device/", family.name, ".h");
    for (const EmbeddedFile& file : BuiltinSources()) {
      if (family.library == library && file.name == path) sources += file.contents;
    }
  }
  std::string out;
  for (const std::string& other : catalog.Libraries()) {
    const bool used =
        other == "core" || sources.find(Cat("\"tenon/", other, ".h\"")) != sources.npos;
    if (used && other != library) Append(out, "#include \"", HeaderStem(other), ".cuh\"\n");
  }
  return out;
}

// nvcc's pass over the host's code must see the variable too.
std::string CheckSupport(const Catalog& catalog, std::set<std::string>& seen) {
  std::string out = "#ifdef TENON_CHECKED\n#ifndef __CUDACC_RTC__\n#include <stdio.h>\n#endif\n";
  AppendSource(out, catalog, "abi/include/tenon/check_state.h", seen);
  out += R"(extern "C" {
#ifdef __CUDACC_RDC__  // otherwise each file has its own
inline
#endif
__device__ tenon_check_state tenon_checks = {TENON_CHECK_VERSION, TENON_WAIT_LIMIT_MS};
}
#define TENON_CHECK(routine, name, a, b, c) TenonCheck##routine(__func__, name, (uint64_t)(a), b, c)
#else
#define TENON_CHECK(routine, name, a, b, c) (void)0
#endif
#ifdef __CUDA_ARCH__
)";
  AppendSource(out, catalog, "intrinsics/device/composite.h", seen);
  AppendSource(out, catalog, "intrinsics/device/checks.h", seen);
  return out + "#endif\n";
}

Files EmitCuda(const Catalog& catalog) {
  Files files;
  std::set<std::string> in_core;
  for (const std::string& library : catalog.Libraries()) {
    const std::string file = HeaderStem(library) + ".cuh";
    std::string out = Cat("// ", kGeneratedNote, "\n#ifndef ", HeaderGuard(file), "\n#define ",
                          HeaderGuard(file), "\n\n", LibraryIncludes(catalog, library));
    std::set<std::string> seen = in_core;
    if (library == "core") {
      out += "#define TENON_INLINE_PTX 1\n\n";
      AppendSource(out, catalog, "abi/include/tenon/kernel.h", seen);
      Append(out, "\n", TargetSelection(catalog),
             "\n#ifndef TENON_API\n#define TENON_API extern \"C\" __device__ "
             "__forceinline__\n#endif\n");
    }
    Append(out, "\n", CDeclarations(catalog, library), "\n");
    if (library == "core") out += CheckSupport(catalog, seen);
    out += "#ifdef __CUDA_ARCH__\n";
    for (const Family& family : catalog.families) {
      if (family.library == library) out += Definitions(catalog, family);
    }
    for (const Family& family : catalog.families) {
      if (family.library != library) continue;
      AppendSource(out, catalog, Cat("intrinsics/device/", family.name, ".h"), seen);
    }
    files["tenon/" + file] = out + "#endif\n#endif\n";
    if (library == "core") in_core = seen;
  }
  return files;
}

const Emitter kCuda("cuda", Audience::kUser, EmitCuda);

}  // namespace
}  // namespace tenon

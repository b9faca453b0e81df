// The self-contained headers for nvcc and NVRTC: inline PTX, and the composites' own source.

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>
#include <set>

#include "codegen/catalog/assembly.h"
#include "codegen/catalog/checks.h"
#include "codegen/catalog/load.h"
#include "codegen/emit/c_header.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

// Appends a source file with its own includes spelled out, each file once.
void AppendSource(std::string& out, const std::string& path, std::set<std::string>& seen) {
  const auto sources = BuiltinSources();
  const auto file = std::ranges::find(sources, path, &EmbeddedFile::name);
  // A generated header is not among the sources, and is already above.
  if (file == sources.end() || !seen.insert(path).second) return;
  for (llvm::StringRef line : llvm::split(llvm::StringRef(file->contents).rtrim(), '\n')) {
    if (line.consume_front("#include \"")) {
      const llvm::StringRef included = line.split('"').first;
      AppendSource(out, (included.starts_with("tenon/") ? "abi/include/" : "") + included.str(),
                   seen);
    } else if (line != "#pragma once") {
      Append(out, line.str(), "\n");
    }
  }
}

uint64_t TargetMask(const Catalog& catalog, std::span<const Target* const> targets) {
  uint64_t mask = 0;
  for (const Target* target : targets) mask |= uint64_t{1} << (target - catalog.targets.data());
  return mask;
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
    Append(out, "\n#define TENON_CUDA_TARGET ", TargetMask(catalog, std::array{&target}),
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

std::string OperandValue(const Operand& operand) {
  if (!operand.param) return "result";
  const std::string& name = operand.param->name;
  const std::string& type = operand.type->name;
  if (operand.element >= 0) return Cat(name, "[", operand.element, "]");
  if (type == "b16") return Cat("(uint16_t)", name);
  if (type == "peer") return Cat("(uint32_t)", name);
  if (type.ends_with("global")) return Cat("__cvta_generic_to_global(", name, ")");
  return name;
}

std::string OperandList(const Function& function, const Assembly& assembly) {
  const auto list = [](const std::vector<Operand>& operands, const char* mode) {
    return Join(operands, ", ", [mode](const Operand& operand) {
      return Cat("\"", operand.is_tied() ? "+" : mode, operand.type->constraint, "\"(",
                 OperandValue(operand), ")");
    });
  };
  // nvcc reads %% as % only in a statement that has an operand.
  const bool needs_operand = assembly.outputs().empty() && assembly.inputs().empty() &&
                             function.ptx.front().text.find('%') != std::string::npos;
  return Cat(": ", list(assembly.outputs(), assembly.clobbers_early() ? "=&" : "="), " : ",
             needs_operand ? "\"n\"(0)" : list(assembly.inputs(), ""),
             function.memory ? " : \"memory\"" : "");
}

std::string CaseCondition(const Function& function, const PtxCase& variant) {
  std::vector<std::string> tests;
  for (const Param& param : function.params) {
    if (param.immediates.empty()) continue;
    const int64_t value = variant.immediates[tests.size()];
    const bool open_ended = param.rounds_down && value == param.immediates.back();
    tests.push_back(Cat(param.name, open_ended ? " >= " : " == ", value));
  }
  return Join(tests, " && ");
}

std::string CheckCall(const Check& check) {
  return Cat("TENON_CHECK(", check.routine, ", \"", check.subject, "\", ",
             Join(check.operands, ", "), ");\n");
}

std::string IllegalImmediateChecks(const Function& function) {
  return Join(IllegalImmediates(function), "", [](const IllegalImmediate& illegal) {
    const auto differs = [&](int64_t value) { return Cat(illegal.param->name, " != ", value); };
    return Cat("  if (", Join(illegal.param->immediates, " && ", differs), ") ",
               CheckCall(illegal.check));
  });
}

std::string AssemblyBody(const Function& function) {
  const Assembly assembly(function);
  const std::string keyword = function.is_pure() ? "asm(" : "asm volatile(";
  const std::string operands = OperandList(function, assembly);
  std::string out = IllegalImmediateChecks(function);
  bool is_replaced = false;
  for (const Check& check : ChecksBefore(function)) {
    Append(out, "  ", CheckCall(check));
    is_replaced = check.replaces;
  }
  if (is_replaced) out += "#ifndef TENON_CHECKED\n";
  if (function.result) {
    const std::string& type = function.result->name;
    Append(out, "  ",
           type == "b16"    ? "uint16_t"
           : type == "peer" ? "uint32_t"
                            : function.result->c,
           " result;\n");
  }
  const auto statement = [&](const PtxCase& variant) {
    return Cat("  ", keyword, Quoted(assembly.Text(variant, '%')), " ", operands, ");\n");
  };
  const PtxCase& first = function.ptx.front();
  if (!first.immediates.empty()) {
    Append(out, "#define TENON_OPERANDS ", operands, "\n");
    for (const PtxCase& variant : function.ptx) {
      Append(out, &variant == &first ? "  if (" : "  else if (", CaseCondition(function, variant),
             ") ", keyword, Quoted(assembly.Text(variant, '%')), " TENON_OPERANDS);\n");
    }
    out += "  else asm volatile(\"trap;\");\n#undef TENON_OPERANDS\n";
  } else if (const PtxCase& newer = function.ptx.back(); newer.least_sm != 0) {
    Append(out, "#if TENON_CUDA_SM >= ", newer.least_sm, "\n", statement(newer), "#else\n",
           statement(first), "#endif\n");
  } else if (!first.text.empty()) {
    out += statement(first);
  }
  if (is_replaced) out += "#endif\n";
  for (const Param& param : function.params) {
    if (param.passing != Passing::kPinned) continue;
    Append(out, "  TENON_UNROLL\n  for (uint32_t i = 0; i < ", param.length_param,
           "; ++i) asm volatile(\"\" : \"+", param.type->constraint, "\"(", param.name,
           "[i]) : : \"memory\");\n");
  }
  if (function.result) Append(out, "  return (", function.result->c, ")result;\n");
  return out;
}

std::string Body(const Function& function) {
  if (function.kind == Kind::kPredicated) {
    return Cat("  if (predicate) ", function.guarded, "(",
               Join(std::span(function.params).subspan(1), ", ", &Param::name), ");\n");
  }
  if (!function.constant.empty()) {
    return Cat("  return TENON_CUDA_", llvm::StringRef(function.constant).upper(), ";\n");
  }
  if (function.cuda.empty()) return AssemblyBody(function);
  return Join(llvm::split(function.cuda, '\n'), "",
              [](llvm::StringRef line) { return Cat("  ", line.str(), "\n"); });
}

// A function that the target lacks stays a declaration, so a call to it is an error by name.
std::string Definitions(const Catalog& catalog, const Family& family) {
  std::string out;
  uint64_t open_mask = 0;
  for (const Function& function : family.functions) {
    if (function.kind == Kind::kComposite) continue;
    const uint64_t mask = TargetMask(catalog, function.targets);
    if (mask != open_mask) {
      Append(out, open_mask ? "#endif\n" : "", "#if TENON_CUDA_TARGET & 0x", llvm::utohexstr(mask),
             "\n");
      open_mask = mask;
    }
    Append(out, "TENON_API ", CSignature(function), " {\n", Body(function), "}\n");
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
std::string CheckSupport(std::set<std::string>& seen) {
  std::string out = "#ifdef TENON_CHECKED\n#ifndef __CUDACC_RTC__\n#include <stdio.h>\n#endif\n";
  AppendSource(out, "abi/include/tenon/check_state.h", seen);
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
  AppendSource(out, "intrinsics/device/composite.h", seen);
  AppendSource(out, "intrinsics/device/checks.h", seen);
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
      AppendSource(out, "abi/include/tenon/kernel.h", seen);
      Append(out, "\n", TargetSelection(catalog),
             "\n#ifndef TENON_API\n#define TENON_API extern \"C\" __device__ "
             "__forceinline__\n#endif\n");
    }
    Append(out, "\n", CDeclarations(catalog, library), "\n");
    if (library == "core") out += CheckSupport(seen);
    out += "#ifdef __CUDA_ARCH__\n";
    for (const Family& family : catalog.families) {
      if (family.library == library) out += Definitions(catalog, family);
    }
    for (const Family& family : catalog.families) {
      if (family.library != library) continue;
      AppendSource(out, Cat("intrinsics/device/", family.name, ".h"), seen);
    }
    files["tenon/" + file] = out + "#endif\n#endif\n";
    if (library == "core") in_core = seen;
  }
  return files;
}

const Emitter kCuda("cuda", Audience::kUser, EmitCuda);

}  // namespace
}  // namespace tenon

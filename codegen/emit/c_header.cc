#include "codegen/emit/c_header.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "codegen/catalog/load.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

std::string CLiteral(int64_t value) {
  return value > INT32_MAX ? Cat("0x", llvm::utohexstr(value), "ull") : Cat(value);
}

std::string CHeader(const Catalog& catalog, const std::string& library) {
  const std::string stem = HeaderStem(library);
  const std::string guard = HeaderGuard(stem + ".h");
  return Cat("// ", kGeneratedNote, "\n#ifndef ", guard, "\n#define ", guard,
             "\n\n#include \"tenon/", library == "core" ? "types" : "tenon", ".h\"\n\n",
             "#ifdef TENON_INLINE_PTX\n#include \"tenon/", stem, ".cuh\"\n#else\n\n",
             CDeclarations(catalog, library), "\n#endif\n#endif\n");
}

Files EmitC(const Catalog& catalog) {
  Files files;
  for (const std::string& library : catalog.Libraries()) {
    files[Cat("tenon/", HeaderStem(library), ".h")] = CHeader(catalog, library);
  }
  constexpr std::string_view kPublic = "abi/include/";
  for (const auto& [name, contents] : BuiltinSources()) {
    if (name.starts_with(kPublic)) files[std::string(name.substr(kPublic.size()))] = contents;
  }
  return files;
}

const Emitter kC("c", Audience::kUser, EmitC);

}  // namespace

std::string HeaderStem(const std::string& library) { return library == "core" ? "tenon" : library; }

std::string HeaderGuard(const std::string& file) {
  std::string guard = Cat("TENON_", llvm::StringRef(file).upper(), "_");
  std::ranges::replace(guard, '.', '_');
  return guard;
}

std::string Indent(std::string_view text, std::string_view prefix) {
  return Join(llvm::split(text, '\n'), "",
              [&](llvm::StringRef line) { return Cat(prefix, line.str(), "\n"); });
}

std::string CDeclarations(const Catalog& catalog, const std::string& library) {
  std::string out;
  if (library == "core") Append(out, "#define TENON_ABI_VERSION ", catalog.abi_version, "\n\n");
  out += "#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
  for (const Family& family : catalog.families) {
    if (family.library != library) continue;
    Append(out, "\n// ==== ", family.title, " ====\n", Wrap(family.summary, "// "));
    for (const Constant& constant : family.constants) {
      Append(out, "\n", Wrap(constant.meaning, "/// "), "#define ", constant.name, " ",
             CLiteral(constant.value), "\n");
    }
    for (const Function& function : family.functions) {
      Append(out, "\n", Wrap(Documentation(catalog, function), "/// "), "TENON_DEVICE ",
             CSignature(function), ";\n");
    }
  }
  return out + "\n#ifdef __cplusplus\n}\n#endif\n";
}

}  // namespace tenon

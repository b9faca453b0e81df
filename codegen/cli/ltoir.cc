#include "codegen/cli/ltoir.h"

#include <dlfcn.h>
#include <nvrtc.h>

#include <memory>
#include <set>

#include "codegen/emit/c_header.h"
#include "codegen/emit/emitter.h"
#include "codegen/link/toolkit.h"
#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

// The header's definitions are inline and leave no symbol. So they are renamed, and each chosen
// function is a wrapper around its own.
std::string Source(std::span<const Function* const> functions) {
  std::set<std::string> libraries;
  std::string renames;
  std::string wrappers;
  for (const Function* function : functions) {
    const std::string& name = function->name;
    libraries.insert(function->library);
    Append(renames, "#define ", name, " inline_", name, "\n");
    Append(wrappers, "#undef ", name, "\nextern \"C\" __device__ __inline_hint__ ",
           CSignature(*function), " { return inline_", name, "(",
           Join(function->params, ", ", &Param::name), "); }\n");
  }
  const auto include = [](const std::string& library) {
    return Cat("#include \"", HeaderStem(library), ".cuh\"\n");
  };
  return renames + Join(libraries, "", include) + wrappers;
}

}  // namespace

std::string CompileLtoIr(const Catalog& catalog, const Target& target,
                         std::span<const Function* const> functions, const std::string& cuda_path,
                         Build build) {
  const auto load = [&](const std::string& name) {
    void* library = dlopen(ToolkitLibrary(cuda_path, name.c_str(), "LTO-IR").c_str(), RTLD_LAZY);
    if (!library) Fail("cannot load ", dlerror());
    return library;
  };
  void* nvrtc = load("libnvrtc.so.13");
#define NVRTC(name) reinterpret_cast<decltype(&(name))>(dlsym(nvrtc, #name))
  // NVRTC opens this by its bare name, and the Toolkit need not be on the loader's path.
  int major = 0;
  int minor = 0;
  NVRTC(nvrtcVersion)(&major, &minor);
  load(Cat("libnvrtc-builtins.so.", major, ".", minor));

  const Files headers = Emitter::All().at("cuda")->emit(catalog);
  std::vector<const char*> names;
  std::vector<const char*> contents;
  for (const auto& [path, text] : headers) {
    names.push_back(path.c_str() + path.rfind('/') + 1);
    contents.push_back(text.c_str());
  }
  nvrtcProgram program = nullptr;
  NVRTC(nvrtcCreateProgram)(&program, Source(functions).c_str(), "tenon.cu", names.size(),
                            contents.data(), names.data());
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, NVRTC(nvrtcDestroyProgram));
  const auto fetch = [&](auto get_size, auto get) {
    size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    return bytes;
  };
  const std::string arch = "-arch=" + target.name;
  std::vector<const char*> options = {arch.c_str(), "-dlto", "-std=c++20"};
  if (build == Build::kChecked) options.push_back("-DTENON_CHECKED");
  if (NVRTC(nvrtcCompileProgram)(program, options.size(), options.data()) != NVRTC_SUCCESS) {
    Fail("NVRTC failed: ", fetch(NVRTC(nvrtcGetProgramLogSize), NVRTC(nvrtcGetProgramLog)).c_str());
  }
  return fetch(NVRTC(nvrtcGetLTOIRSize), NVRTC(nvrtcGetLTOIR));
#undef NVRTC
}

}  // namespace tenon

#include "tests/conformance/runner/modules.h"

#include <algorithm>

namespace tenon::conform {
namespace {

std::vector<OwnModule> ReadModules() {
  const std::span<const EmbeddedFile> files = embedded::ConformanceKernels();
  std::vector<OwnModule> modules;
  for (const auto& [path, contents] : files) {
    if (!path.ends_with(".ptx.zst")) continue;
    const std::string stem(path.substr(0, path.find('.')));
    const auto cubin = std::ranges::find(files, stem + ".cubin", &EmbeddedFile::name);
    const bool has_cubin = cubin != files.end();
    const char last = stem[stem.find('/') - 1];
    modules.push_back({.name = stem + (has_cubin ? ".cubin" : ".ptx"),
                       .ptx_name = stem + ".ptx",
                       .cubin = has_cubin ? cubin->contents : "",
                       .compressed_ptx = contents,
                       .sm = static_cast<uint32_t>(std::stoul(stem.substr(3))),
                       .portable = last != 'a' && last != 'f',
                       .family = last == 'f'});
  }
  std::ranges::sort(modules, std::greater(), [](const OwnModule& module) {
    return std::tuple(module.sm, !module.portable, module.name);
  });
  return modules;
}

}  // namespace

const std::vector<OwnModule>& OwnModules() {
  static const std::vector<OwnModule> modules = ReadModules();
  return modules;
}

std::string MissingFunction(std::string_view ptx, const std::string& kernel) {
  const std::string note = "// left out " + kernel + ", which calls ";
  const size_t at = ptx.find(note);
  if (at == std::string_view::npos) return "";
  const std::string_view rest = ptx.substr(at + note.size());
  return std::string(rest.substr(0, rest.find('\n')));
}

}  // namespace tenon::conform

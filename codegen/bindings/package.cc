#include "codegen/bindings/package.h"

#include <algorithm>

#include "codegen/support/embedded.h"
#include "codegen/support/text.h"

namespace tenon {
namespace embedded {
std::span<const EmbeddedFile> Layers();
std::span<const EmbeddedFile> RawLayers();
}  // namespace embedded

Files HandWritten(std::string_view language) {
  const std::string folder = Cat(language, "/package/");
  Files files;
  for (const auto layers : {embedded::Layers(), embedded::RawLayers()}) {
    for (const auto& [name, contents] : layers) {
      if (name.starts_with(folder)) files[std::string(name.substr(folder.size()))] = contents;
    }
  }
  return files;
}

const Param* ArrayCountedBy(const Function& function, const Param& count) {
  const auto array = std::ranges::find(function.params, count.name, &Param::length_param);
  return array == function.params.end() ? nullptr : &*array;
}

std::string ImmediateRule(const Function& function, const Param& param) {
  return Cat(function.name, ": ", param.name, " is ", ImmediateNames(param));
}

}  // namespace tenon

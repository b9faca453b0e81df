#include "codegen/bindings/package.h"

#include "codegen/support/embedded.h"
#include "codegen/support/text.h"

namespace tenon {
namespace embedded {
std::span<const EmbeddedFile> Layers();
}

Files HandWritten(std::string_view language) {
  const std::string folder = Cat(language, "/package/");
  Files files;
  for (const auto& [name, contents] : embedded::Layers()) {
    if (name.starts_with(folder)) files[std::string(name.substr(folder.size()))] = contents;
  }
  return files;
}

}  // namespace tenon

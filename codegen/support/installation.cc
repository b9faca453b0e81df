#include "codegen/support/installation.h"

#include <dlfcn.h>

namespace tenon {
namespace {

// Found on loading, before the library's caller changes folder.
const std::filesystem::path kInstallation = [] {
  Dl_info library = {};
  dladdr(&kInstallation, &library);
  std::error_code ignored;
  return std::filesystem::canonical(library.dli_fname, ignored).parent_path().parent_path();
}();

}  // namespace

const std::filesystem::path& Installation() { return kInstallation; }

}  // namespace tenon

// Mojo's package holds its bitcode, so the checked build is a package of its own.
#pragma once

#include "codegen/catalog/model.h"
#include "codegen/library/library.h"
#include "codegen/support/output.h"

namespace tenon {

struct MojoOptions {
  Build build = Build::kPlain;
  // Mojo's launcher cannot set the limit, so it is built in. Without one, it is the usual.
  std::optional<uint32_t> wait_limit_ms;
  // Where programs look for the host library and the simulator, before the loader's path.
  std::string library_folder;
};

Files MojoPackage(const Catalog& catalog, const MojoOptions& options);

}  // namespace tenon

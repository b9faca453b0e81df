// Reads and validates catalog files. Errors name the file and the entry.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "codegen/catalog/model.h"
#include "codegen/support/embedded.h"

namespace tenon {

// `files` holds abi/targets.yaml and abi/catalog/*.yaml; any other file is ignored.
Catalog LoadCatalog(std::span<const EmbeddedFile> files);

// Expands only the named functions, which is far quicker. Unknown names are left out.
Catalog LoadCatalog(std::span<const EmbeddedFile> files, std::span<const std::string> names);

// The catalog, the hand-written public headers and the composites, by path in the repository.
std::span<const EmbeddedFile> BuiltinSources();

// The whole built-in catalog, loaded on first use.
const Catalog& BuiltinCatalog();

}  // namespace tenon

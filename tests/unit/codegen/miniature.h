// A catalog small enough for a test to spell out.
#pragma once

#include <string>

#include "codegen/catalog/load.h"

namespace tenon {

inline constexpr std::string_view kMiniatureTargets = R"(
abi_version: 1
targets:
  sm_80: {ptx_version: 7.0, shared_bytes: 100}
  sm_90a: {ptx_version: 8.0, shared_bytes: 200}
sets: {all: sm_80 sm_90a}
)";

// `entries` is the list under `functions`.
inline Catalog Miniature(const std::string& entries) {
  const std::string family = "title: Toys\nsummary: For tests.\nfunctions:\n" + entries;
  const EmbeddedFile files[] = {{"abi/targets.yaml", kMiniatureTargets},
                                {"abi/catalog/toys.yaml", family}};
  return LoadCatalog(files);
}

}  // namespace tenon

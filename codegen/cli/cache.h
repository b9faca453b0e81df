// What is made on first use.
#pragma once

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>

#include <filesystem>
#include <string>

#include "codegen/support/error.h"
#include "codegen/support/installation.h"
#include "codegen/support/text.h"

namespace tenon {

// A folder of the user's cache for this very build of Tenon, and for whatever else `key` names.
inline std::filesystem::path CacheFolder(const std::string& kind, const std::string& key = "") {
  namespace fs = std::filesystem;
  llvm::SmallString<128> cache;
  if (!llvm::sys::path::cache_directory(cache))
    Fail("there is no cache folder: set XDG_CACHE_HOME");
  const fs::path code = Installation() / "lib/libtenon_link.so";
  const std::string build = Cat(code.string(), ":", fs::file_size(code), ":",
                                fs::last_write_time(code).time_since_epoch().count(), key);
  return fs::path(cache.c_str()) / "tenon" / Cat(kind, "-", std::hash<std::string>()(build));
}

}  // namespace tenon

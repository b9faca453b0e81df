// The Mojo compiler, and Tenon's package precompiled for it.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "codegen/library/library.h"

namespace tenon {

// A new folder, which goes with all that is in it.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// The `mojo` on the path.
std::string FindMojo();

// Gives what the command printed to standard error, or throws that if it fails.
std::string RunMojo(std::span<const std::string> command);

// tenon.mojoc. It is made once for each compiler and installation, in the user's cache.
std::filesystem::path PrecompiledPackage(const std::string& mojo, Build build);

}  // namespace tenon

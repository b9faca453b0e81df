// Finds the CUDA Toolkit.
#pragma once

#include <string>
#include <string_view>

namespace tenon {

// The path of a file in the Toolkit. That is `cuda_path`, or else the first of $CUDA_HOME,
// $CUDA_PATH, the one whose ptxas is on $PATH, and /usr/local/cuda. Throws if the file is missing.
std::string ToolkitFile(const std::string& cuda_path, std::string_view file,
                        std::string_view needed_by);

// One of the Toolkit's shared libraries. It stays loaded.
class NvidiaLibrary {
 public:
  NvidiaLibrary(const std::string& cuda_path, std::string_view name, std::string_view needed_by);
  void* Find(const char* symbol) const;

 private:
  void* handle_;
};

// A function of the library, with the type that its header declares.
#define TENON_SYMBOL(library, name) reinterpret_cast<decltype(&(name))>((library).Find(#name))

}  // namespace tenon

// Turns a frontend's LLVM IR into PTX, a cubin or optimised IR. docs/linking.md lists the steps.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/link.h"

namespace tenon {

struct LinkInput {
  std::string name;
  std::string_view contents;
};

using Warnings = std::vector<std::string>;

struct LinkOptions {
  std::string arch;
  tenon_link_format format = TENON_LINK_PTX;
  std::span<const tenon_link_kernel> kernels;
  std::string cuda_path;
  int ptx_version = 0;
  bool line_info = false;
  // Leaves out, and names, each kernel that calls a function which the target lacks.
  bool skip_unsupported = false;
  bool checked = false;
  // Told of each input before LLVM reads it, and of null once all are read.
  std::function<void(const LinkInput*)> on_read = [](const LinkInput*) {};
};

// Throws tenon::Error. Several threads may call at once.
std::string Link(std::span<const LinkInput> inputs, const LinkOptions& options, Warnings& warnings);

// Throws if inputs of this many bytes in all are too large. `name` is the last of them.
void CheckInputSize(std::string_view name, size_t bytes);
// Throws if there is no input, or too much.
void CheckInputs(std::span<const LinkInput> inputs);

}  // namespace tenon

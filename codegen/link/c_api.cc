// The implementation of tenon/link.h.
#include <algorithm>
#include <exception>
#include <memory>
#include <new>

#include "codegen/link/linker.h"
#include "codegen/link/read.h"
#include "codegen/link/worker.h"
#include "codegen/support/error.h"
#include "codegen/support/installation.h"
#include "tenon/link.h"

namespace tenon {
namespace {

struct Result : tenon_link_result {
  std::string data_or_error;
  std::string warning_lines;
};

std::string LinkFromC(const tenon_link_input* inputs, size_t count,
                      const tenon_link_options* options, bool checked, Warnings& warnings) {
  if (!inputs && count != 0) Fail("inputs is NULL");
  if (!options) Fail("options is NULL");
  if (!options->arch) Fail("options->arch is NULL");
  if (!options->kernels && options->kernel_count != 0) Fail("options->kernels is NULL");
  if (options->format > TENON_LINK_LLVM_IR) Fail("options->format is no tenon_link_format");
  std::vector<LinkInput> converted;
  for (const tenon_link_input& input : std::span(inputs, count)) {
    std::string name = input.name ? input.name : "input " + std::to_string(converted.size());
    if (!input.data && input.size != 0) Fail("the data of ", name, " is NULL");
    converted.push_back({std::move(name), {static_cast<const char*>(input.data), input.size}});
  }
  const LinkOptions settings = {.arch = options->arch,
                                .format = options->format,
                                .kernels = {options->kernels, options->kernel_count},
                                .cuda_path = options->cuda_path ? options->cuda_path : "",
                                .ptx_version = static_cast<int>(options->ptx_version),
                                .line_info = options->line_info != 0,
                                .checked = checked};
  // LLVM checks text as it parses, but trusts bitcode.
  if (std::ranges::none_of(converted, IsBitcode)) return Link(converted, settings, warnings);
  return LinkInWorker(Installation() / "bin/tenon", converted, settings, warnings);
}

const tenon_link_result* LinkToResult(const tenon_link_input* inputs, size_t input_count,
                                      const tenon_link_options* options, bool checked) try {
  auto result = std::make_unique<Result>();
  Warnings warnings;
  try {
    result->data_or_error = LinkFromC(inputs, input_count, options, checked, warnings);
    result->data = result->data_or_error.c_str();
    result->size = result->data_or_error.size();
  } catch (const std::exception& error) {
    result->data_or_error = error.what();
    result->error = result->data_or_error.c_str();
  }
  for (const std::string& warning : warnings) result->warning_lines += warning + "\n";
  result->warnings = result->warning_lines.c_str();
  return result.release();
} catch (const std::bad_alloc&) {
  return nullptr;
}

}  // namespace
}  // namespace tenon

const tenon_link_result* tenon_link(const tenon_link_input* inputs, size_t input_count,
                                    const tenon_link_options* options) {
  return tenon::LinkToResult(inputs, input_count, options, /*checked=*/false);
}

const tenon_link_result* tenon_link_checked(const tenon_link_input* inputs, size_t input_count,
                                            const tenon_link_options* options) {
  return tenon::LinkToResult(inputs, input_count, options, /*checked=*/true);
}

void tenon_link_free(const tenon_link_result* result) {
  delete static_cast<const tenon::Result*>(result);
}

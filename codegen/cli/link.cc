// tenon link
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <deque>

#include "codegen/cli/command.h"
#include "codegen/cli/crash_guard.h"
#include "codegen/cli/input.h"
#include "codegen/link/linker.h"
#include "codegen/support/error.h"
#include "codegen/support/output.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

void Run();

Command command("link", "Link a frontend's LLVM IR with Tenon, and compile it",
                R"(  tenon link kernel.bc --arch sm_90a -o kernel.cubin
  tenon link gemm.bc core.bc --arch sm_90a --launch-bounds 384,1 --tensor-map gemm=0,1 -o gemm.ptx
  frontend | tenon link - --arch sm_100a --format cubin -o - > kernel.cubin
)",
                Run);

cl::list<std::string> paths(cl::Positional, cl::OneOrMore, cl::desc("<input.bc|input.ll|->..."),
                            cl::sub(command));
cl::opt<std::string> arch("arch", cl::Required, cl::value_desc("target"),
                          cl::desc("The target, such as sm_90a"), cl::sub(command));
cl::opt<std::string> output("o", cl::Required, cl::value_desc("file"),
                            cl::desc("The .ptx, .cubin, .bc or .ll file to write, or -"),
                            cl::sub(command));
cl::opt<std::string> format("format", cl::value_desc("ptx|cubin|bc|ll"),
                            cl::desc("What to write, where the output's name does not say"),
                            cl::sub(command));
cl::list<std::string> kernel_names("kernel", cl::value_desc("name"),
                                   cl::desc("Make this function a kernel"), cl::sub(command));
cl::list<std::string> launch_bounds("launch-bounds", cl::value_desc("[kernel=]threads[,blocks]"),
                                    cl::desc("Most threads per block, and least blocks per SM"),
                                    cl::sub(command));
cl::list<std::string> cluster_dims("cluster-dims", cl::value_desc("[kernel=]x[,y[,z]]"),
                                   cl::desc("Blocks per cluster"), cl::sub(command));
cl::list<std::string> tensor_maps(
    "tensor-map", cl::value_desc("[kernel=]index,..."),
    cl::desc("Pointer parameters, counted from 0, that become tensor maps passed by value"),
    cl::sub(command));
cl::opt<std::string> ptx_version("ptx-version", cl::value_desc("major.minor"),
                                 cl::desc("The PTX version to write"), cl::sub(command));
cl::opt<bool> line_info("line-info", cl::desc("Keep source lines in a cubin too, for profilers"),
                        cl::sub(command));
cl::opt<bool> skip_unsupported("skip-unsupported",
                               cl::desc("Leave out each kernel that calls what the target lacks"),
                               cl::sub(command));
cl::opt<bool> checked("checked", cl::desc(kCheckedHelp), cl::sub(command));
cl::opt<bool> fatal_warnings("fatal-warnings", cl::desc("Fail on any warning"), cl::sub(command));
cl::opt<std::string> cuda_path("cuda-path", cl::value_desc("folder"),
                               cl::desc("The CUDA Toolkit, for ptxas and libdevice"),
                               cl::sub(command));

tenon_link_format Format() {
  if (format.empty() && output == "-") return TENON_LINK_PTX;
  const std::string name =
      format.empty() ? llvm::sys::path::extension(output).substr(1).lower() : format.getValue();
  if (name == "ptx") return TENON_LINK_PTX;
  if (name == "cubin") return TENON_LINK_CUBIN;
  if (name == "bc") return TENON_LINK_BITCODE;
  if (name == "ll") return TENON_LINK_LLVM_IR;
  if (!format.empty()) throw UsageError("--format takes ptx, cubin, bc or ll, not " + format);
  throw UsageError("cannot tell what to write to " + output +
                   ": end its name in .ptx, .cubin, .bc or .ll, or give --format");
}

[[noreturn]] void BadValue(const cl::Option& option, llvm::StringRef value) {
  throw UsageError(
      ("--" + option.ArgStr + " takes " + option.ValueStr + ", not \"" + value + "\"").str());
}

int PtxVersion() {
  if (ptx_version.empty()) return 0;
  const auto [major_text, minor_text] = llvm::StringRef(ptx_version).split('.');
  uint8_t major = 0;
  uint8_t minor = 0;
  if (major_text.getAsInteger(10, major) || minor_text.getAsInteger(10, minor) || major == 0 ||
      minor > 9) {
    BadValue(ptx_version, ptx_version);
  }
  return major * 10 + minor;
}

class KernelSettings {
 public:
  KernelSettings() {
    for (const std::string& name : kernel_names) settings_.push_back({.name = name.c_str()});
    for (const std::string& value : launch_bounds) {
      const auto numbers = Add(launch_bounds, value, /*max_count=*/2, /*min=*/1, UINT32_MAX);
      settings_.back().max_threads = numbers[0];
      settings_.back().min_blocks = numbers.size() > 1 ? numbers[1] : 0;
    }
    for (const std::string& value : cluster_dims) {
      const auto numbers = Add(cluster_dims, value, /*max_count=*/3, /*min=*/1, UINT32_MAX);
      std::ranges::copy(numbers, settings_.back().cluster_dims);
    }
    for (const std::string& value : tensor_maps) {
      for (const uint32_t index : Add(tensor_maps, value, /*max_count=*/64, /*min=*/0, 63)) {
        settings_.back().tensor_maps |= uint64_t{1} << index;
      }
    }
  }

  std::span<const tenon_link_kernel> get() const { return settings_; }

 private:
  // Starts a setting for "[kernel=]a,b,...", and returns the numbers.
  std::vector<uint32_t> Add(const cl::Option& option, llvm::StringRef value, size_t max_count,
                            uint32_t min, uint32_t max) {
    const size_t equals = value.rfind('=');
    const bool named = equals != llvm::StringRef::npos;
    settings_.push_back(
        {.name = named ? names_.emplace_back(value.take_front(equals)).c_str() : nullptr});
    std::vector<uint32_t> numbers;
    for (const llvm::StringRef text : llvm::split(value.substr(named ? equals + 1 : 0), ',')) {
      uint32_t& number = numbers.emplace_back();
      if (text.trim().getAsInteger(10, number) || number < min || number > max) {
        BadValue(option, value);
      }
    }
    if (numbers.empty() || numbers.size() > max_count) BadValue(option, value);
    return numbers;
  }

  std::deque<std::string> names_;
  std::vector<tenon_link_kernel> settings_;
};

void Run() {
  const KernelSettings kernels;
  const LinkOptions options = {.arch = arch,
                               .format = Format(),
                               .kernels = kernels.get(),
                               .cuda_path = cuda_path,
                               .ptx_version = PtxVersion(),
                               .line_info = line_info,
                               .skip_unsupported = skip_unsupported,
                               .checked = checked,
                               .on_read = GuardAgainstCrash};
  std::deque<std::string> contents;
  std::vector<LinkInput> inputs;
  size_t bytes = 0;
  for (const std::string& path : paths) {
    if (path != "-" && output != "-" && fs::equivalent(path, output.getValue())) {
      throw UsageError("the output would overwrite the input " + path);
    }
    const std::string name = InputName(path);
    const auto check_size = [&](size_t size) { CheckInputSize(name, bytes + size); };
    inputs.push_back({name, contents.emplace_back(ReadInput(path, check_size))});
    bytes += contents.back().size();
  }
  Warnings warnings;
  const std::string result = Link(inputs, options, warnings);
  for (const std::string& warning : warnings) llvm::errs() << "tenon: warning: " << warning << "\n";
  if (fatal_warnings && !warnings.empty()) Fail("stopped by --fatal-warnings");
  WriteOutput(output, result);
}

}  // namespace
}  // namespace tenon

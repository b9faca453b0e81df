#include "codegen/cli/run_session.h"

#include "codegen/cli/command.h"
#include "codegen/cli/run_host.h"
#include "codegen/support/text.h"

namespace tenon::run {
namespace {

template <typename T>
std::string BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};  // NOLINT(bugprone-sizeof-expression)
}

std::string ChooseKernel(tenon_module* module, const std::string& file, std::string name) {
  using Names = std::vector<std::string>;
  Names names;
  const auto add = [](const char* found, void* all) { static_cast<Names*>(all)->push_back(found); };
  Check(HOST(tenon_module_list_kernels)(module, add, &names), file);
  if (names.empty()) Fail(file, " has no kernel. In LLVM IR, --kernel NAME makes a function one");
  if (name.empty() && names.size() == 1) return names[0];
  if (llvm::is_contained(names, name)) return name;
  constexpr size_t kMostListed = 20;
  if (names.size() > kMostListed) {
    names[kMostListed] = Cat("and ", names.size() - kMostListed, " more");
    names.resize(kMostListed + 1);
  }
  throw UsageError(Cat(file, name.empty() ? " has several kernels" : " has no kernel " + name,
                       "; give --kernel one of ", Join(names, ", ")));
}

}  // namespace

Session::Session(tenon_device* device, const std::string& file, std::string_view image,
                 std::string kernel)
    : device_(device, HOST(tenon_device_close)), module_(nullptr, HOST(tenon_module_unload)) {
  tenon_module* module = nullptr;
  Check(HOST(tenon_module_load)(device, image.data(), image.size(), &module), file);
  module_.reset(module);
  kernel_name_ = ChooseKernel(module, file, std::move(kernel));
  Check(HOST(tenon_module_get_kernel)(module, kernel_name_.c_str(), &kernel_), file);
}

Session::~Session() {
  for (void* allocation : allocations_) HOST(tenon_memory_free)(device(), allocation);
}

std::span<const tenon_param> Session::params() const {
  const tenon_param* params = nullptr;
  uint32_t count = 0;
  Check(HOST(tenon_kernel_get_params)(kernel_, &params, &count));
  return {params, count};
}

void* Session::Allocate(std::string_view contents, size_t bytes, const std::string& label) {
  void*& memory = allocations_.emplace_back();
  Check(HOST(tenon_memory_allocate)(device(), bytes, &memory), label);
  Check(HOST(tenon_memory_copy)(device(), memory, contents.data(), contents.size(), nullptr),
        label);
  return memory;
}

void Session::Upload(std::span<const Argument> arguments) {
  arguments_ = arguments;
  for (const Argument& argument : arguments) {
    void* buffer = argument.kind == Argument::kSame ? buffers_[argument.same] : nullptr;
    const bool is_value =
        argument.kind == Argument::kNumber || (argument.by_value && !argument.map);
    if (argument.kind == Argument::kBuffer && !is_value) {
      buffer = Allocate(argument.array.data, argument.array.bytes(), argument.label);
    }
    std::string value = is_value ? argument.array.data : BytesOf(buffer);
    if (argument.map) {
      tenon_tensor_map_desc desc = *argument.map;
      desc.base = buffer;
      value.resize(sizeof(tenon_tensor_map));
      if (HOST(tenon_tensor_map_encode)(device(), &desc, value.data()) != TENON_OK) {
        throw UsageError(Cat(argument.label, ": ", LastHostError(),
                             " (these indices count dimensions from the last)"));
      }
      if (!argument.by_value) value = BytesOf(Allocate(value, value.size(), argument.label));
    }
    buffers_.push_back(buffer);
    values_.push_back(std::move(value));
  }
}

bool Session::Launch(const tenon_launch_config& config, uint64_t count) {
  tenon_status status = TENON_OK;
  for (uint64_t launch = 0; launch < count && status == TENON_OK; ++launch) {
    std::vector<tenon_arg> args;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i].kind == Argument::kState) {
        void* state = nullptr;
        Check(HOST(tenon_clc_get_state)(device(), config.stream, &state));
        values_[i] = BytesOf(state);
      }
      const tenon_param param = arguments_[i].param;
      args.push_back({values_[i].data(), param.size, param.kind, 1});
    }
    status = HOST(tenon_launch)(kernel_, &config, args.data(), args.size());
  }
  if (status == TENON_OK) status = HOST(tenon_device_synchronize)(device());
  if (status == TENON_ERROR_INVALID_ARGUMENT) throw UsageError(LastHostError());
  if (status != TENON_ERROR_KERNEL_FAULT) Check(status);
  return status == TENON_OK;
}

Array Session::Download(size_t argument) const {
  Array array = {arguments_[argument].array.type, arguments_[argument].array.shape};
  array.data.resize(array.bytes());
  Check(HOST(tenon_memory_copy)(device(), array.data.data(), buffers_[argument], array.data.size(),
                                nullptr));
  return array;
}

}  // namespace tenon::run

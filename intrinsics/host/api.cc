// The C functions for errors, devices, streams, memory and modules, over any back end.
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "intrinsics/host/backend.h"
#include "intrinsics/host/checked_module.h"

namespace tenon::host {
namespace {

constexpr size_t kMaxModuleBytes = size_t{1} << 30;

thread_local std::string last_error;

std::string ReadModuleFile(const char* path) {
  const auto fail = [&] {
    const std::error_code error(errno, std::generic_category());
    Fail(error == std::errc::no_such_file_or_directory ? TENON_ERROR_NOT_FOUND : TENON_ERROR_SYSTEM,
         "cannot read ", path, ": ", error.message());
  };
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "rbe"), std::fclose);
  if (!file) fail();
  const auto require_small = [&](uintmax_t bytes) {
    Require(bytes <= kMaxModuleBytes, path, " is larger than the limit of 1 GiB");
  };
  // A pipe has no size until it has been read.
  if (std::filesystem::is_regular_file(path)) require_small(std::filesystem::file_size(path));
  std::string image;
  std::array<char, 16384> chunk;
  while (!std::feof(file.get())) {
    image.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    if (std::ferror(file.get())) fail();
    require_small(image.size());
  }
  return image;
}

tenon_module* Load(tenon_device& device, std::string_view image) {
  if (image.empty()) Fail(TENON_ERROR_INVALID_MODULE, "the module is empty");
  std::unique_ptr<tenon_module> module = CheckedModule::Load(device, image);
  module->device = &device;
  module->signatures = ReadPtxSignatures(image);
  return module.release();
}

// A result that is null unless the call succeeds.
template <typename T>
T*& Result(T** pointer, const char* name) {
  return NotNull(pointer, name) = nullptr;
}

}  // namespace

tenon_status ReportException(const char* function) noexcept {
  const auto report = [&](tenon_status status, const char* message) {
    last_error = std::string(function) + ": " + message;
    return status;
  };
  try {
    throw;
  } catch (const Error& error) {
    return report(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return report(TENON_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(TENON_ERROR_SYSTEM, error.what());
  }
}

}  // namespace tenon::host

using tenon::host::Fail;
using tenon::host::Guard;
using tenon::host::NotNull;
using tenon::host::Require;
using tenon::host::Result;

const char* tenon_last_error() { return tenon::host::last_error.c_str(); }

void tenon_device_close(tenon_device* device) {
  if (device == nullptr) return;
  device->launch_control.reset();
  device->check_reports.reset();
  delete device;
}

tenon_status tenon_device_get_info(tenon_device* device, tenon_device_info* info) {
  return Guard(__func__, [&] { NotNull(info, "info") = NotNull(device, "device").info; });
}

tenon_status tenon_device_get_ordinal(tenon_device* device, int32_t* ordinal) {
  return Guard(__func__, [&] { NotNull(ordinal, "ordinal") = NotNull(device, "device").ordinal; });
}

tenon_status tenon_device_synchronize(tenon_device* device) {
  return Guard(__func__, [&] { NotNull(device, "device").Synchronize(); });
}

tenon_status tenon_stream_create(tenon_device* device, tenon_stream* stream) {
  return Guard(__func__, [&] {
    tenon_stream& result = Result(stream, "stream");
    result = NotNull(device, "device").CreateStream();
  });
}

tenon_status tenon_stream_destroy(tenon_device* device, tenon_stream stream) {
  return Guard(__func__, [&] {
    if (stream != nullptr) NotNull(device, "device").DestroyStream(stream);
  });
}

tenon_status tenon_stream_synchronize(tenon_device* device, tenon_stream stream) {
  return Guard(__func__, [&] { NotNull(device, "device").SynchronizeStream(stream); });
}

tenon_status tenon_stream_wait(tenon_device* device, tenon_stream stream, tenon_stream other) {
  return Guard(__func__, [&] { NotNull(device, "device").WaitForStream(stream, other); });
}

tenon_status tenon_stream_is_capturing(tenon_device* device, tenon_stream stream,
                                       int32_t* is_capturing) {
  return Guard(__func__, [&] {
    int32_t& result = NotNull(is_capturing, "is_capturing") = 0;
    // The default stream cannot be captured, and asking about it can end another's capture.
    if (stream != nullptr) result = NotNull(device, "device").IsCapturing(stream) ? 1 : 0;
  });
}

tenon_status tenon_graph_hold(tenon_device* device, tenon_stream stream, void (*release)(void*),
                              void* object) {
  return Guard(__func__, [&] {
    Require(release != nullptr, "release is null");
    const std::shared_ptr<void> held(object, release);
    Require(stream != nullptr && NotNull(device, "device").IsCapturing(stream),
            "the stream is not being captured");
    device->HoldForGraph(stream, held);
  });
}

tenon_status tenon_memory_allocate(tenon_device* device, size_t bytes, void** pointer) {
  return Guard(__func__, [&] {
    void*& result = Result(pointer, "pointer");
    if (bytes != 0) result = NotNull(device, "device").Allocate(bytes);
  });
}

tenon_status tenon_memory_free(tenon_device* device, void* pointer) {
  return Guard(__func__, [&] {
    if (pointer != nullptr) NotNull(device, "device").Free(pointer);
  });
}

tenon_status tenon_memory_copy(tenon_device* device, void* destination, const void* source,
                               size_t bytes, tenon_stream stream) {
  return Guard(__func__, [&] {
    if (bytes == 0) return;
    Require(destination != nullptr, "destination is null");
    Require(source != nullptr, "source is null");
    NotNull(device, "device").Copy(destination, source, bytes, stream);
  });
}

tenon_status tenon_memory_fill(tenon_device* device, void* destination, uint8_t value, size_t bytes,
                               tenon_stream stream) {
  return Guard(__func__, [&] {
    if (bytes == 0) return;
    Require(destination != nullptr, "destination is null");
    NotNull(device, "device").Fill(destination, value, bytes, stream);
  });
}

tenon_status tenon_module_load(tenon_device* device, const void* image, size_t bytes,
                               tenon_module** module) {
  return Guard(__func__, [&] {
    tenon_module*& result = Result(module, "module");
    Require(image != nullptr || bytes == 0, "image is null");
    Require(bytes <= tenon::host::kMaxModuleBytes, "bytes is ", bytes, "; the limit is 1 GiB");
    result = tenon::host::Load(NotNull(device, "device"), {static_cast<const char*>(image), bytes});
  });
}

tenon_status tenon_module_load_file(tenon_device* device, const char* path, tenon_module** module) {
  return Guard(__func__, [&] {
    tenon_module*& result = Result(module, "module");
    const std::string image = tenon::host::ReadModuleFile(&NotNull(path, "path"));
    try {
      result = tenon::host::Load(NotNull(device, "device"), image);
    } catch (const tenon::host::Error& error) {
      Fail(error.status(), path, ": ", error.what());
    }
  });
}

void tenon_module_unload(tenon_module* module) {
  if (module == nullptr) return;
  if (module->checks) module->checks->BeforeUnload(*module);
  module->kernels.clear();
  delete module;
}

tenon_status tenon_module_get_kernel(tenon_module* module, const char* name,
                                     tenon_kernel** kernel) {
  return Guard(__func__, [&] {
    tenon_kernel*& result = Result(kernel, "kernel");
    Require(name != nullptr, "name is null");
    const std::lock_guard lock(NotNull(module, "module").mutex);
    auto known = module->kernels.find(name);
    if (known == module->kernels.end()) {
      std::unique_ptr<tenon_kernel> found = module->FindKernel(name);
      if (!found) Fail(TENON_ERROR_NOT_FOUND, "the module has no kernel named '", name, "'");
      found->device = module->device;
      found->name = name;
      found->checks = module->checks.get();
      if (const auto entry = module->signatures.find(name); entry != module->signatures.end()) {
        found->params = entry->second ? &*entry->second : nullptr;
      }
      known = module->kernels.emplace(name, std::move(found)).first;
    }
    result = known->second.get();
  });
}

tenon_status tenon_module_list_kernels(tenon_module* module, void (*visit)(const char*, void*),
                                       void* context) {
  return Guard(__func__, [&] {
    Require(visit != nullptr, "visit is null");
    std::vector<std::string> names;
    for (const auto& [name, params] : NotNull(module, "module").signatures) names.push_back(name);
    if (names.empty()) {
      const std::lock_guard lock(module->mutex);
      names = module->BinaryKernelNames();
      std::ranges::sort(names);
    }
    for (const std::string& name : names) visit(name.c_str(), context);
  });
}

tenon_status tenon_kernel_get_params(tenon_kernel* kernel, const tenon_param** params,
                                     uint32_t* count) {
  return Guard(__func__, [&] {
    const std::span<const tenon_param> list =
        NotNull(kernel, "kernel").params != nullptr ? *kernel->params : kernel->BinaryParams();
    NotNull(params, "params") = list.data();
    NotNull(count, "count") = list.size();
  });
}

tenon_status tenon_kernel_get_info(tenon_kernel* kernel, tenon_kernel_info* info) {
  return Guard(__func__, [&] { NotNull(info, "info") = NotNull(kernel, "kernel").info; });
}

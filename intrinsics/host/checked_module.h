// The host's side of a module that has the checked build: its reports, its limit and its trace.
#pragma once

#include <atomic>
#include <optional>

#include "intrinsics/host/backend.h"
#include "intrinsics/host/wait_trace.h"
#include "tenon/check_state.h"

namespace tenon::host {

class CheckedModule {
 public:
  // Loads any image, and gives the module its `checks` if it needs them.
  static std::unique_ptr<tenon_module> Load(tenon_device& device, std::string_view image);

  CheckedModule(tenon_device& device, void* variable, std::optional<WaitTrace> trace,
                Glossary glossary, void* barriers);

  void Launch(tenon_kernel& kernel, const tenon_launch_config& config,
              std::span<const tenon_arg> args);
  void BeforeUnload(tenon_module& module) noexcept;

 private:
  void WriteState() const;

  tenon_device& device_;
  void* variable_;
  void* barriers_;  // null unless its reports are inlined
  std::shared_ptr<const Glossary> glossary_;
  tenon_check_state state_ = {};
  std::optional<WaitTrace> trace_;
  std::atomic<const char*> last_kernel_ = nullptr;
};

}  // namespace tenon::host

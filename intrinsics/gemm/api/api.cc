// tenon/gemm.h
#include "intrinsics/gemm/api/description.h"
#include "intrinsics/gemm/gemm.h"
#include "intrinsics/gemm/launch/rows.h"
#include "intrinsics/gemm/rules.h"
#include "intrinsics/host/internal.h"

struct tenon_gemm : tenon::gemm::Gemm {
  using Gemm::Gemm;
};

namespace tenon::gemm {
namespace {

template <class T>
T& NotNull(T* pointer, std::string_view name) {
  Require(pointer != nullptr, name, " is null");
  return *pointer;
}

tenon_status Guard(const char* function, const auto& body) noexcept {
  const auto fail = [&](tenon_status status, const char* message) {
    if (std::string_view(message).starts_with(kMessagePrefix)) message += kMessagePrefix.size();
    return tenon_internal_fail(status, function, message);
  };
  try {
    body();
    return TENON_OK;
  } catch (const Unsupported& error) {
    return fail(TENON_ERROR_UNSUPPORTED, error.what());
  } catch (const std::invalid_argument& error) {
    return fail(TENON_ERROR_INVALID_ARGUMENT, error.what());
  } catch (const host::Error& error) {
    return fail(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(TENON_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return fail(TENON_ERROR_SYSTEM, error.what());
  }
}

tenon_status LaunchRows(const char* function, tenon_gemm* gemm, const auto* desc,
                        const Queue& queue) {
  return Guard(function, [&] {
    NotNull(gemm, "gemm").WithCall(queue, [&](Call& call) { Launch(call, NotNull(desc, "desc")); });
  });
}

}  // namespace
}  // namespace tenon::gemm

using tenon::gemm::Guard;
using tenon::gemm::LaunchRows;
using tenon::gemm::NotNull;
using tenon::gemm::ToProblem;

tenon_status tenon_gemm_create(tenon_device* device, tenon_gemm** gemm) {
  return Guard(__func__, [&] {
    NotNull(gemm, "gemm") = nullptr;
    tenon::gemm::Require(device != nullptr, "device is null");
    const bool simulated = tenon::host::GetInfo(device).is_simulator != 0;
    *gemm = new tenon_gemm(
        device, simulated ? tenon::embedded::GemmForSimulator() : tenon::embedded::GemmForGpu());
  });
}

void tenon_gemm_destroy(tenon_gemm* gemm) { delete gemm; }

tenon_status tenon_gemm_run(tenon_gemm* gemm, const tenon_gemm_desc* desc,
                            const tenon_gemm_workspace* workspace, tenon_stream stream) {
  return Guard(__func__, [&] {
    NotNull(gemm, "gemm").Run(ToProblem(NotNull(desc, "desc")), {stream, workspace});
  });
}

tenon_status tenon_gemm_get_workspace_bytes(tenon_gemm* gemm, const tenon_gemm_desc* desc,
                                            size_t* bytes) {
  return Guard(__func__, [&] {
    size_t& result = NotNull(bytes, "bytes") = 0;
    result = NotNull(gemm, "gemm").WorkspaceBytes(ToProblem(NotNull(desc, "desc")));
  });
}

tenon_status tenon_gemm_route(tenon_gemm* gemm, const tenon_gemm_route_desc* desc,
                              const tenon_gemm_workspace* workspace, tenon_stream stream) {
  return LaunchRows(__func__, gemm, desc, {stream, workspace});
}

tenon_status tenon_gemm_sum_rows(tenon_gemm* gemm, const tenon_gemm_sum_rows_desc* desc,
                                 tenon_stream stream) {
  return LaunchRows(__func__, gemm, desc, {stream});
}

tenon_status tenon_gemm_gate_backward(tenon_gemm* gemm, const tenon_gemm_gate_backward_desc* desc,
                                      tenon_stream stream) {
  return LaunchRows(__func__, gemm, desc, {stream});
}

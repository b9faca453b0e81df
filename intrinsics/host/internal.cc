#include "intrinsics/host/internal.h"

#include "intrinsics/host/backend.h"

tenon_status tenon_internal_fail(tenon_status status, const char* function, const char* message) {
  return tenon::host::Guard(function, [&] { throw tenon::host::Error(status, message); });
}

tenon_status tenon_internal_identify_stream(tenon_device* device, tenon_stream stream,
                                            uint64_t* capture, uint64_t* id) {
  return tenon::host::Guard("identifying the stream", [&] {
    const bool capturing = stream != nullptr && device->IsCapturing(stream);
    *capture = capturing ? device->CaptureId(stream) + 1 : 0;
    // The driver refuses to give a stream's id during a capture.
    *id = capturing ? reinterpret_cast<uintptr_t>(stream) : device->StreamId(stream);
  });
}

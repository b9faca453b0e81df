// What Tenon's other shared libraries need of the host library beyond its public API. They cannot
// call a back end themselves, since each has its own C++ runtime and no exception may cross.
#pragma once

#include "tenon/host.h"

extern "C" {

// Sets tenon_last_error, and returns `status`.
tenon_status tenon_internal_fail(tenon_status status, const char* function, const char* message);

// Work with equal numbers runs in the order that it was queued. `capture` is zero unless the stream
// is being captured into a graph.
tenon_status tenon_internal_identify_stream(tenon_device* device, tenon_stream stream,
                                            uint64_t* capture, uint64_t* id);
}

// What every other timing includes: a launch of a kernel that does nothing.
#include "tests/bench/bench.h"

namespace tenon::bench {

TENON_BENCH(launch) {
  if (!bench.Selected("launch/empty")) return;
  tenon_kernel* kernel = bench.GetKernel("empty", "empty");
  const tenon_device_info info = host::GetInfo(bench.device());
  const tenon_launch_config plain = {.grid = {info.multiprocessors / 2 * 2}, .block = {384}};
  tenon_launch_config full = plain;
  full.shared_bytes = info.shared_bytes;
  tenon_launch_config clustered = full;
  clustered.cluster = {2};
  bench.Compare({.name = "launch/empty",
                 .contestants = {{"plain", [&] { host::Launch(kernel, plain); }},
                                 {"all shared memory", [&] { host::Launch(kernel, full); }},
                                 {"and clusters", [&] { host::Launch(kernel, clustered); }}}});
}

}  // namespace tenon::bench

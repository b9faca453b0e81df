// Every way for a case to end. They run in order of name.
#include <unistd.h>

#include <csignal>

#include "tests/conformance/case.h"

namespace tenon::conform {
namespace {

Buffer<int32_t> Count(Context& c, size_t size, int32_t first) {
  const auto out = c.Output<int32_t>(size);
  c.Launch(c.Kernel("count"), {.grid = {1}, .block = {6}}, out, first);
  return out;
}

}  // namespace

TENON_CASE(bad, crashes, "") {
  c.Note("a \"quoted\"\tnote <&>");
  std::raise(SIGKILL);
}
TENON_CASE(bad, differs, "") { c.Expect(Count(c, 8, 0), {0, 1, 2, 3, 4, 5, -6, 7}, "out", 4); }
TENON_CASE(bad, hangs, "") {
  c.Note("step ", 7);
  pause();
}
TENON_CASE(bad, lacks_its_kernel, "") { c.Kernel(); }
TENON_CASE(bad, overruns, "") { Count(c, 5, 0); }
TENON_CASE(bad, underruns, "") { Count(c, 6, -1); }
TENON_CASE(bad, twin_that_works, "", .must_fail = "differs") { Count(c, 6, 0); }
TENON_CASE(bad, twin_that_fails_otherwise, "", .must_fail = "differs") { c.Fail("another cause"); }

TENON_CASE(good, counts, "") { c.Expect(Count(c, 6, 0), {0, 1, 2, 3, 4, 5}); }
TENON_CASE(good, needs_a_gpu, "", .backends = kGpuOnly) { c.Fail("it ran"); }
TENON_CASE(good, on_blackwell, "", .target = "sm_100a") {
  c.Check(host::GetInfo(c.device()).sm == 100, "another target");
}
TENON_CASE(good, twin, "", .must_fail = "deadlock|guard zone") { Count(c, 5, 0); }

TENON_CASE(seeded, one_in_ten, "") { c.Check(c.Random(0, 9) != 0, "drew ", c.Random(0, 1 << 30)); }

}  // namespace tenon::conform

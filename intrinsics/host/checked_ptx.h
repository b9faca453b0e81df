// What the checked build needs that only its finished PTX can give, whoever then launches it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::host {

// Gives each check its source line, and has lanes note their exit. A second call changes nothing.
std::string CompleteChecks(std::string_view ptx);

// For a cubin, which calls the reporter: that needs more registers than setmaxnreg may leave.
std::string WithoutSetmaxnreg(std::string_view ptx);

// A block of PTX on one line, with `values` in place of #0 to #9. `a_` to `d_`, `wide_`, `address_`
// and `p_` are its scratch registers. In complete PTX it may load `tenon_who` from local memory,
// which is laid out as tenon_check_report from `warp` to `grid`.
std::string Snippet(std::string_view pattern, const std::vector<std::string>& values = {});

// For a snippet: sets a_ to the block's rank in the grid, by way of b_ and c_.
inline constexpr const char* kBlockRank = R"(
mov.u32 a_, %ctaid.z; mov.u32 b_, %nctaid.y; mov.u32 c_, %ctaid.y; mad.lo.u32 a_, a_, b_, c_;
mov.u32 b_, %nctaid.x; mov.u32 c_, %ctaid.x; mad.lo.u32 a_, a_, b_, c_;)";

}  // namespace tenon::host

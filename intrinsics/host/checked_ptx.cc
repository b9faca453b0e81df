#include "intrinsics/host/checked_ptx.h"

#include <cstddef>

#include "intrinsics/host/ptx_editor.h"
#include "tenon/check_state.h"

namespace tenon::host {
namespace {

using Operands = PtxEditor::Operands;

// Each of a kernel's hundreds of checks would otherwise work this out, or ptxas would keep it in
// registers. The store's offset is a zero that ptxas cannot see, so that it stays in memory.
std::string RememberWho() {
  return " .local .align 16 .b8 tenon_who[16]; " + Snippet(std::string(kBlockRank) + R"(
.reg .b32 thread_, threads_;
mov.u32 d_, %tid.z; mov.u32 b_, %ntid.y; mov.u32 c_, %tid.y; mad.lo.u32 thread_, d_, b_, c_;
mov.u32 d_, %ntid.x; mov.u32 c_, %tid.x; mad.lo.u32 thread_, thread_, d_, c_;
mov.u32 c_, %ntid.z; mul.lo.u32 b_, b_, d_; mul.lo.u32 threads_, b_, c_;
add.u32 b_, threads_, 31; shr.u32 b_, b_, 5; shr.u32 c_, thread_, 5; mad.lo.u32 a_, a_, b_, c_;
mad.lo.u32 b_, threads_, 65536, thread_;
mov.u32 c_, %dynamic_smem_size; shr.u32 c_, c_, 24;
mov.u64 address_, tenon_who; mad.wide.u32 address_, c_, 16, address_;
mov.u32 c_, %nctaid.x; mov.u32 d_, %nctaid.y; st.local.v4.u32 [address_], {a_, b_, c_, d_};)");
}

// From the warp's rank in a_, sets address_ to its tenon_check_lanes, and a_ to what tells it from
// that entry's other owners.
std::string FindLanes() {
  return Substitute(
      R"(
and.b32 b_, a_, #0; mov.u64 address_, tenon_check_lanes; mad.wide.u32 address_, b_, #1, address_;
mov.u64 wide_, %gridid; cvt.u32.u64 b_, wide_; mad.lo.u32 a_, b_, 0x9e3779b1, a_;)",
      {std::to_string(TENON_CHECK_WARPS - 1), std::to_string(sizeof(tenon_check_lanes))});
}

// Shuffles, votes and reductions are checked all or none, since lanes may meet at two copies. Each
// check takes ptxas some 40 ms, and registers that wgmma's accumulators do not leave.
bool CanCheckExchanges(std::string_view ptx) {
  constexpr int kMostExchanges = 64;
  if (ptx.find("wgmma.mma_async") != std::string_view::npos) return false;
  size_t at = 0;
  for (int i = 0; i <= kMostExchanges; ++i, ++at) {
    at = ptx.find("// tenon_check exchange", at);
    if (at == std::string_view::npos) return true;
  }
  return false;
}

// A lane that has exited, or never existed, is not waited for. No instruction tells which those
// are.
void TrackLanes(PtxEditor& editor) {
  static_assert(offsetof(tenon_check_lanes, exited) == 4 && sizeof(tenon_check_lanes) == 32);
  const std::string load_warp = "ld.local.u32 a_, [tenon_who];";
  editor.declarations += " .global .align 16 .b8 tenon_check_lanes[" +
                         std::to_string(TENON_CHECK_WARPS * sizeof(tenon_check_lanes)) + "];";
  editor.kernel_prologue += Snippet(load_warp + FindLanes() + R"(
activemask.b32 b_; not.b32 b_, b_; mov.u32 c_, 0;
st.relaxed.gpu.global.v4.u32 [address_], {a_, b_, c_, c_};
st.relaxed.gpu.global.v4.u32 [address_+16], {c_, c_, c_, c_};)");
  // The reduction shows ptxas that the lanes agree. After a wait in which they might not, it would
  // never again take the warp to be converged.
  editor.on_mark["lanes"] = [=](const Operands& operands) {
    return Snippet(load_warp + "activemask.b32 b_; redux.sync.max.u32 a_, a_, b_;" + FindLanes() +
                       "mov.u64 #0, address_; mov.u32 #1, a_;",
                   operands);
  };
  editor.on_statement = [=](const PtxEditor::Statement& statement) -> std::string {
    const bool returns = statement.opcode == "ret" || statement.opcode == "ret.uni";
    if (statement.opcode != "exit" && !(statement.is_in_kernel && returns)) return "";
    // Nobody waits for a warp that leaves whole. Under a guard, active lanes may stay.
    const std::string unless_whole =
        statement.guard.empty()
            ? "activemask.b32 d_; setp.eq.u32 p_, d_, 0xffffffff; @p_ bra whole_;"
            : "";
    return Snippet(unless_whole + load_warp + FindLanes() +
                       "mov.u32 d_, %lanemask_eq; "
                       "#0 red.relaxed.gpu.global.or.b32 [address_+4], d_; whole_:",
                   {std::string(statement.guard)}) +
           std::string(statement.text);
  };
}

}  // namespace

std::string Snippet(std::string_view pattern, const std::vector<std::string>& values) {
  return "{ .reg .b32 a_, b_, c_, d_; .reg .b64 wide_, address_; .reg .pred p_; " +
         Substitute(pattern, values) + " } ";
}

std::string WithoutSetmaxnreg(std::string_view ptx) {
  PtxEditor editor(ptx);
  editor.on_statement = [](const PtxEditor::Statement& statement) -> std::string {
    return statement.opcode.starts_with("setmaxnreg.") ? " " : "";
  };
  return editor.Finish();
}

std::string CompleteChecks(std::string_view ptx) {
  if (ptx.find("tenon_who") != ptx.npos || ptx.find("// tenon_check ") == ptx.npos) {
    return std::string(ptx);
  }
  PtxEditor editor(ptx);
  editor.kernel_prologue = editor.function_prologue = RememberWho();
  std::map<std::string, std::string> names;
  const auto point_at = [&](const std::string& text, const Operands& operands) -> std::string {
    if (text.empty()) return "";
    const auto [found, is_new] =
        names.try_emplace(text, "tenon_check_text_" + std::to_string(names.size()));
    if (is_new) {
      std::string& out = editor.declarations;
      out += " .global .b8 " + found->second + "[" + std::to_string(text.size() + 1) + "] = {";
      for (const unsigned char byte : text) out += std::to_string(byte) + ",";
      out += "0};";
    }
    return Substitute("cvta.global.u64 #0, ", operands) + found->second + ";";
  };
  editor.on_mark["place"] = [&](const Operands& to) { return point_at(editor.Place(), to); };
  editor.on_mark["function"] = [&](const Operands& to) { return point_at(editor.Function(), to); };
  if (ptx.find("// tenon_check lanes") != ptx.npos) TrackLanes(editor);
  if (!CanCheckExchanges(ptx)) {
    editor.on_mark["exchange"] = [](const Operands& to) {
      return Substitute("mov.u64 #0, 0;", to);
    };
  }
  return editor.Finish();
}

}  // namespace tenon::host

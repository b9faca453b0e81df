#include "intrinsics/host/inline_reports.h"

#include <bit>
#include <cstddef>

#include "intrinsics/host/checked_ptx.h"
#include "intrinsics/host/ptx_editor.h"

namespace tenon::host {
namespace {

using Operands = PtxEditor::Operands;
using std::to_string;

static_assert(offsetof(tenon_check_state, reports) == 8 &&
              offsetof(tenon_check_state, reporters) == 16);
static_assert(offsetof(tenon_check_report, warp) == 16 &&
              offsetof(tenon_check_report, values) == 32 &&
              offsetof(tenon_check_report, zero) == 56 && sizeof(tenon_check_report) == 512);
static_assert(offsetof(tenon_traced_wait, function) == 16 && sizeof(tenon_traced_wait) == 32);

// Its operands are the texts and the values. A kernel has hundreds of copies, so it is short, and
// takes few registers: the warp's rank chooses the slot, any lane may win, and nothing is fenced.
std::string WriteReport(bool is_wait) {
  // Lane 0 may wait at one place, and the rest at another.
  const std::string slot = is_wait ? "activemask.b32 slot_; and.b32 slot_, slot_, 1; "
                                     "mad.lo.u32 slot_, a_, 2, slot_;"
                                   : "mov.u32 slot_, a_;";
  return R"(
ld.local.v4.u32 {a_, b_, c_, d_}, [tenon_who]; ld.relaxed.cta.global.u64 wide_, [tenon_checks+8];
{ .reg .b32 slot_; )" +
         slot + " and.b32 slot_, slot_, " + to_string(TENON_CHECK_REPORTS - 1) +
         R"(; mad.wide.u32 address_, slot_, 512, wide_; }
st.relaxed.sys.global.v4.u32 [address_+16], {a_, b_, c_, d_};
st.relaxed.sys.global.v4.u32 [address_+32], {#4, #5, #6, #7};
st.relaxed.sys.global.u32 [address_+48], #8;
cvt.u32.u64 a_, #0; cvt.u32.u64 b_, #1; cvt.u32.u64 c_, #2; cvt.u32.u64 d_, #3;
st.relaxed.sys.global.v4.u32 [address_], {a_, b_, c_, d_};)";
}

// Where some lanes may trap, exit or loop for ever, ptxas no longer takes the warp to be converged
// after. It then gives up its uniform registers, spills, and may serialise wgmma. In a dead end it
// also uses registers that setmaxnreg has taken away. So on a GPU the kernel ends by a null
// address, which ptxas takes for any other. That is read from the report, and so comes only after
// the stores have reached the host. The last store is generic, so that ptxas moves no access above
// it.
std::string EndKernel(bool is_simulated) {
  return is_simulated ? " trap;" : R"(
ld.relaxed.sys.global.u64 address_, [address_+56]; ld.volatile.global.u32 a_, [address_];
st.volatile.u32 [address_], a_;)";
}

// The first warps to report copy the notes of those that barriers hold.
std::string CopyBarrierNotes() {
  return Substitute(R"(
ld.relaxed.gpu.global.u32 a_, [tenon_checks+16]; st.relaxed.gpu.global.u32 [tenon_checks+16], 1;
setp.ne.u32 p_, a_, 0; @p_ bra copied_; mov.u32 b_, 0;
copy_: .pragma "nounroll";
mov.u64 wide_, #0; mad.wide.u32 wide_, b_, 4, wide_; ld.relaxed.gpu.global.u32 a_, [wide_];
ld.relaxed.cta.global.u64 wide_, [tenon_checks+8]; mad.wide.u32 wide_, b_, 4, wide_;
setp.ne.u32 p_, a_, 0; @p_ st.relaxed.sys.global.u32 [wide_+#1], a_;
add.u32 b_, b_, 1; setp.ne.u32 p_, b_, #2; @p_ bra copy_;
copied_:)",
                    {kBarriersVariable, to_string(offsetof(tenon_check_reports, barriers)),
                     to_string(TENON_CHECK_WARPS)});
}

std::string LetOthersReport() {
  return Substitute(R"(
mov.u32 a_, %globaltimer_lo;
linger_: nanosleep.u32 1000000; mov.u32 b_, %globaltimer_lo; sub.u32 b_, b_, a_;
setp.lt.u32 p_, b_, #0; @p_ bra linger_;)",
                    {to_string(TENON_CHECK_GRACE_MS * 1'000'000)});
}

// What the instruction waits at, or null. The frontend's own barriers count too.
const char* BarrierKind(std::string_view opcode) {
  if (opcode.starts_with("barrier.cluster.wait")) return "the cluster barrier";
  if (opcode.starts_with("setmaxnreg.inc")) return "setmaxnreg";
  if (!opcode.starts_with("bar.") && !opcode.starts_with("barrier.")) return nullptr;
  const auto has = [&](const char* word) { return opcode.find(word) != opcode.npos; };
  return !has(".warp") && (has(".sync") || has(".red")) ? "a block barrier" : nullptr;
}

// A barrier has no limit, so a warp leaves a note for whichever warp reports.
std::string NoteBarrier(std::string_view statement, size_t number) {
  const auto note = [&](std::string_view value) {
    return Snippet(R"(
ld.local.u32 a_, [tenon_who]; and.b32 b_, a_, #0;
mov.u64 address_, #1; mad.wide.u32 address_, b_, 4, address_;
sub.u32 a_, a_, b_; add.u32 a_, a_, #2; st.relaxed.gpu.global.u32 [address_], #3;)",
                   {to_string(TENON_CHECK_WARPS - 1), kBarriersVariable, to_string(number),
                    std::string(value)});
  };
  return note("a_") + std::string(statement) + note("0");
}

// Its operands are the wait's first cycle, its function, its place and its kernel's number. All
// lanes write the same.
std::string TraceWait(BlockRange traced) {
  const std::string choose_slot = Substitute(
      R"(
sub.u32 a_, a_, #0; setp.lt.u32 p_, a_, #1; setp.ge.and.u32 p_, d_, #2, p_; @!p_ bra untraced_;
ld.local.u16 b_, [tenon_who+4]; shr.u32 b_, b_, 5; mad.lo.u32 a_, a_, #3, b_;
mov.u64 end_, %clock64; cvt.u32.u64 b_, end_; sub.u32 d_, b_, start_; shr.u32 b_, b_, #4; and.b32 b_, b_, #5; mad.lo.u32 a_, a_, #6, b_;
mov.u64 address_, #7; mad.wide.u32 address_, a_, 32, address_;)",
      {to_string(traced.first), to_string(traced.count), to_string(TENON_TRACE_CYCLES),
       to_string(TENON_TRACE_WARPS), to_string(std::countr_zero(uint32_t{TENON_TRACE_CYCLES})),
       to_string(TENON_TRACE_SLOTS - 1), to_string(TENON_TRACE_SLOTS), kTraceVariable});
  return ".reg .b64 end_; .reg .b32 start_; mov.u32 start_, #0; "
         "mov.u32 d_, %clock; sub.u32 d_, d_, start_;" +
         (kBlockRank + choose_slot) + R"(
mov.b64 {a_, b_}, end_; mov.u64 wide_, %gridid; cvt.u32.u64 c_, wide_;
st.relaxed.cta.global.v4.u32 [address_], {a_, b_, d_, c_};
cvt.u32.u64 a_, #1; cvt.u32.u64 b_, #2; mov.u32 c_, #3;
st.relaxed.cta.global.v4.u32 [address_+16], {a_, b_, c_, c_};
untraced_:)";
}

std::string DeclareTexts(const std::map<std::string, std::string>& variables) {
  std::string list;
  for (const auto& [name, text] : variables) list += "generic(" + name + "), ";
  return Substitute(".visible .global .align 8 .u64 #0[#1] = {#2 0};",
                    {kTextsVariable, to_string(variables.size() + 1), list});
}

}  // namespace

std::string Glossary::Text(uint32_t address) const {
  const auto found = texts.find(address);
  return found == texts.end() ? "" : found->second;
}

bool CallsReporter(std::string_view ptx) { return ptx.find("// tenon_check calls") != ptx.npos; }

InlinedReports InlineReports(std::string_view ptx, const InlineOptions& options) {
  InlinedReports result;
  const std::string complete = CompleteChecks(ptx);
  PtxEditor editor(complete);
  const auto expand = [&](std::string_view mark, const std::string& pattern) {
    editor.on_mark[mark] = [pattern](const Operands& values) { return Snippet(pattern, values); };
  };
  const auto declare = [&](const char* name, size_t bytes) {
    editor.declarations +=
        Substitute(" .visible .global .align 16 .b8 #0[#1];", {name, to_string(bytes)});
  };
  const std::string end = EndKernel(options.is_simulated);
  expand("calls", "mov.u32 #0, 0;");
  expand("trap", WriteReport(/*is_wait=*/false) + end);
  if (options.checks_arguments) {
    expand("argument", WriteReport(/*is_wait=*/false) + end);
  } else {
    expand("tracked", "mov.u64 #0, 0;");
  }
  expand("overdue", WriteReport(/*is_wait=*/true) + CopyBarrierNotes() + LetOthersReport() + end);
  if (options.traced.count != 0) {
    expand("waiting", "mov.u32 #0, %clock;");
    editor.on_mark["waited"] = [&, pattern = TraceWait(options.traced)](Operands values) {
      std::vector<std::string>& kernels = result.kernels;
      if (kernels.empty() || kernels.back() != editor.Kernel()) kernels.push_back(editor.Kernel());
      values.push_back(to_string(kernels.size() - 1));
      return Snippet(pattern, values);
    };
    declare(kTraceVariable, TraceBytes(options.traced));
  }
  declare(kBarriersVariable, sizeof(tenon_check_reports::barriers));
  editor.on_statement = [&](const PtxEditor::Statement& statement) -> std::string {
    const char* kind = BarrierKind(statement.opcode);
    if (kind == nullptr || result.barriers.size() + 1 == TENON_CHECK_WARPS) return "";
    const std::string place = editor.Place();
    result.barriers.push_back(kind + (place.empty() ? "" : " at " + place));
    return NoteBarrier(statement.text, result.barriers.size());
  };
  const std::map<std::string, std::string> variables = TextVariables(complete);
  for (const auto& [name, text] : variables) result.texts.push_back(text);
  result.ptx = editor.Finish();
  while (result.ptx.ends_with('\0')) result.ptx.pop_back();
  result.ptx += "\n" + DeclareTexts(variables) + "\n";
  return result;
}

}  // namespace tenon::host

#include "tests/unit/differential/programs.h"

#include <stdexcept>
#include <vector>

#include "tests/support/workspace.h"
#include "tests/unit/differential/samples.h"

namespace tenon::differential {
namespace {

constexpr uint32_t kThreads = 128;
constexpr uint32_t kRegisters = 6;  // of each kind
constexpr uint32_t kDeepest = 3;

// Floats always name their rounding, so ptxas fuses none, and their bits are never read, since it
// may change a NaN's. Predicates get no constants, and `reg` is a u32 that is never one.
// clang-format off
constexpr const char* kOperations[] = {
    "<add|sub|mul.lo|mul.hi|min|max>.<T:u32|s32|u64|s64|u16|s16> =T, $T, $T",
    "mad.lo.<T:u32|u64|s16> =T, $T, $T, $T",
    "<and|or|xor>.<T:b16|b32|b64|pred> =T, $T, $T",
    "not.<T:b32|pred> =T, $T",
    "mov.<T:b16|b32|b64|f32|f64|pred> =T, $T",
    "<abs|neg>.<T:s32|s64|f32> =T, $T",
    "mad.wide.<u32|s32> =u64, $u32, $u32, $u64",
    "and.b32 %t0, $reg, 0x7ffffffe; add.u32 %t0, %t0, 1; <div|rem>.<u32|s32> =u32, $u32, %t0",
    "and.b32 %t0, $reg, 63; <shl.b|shr.u|shr.s><B:16|32|64> =bB, $bB, %t0",
    "<shf.l.wrap|shf.r.clamp|prmt>.b32 =b32, $b32, $b32, $reg",
    "<popc|clz>.<T:b32|b64> =u32, $T",
    "bfe.<u32|s32> =u32, $u32, <3|16>, <5|16>",
    "mov.b64 =b64, {$reg, $reg}",
    "mov.b64 {%t0, =b32}, %d1; xor.b32 %hash, %hash, %t0",
    "cvt.<D:u16|s32|u64|s64>.<T:s16|u32|s32|u64> =D, $T",
    "setp.<eq|lt|ge>.<T:u32|s32|s64|u16|f32|f64> =pred, $T, $T",
    "setp.<lt|ne>.<and|or|xor>.<T:s32|f32> =pred, $T, $T, <|!>$pred",
    "selp.<T:b16|b32|b64|f32|f64> =T, $T, $T, $pred",
    "<add|sub|mul|div>.<rn|rz|rp>.<T:f32|f64> =T, $T, $T",
    "fma.<rn|rm>.<T:f32|f64> =T, $T, $T, $T",
    "<min|max>.<T:f32|f64> =T, $T, $T",
    "cvt.<rn|rz>.<D:f32|f64>.<T:s16|u32|s64> =D, $T",
    "cvt.<rzi|rni>.s32.f32 =s32, $f32",
    "cvt.<f64.f32 =f64, $f32|rn.f32.f64 =f32, $f64>",
    "add.cc.u32 %t0, $u32, $u32; addc.u32 =u32, %t0, $u32",
    "and.b32 %t0, $reg, 28; add.u32 %t0, %t0, %local; <ld.local.u32 =u32, [%t0]|st.local.u32 [%t0], $u32>",
    "{ .param .b32 a; .param .b32 b; .param .b32 c; st.param.b32 [a], $reg; st.param.b32 [b], $reg; call (c), steps, (a, b); ld.param.b32 =b32, [c]; }",
};

// MASK names the lanes that get here.
constexpr const char* kExchanges[] = {
    "bfind.u32 %t0, MASK; shfl.sync.idx.b32 =b32, $reg, %t0, 31, MASK",
    "vote.sync.ballot.b32 %t0, $pred, MASK; and.b32 =b32, %t0, MASK",
    "vote.sync.<all|any|uni>.pred =pred, <|!>$pred, MASK",
    "redux.sync.<add.u32|min.s32|max.u32|xor.b32> =b32, $reg, MASK",
    "and.b32 %t0, $reg, 3; match.any.sync.b32 =b32, %t0, MASK",
};

constexpr const char* kWholeBlock[] = {
    "and.b32 %t0, $reg, 31; shfl.sync.<idx|bfly|down>.b32 =b32|=pred, $reg, %t0, <31|0x1807>, -1",
    "shfl.sync.up.b32 =b32|=pred, $reg, <1|5>, <0|0x1000>, -1",
    "st.shared.u32 [%mine], $reg; bar.sync 0; and.b32 %t0, $reg, 508; mov.u32 %t1, cells; add.u32 %t0, %t0, %t1; ld.shared.u32 =u32, [%t0]; bar.sync 0",
    "bar.red.popc.u32 =u32, 0, $pred",
};
// clang-format on

constexpr char kPrologue[] = R"(.version 8.4
.target sm_90a
.address_size 64
.func (.param .b32 result) steps(.param .b32 first, .param .b32 second) {
.reg .b32 %a, %b, %n;
.reg .pred %p;
ld.param.b32 %a, [first];
ld.param.b32 %b, [second];
and.b32 %n, %b, 3;
again:
mad.lo.u32 %a, %a, 5, %b;
setp.ne.u32 %p, %n, 0;
sub.u32 %n, %n, 1;
@%p bra again;
st.param.b32 [result], %a;
ret;
}
.visible .entry run(.param .u64 results) {
.reg .pred %p<6>, %q;
.reg .b16 %h<6>;
.reg .b32 %r<6>, %t<2>, %hash, %local, %mine, %mask<5>, %trips<5>;
.reg .b64 %d<6>, %result, %sum;
.reg .f32 %f<6>;
.reg .f64 %e<6>;
.shared .align 4 .b8 cells[512];
.local .align 4 .b8 array[32];
mov.u32 %hash, %tid.x;
mov.u32 %local, array;
mov.u32 %mine, cells;
mad.lo.u32 %mine, %hash, 4, %mine;
ld.param.u64 %result, [results];
mad.wide.u32 %result, %hash, 8, %result;
mov.b32 %mask0, -1;
)";

template <size_t kCount>
std::vector<std::vector<std::string>> ExpandAll(const char* const (&patterns)[kCount]) {
  std::vector<std::vector<std::string>> forms;
  for (const char* pattern : patterns) forms.push_back(Expand(pattern));
  return forms;
}

class Writer {
 public:
  explicit Writer(uint32_t seed) : random_(seed) {}

  std::string Program() {
    for (uint32_t i = 0; i < 8; ++i) {
      Line("st.local.u32 [%local+" + std::to_string(4 * i) + "], %hash");
    }
    ForEachRegister("mad.lo.u32 %hash, %hash, 0x9e3779b1, " + std::to_string(random_() % 1000000) +
                    "; shf.l.wrap.b32 %r#, %hash, %hash, 13; mul.wide.s32 %d#, %r#, %hash;"
                    "cvt.u16.u32 %h#, %r#; cvt.rn.f32.s16 %f#, %h#; cvt.rn.f64.s32 %e#, %r#;"
                    "setp.lt.s16 %p#, %h#, 0");
    Statements(40, 0, Lanes::kBlock);
    ForEachRegister(
        "cvt.u32.u16 %t0, %h#; selp.b32 %t1, %r#, 7, %p#; mad.lo.u32 %hash, %hash, 31, %t0;"
        "mad.lo.u32 %hash, %hash, 31, %t1; add.u32 %hash, %hash, %r#");
    Line("cvt.u64.u32 %sum, %hash");
    ForEachRegister(
        "mad.lo.u64 %sum, %sum, 1000003, %d#; testp.number.f32 %q, %f#; mov.b32 %t0, %f#;"
        "@%q mad.wide.u32 %sum, %t0, 77, %sum; testp.number.f64 %q, %e#; mov.b64 %d#, %e#;"
        "@%q add.u64 %sum, %sum, %d#");
    return kPrologue + text_ + "st.global.u64 [%result], %sum;\nret;\n}\n";
  }

 private:
  // Who is known to run a statement together.
  enum class Lanes { kBlock, kMask, kUnknown };

  void ForEachRegister(std::string_view form) {
    for (uint32_t i = 0; i < kRegisters; ++i) Line(Replace(form, "#", std::to_string(i)));
  }

  static std::string Replace(std::string_view text, std::string_view word, std::string_view with) {
    std::string result(text);
    for (size_t at; (at = result.find(word)) != result.npos;) result.replace(at, word.size(), with);
    return result;
  }

  std::string Operand(bool is_result, std::string_view kind) {
    const uint32_t bits = kind == "reg" ? 32 : BitsOfKind(kind);
    const bool is_float = kind[0] == 'f';
    if (!is_result && kind != "reg" && bits > 1 && random_() % 6 == 0) {
      if (is_float) return std::to_string(static_cast<int>(random_() % 41) - 20) + ".375";
      return std::to_string(Sample(kind, random_) >> (kind[0] == 's' ? 1 : 0));
    }
    const char* name = is_float     ? (bits == 32 ? "%f" : "%e")
                       : bits == 1  ? "%p"
                       : bits == 16 ? "%h"
                       : bits == 32 ? "%r"
                                    : "%d";
    return name + std::to_string(random_() % kRegisters);
  }

  void Line(std::string_view form) {
    text_ += Substitute(form, [&](bool is_result, auto kind) { return Operand(is_result, kind); });
    text_ += form.starts_with('{') ? "\n" : ";\n";
  }

  const std::string& Pick(const std::vector<std::vector<std::string>>& patterns) {
    const std::vector<std::string>& forms = patterns[random_() % patterns.size()];
    return forms[random_() % forms.size()];
  }

  std::string NewLabel() { return "label" + std::to_string(labels_++); }
  void Place(const std::string& label) { text_ += label + ":\n"; }

  void Operation() {
    static const auto operations = ExpandAll(kOperations);
    const std::string& form = Pick(operations);
    const bool guarded = form.find(';') == form.npos && random_() % 4 == 0;
    Line(guarded ? (random_() % 2 == 0 ? "@$pred " : "@!$pred ") + form : form);
    // Mixing the hash back in keeps the registers from settling on zero.
    if (random_() % 2 == 0) Line("mad.lo.u32 %hash, %hash, 0x01000193, $reg");
    if (random_() % 6 == 0) Line("shf.l.wrap.b32 =b32, %hash, %hash, 11");
  }

  void Branch(uint32_t depth, Lanes lanes) {
    const std::string otherwise = NewLabel(), end = NewLabel();
    const std::string outer = "%mask" + std::to_string(depth);
    const std::string inner = "%mask" + std::to_string(depth + 1);
    const bool masks = lanes != Lanes::kUnknown;
    Line(random_() % 2 == 0 ? "mov.pred %q, $pred" : "setp.lt.s32 %q, %hash, $s32");
    if (masks) Line("vote.sync.ballot.b32 " + inner + ", !%q, " + outer);
    if (masks) Line("and.b32 " + inner + ", " + inner + ", " + outer);
    Line("@%q bra " + otherwise);
    Statements(1 + random_() % 5, depth + 1, masks ? Lanes::kMask : lanes);
    Line("bra " + end);
    Place(otherwise);
    if (masks) Line("xor.b32 " + inner + ", " + inner + ", " + outer);
    Statements(random_() % 5, depth + 1, masks ? Lanes::kMask : lanes);
    Place(end);
  }

  void Loop(uint32_t depth, Lanes lanes) {
    const std::string top = NewLabel(), next = NewLabel(), end = NewLabel();
    const std::string trips = "%trips" + std::to_string(depth);
    const bool uniform = random_() % 2 == 0;
    Line(uniform ? "mov.u32 " + trips + ", 2" : "and.b32 " + trips + ", $reg, 3");
    if (uniform && lanes != Lanes::kUnknown) {
      Line("mov.b32 %mask" + std::to_string(depth + 1) + ", %mask" + std::to_string(depth));
    }
    Place(top);
    for (const std::string& leave : {end, next}) {
      Statements(1 + random_() % 3, depth + 1, uniform ? lanes : Lanes::kUnknown);
      if (!uniform && random_() % 2 == 0) Line("@$pred bra " + leave);
    }
    Operation();
    Place(next);
    Line("setp.ne.u32 %q, " + trips + ", 0; sub.u32 " + trips + ", " + trips + ", 1");
    Line("@%q bra " + top);
    Place(end);
  }

  void Statements(uint32_t count, uint32_t depth, Lanes lanes) {
    static const auto exchanges = ExpandAll(kExchanges), whole_block = ExpandAll(kWholeBlock);
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t choice = random_() % 16;
      if (choice < 2 && depth < kDeepest) {
        Branch(depth, lanes);
      } else if (choice == 2 && depth < kDeepest) {
        Loop(depth, lanes);
      } else if (choice == 3 && lanes != Lanes::kUnknown) {
        Line(Replace(Pick(exchanges), "MASK", "%mask" + std::to_string(depth)));
      } else if (choice == 4 && lanes == Lanes::kBlock) {
        Line(Pick(whole_block));
      } else {
        Operation();
      }
    }
  }

  Random random_;
  std::string text_;
  uint32_t labels_ = 0;
};

// Without optimisation, since ptxas 13.0's changes the results of about one program in thirty.
std::string Assemble(const std::string& ptx) {
  const testing::Workspace workspace;
  workspace.Write("program.ptx", ptx);
  const testing::RunResult result =
      workspace.Run({testing::CudaDir() / "bin/ptxas", "-O0", "-arch=sm_90a", "program.ptx", "-o",
                     "program.cubin"});
  if (result.exit_code != 0) throw std::runtime_error("ptxas failed: " + result.err);
  return workspace.Read("program.cubin");
}

}  // namespace

std::string RandomProgram(uint32_t seed) { return Writer(seed).Program(); }

Column RunProgram(tenon_device* device, uint32_t seed) {
  const std::string ptx = RandomProgram(seed);
  const host::Module module =
      host::LoadModule(device, host::GetInfo(device).is_simulator ? ptx : Assemble(ptx));
  const auto memory = host::Allocate<uint64_t>(device, kThreads);
  host::Launch(host::GetKernel(module.get(), "run"), {.grid = {1}, .block = {kThreads}},
               memory.get());
  Column results(kThreads);
  host::Check(tenon_memory_copy(device, results.data(), memory.get(), kThreads * sizeof(uint64_t),
                                nullptr));
  return results;
}

}  // namespace tenon::differential

#include "tests/conformance/sweep/sweep.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "tests/conformance/card.h"

namespace tenon::conform {
namespace {

constexpr uint32_t kBlockThreads = 64;

#define SWEEP_FORMULA(expression)                                                 \
  []([[maybe_unused]] uint32_t thread, [[maybe_unused]] uint32_t i) -> uint32_t { \
    return expression;                                                            \
  }

constexpr Function kFunctions[] = {
#include "sweep_table.inc"
};

}  // namespace

std::vector<std::string_view> Function::ParamNames() const {
  std::vector<std::string_view> names;
  for (const auto word : std::views::split(params, ' '))
    names.emplace_back(word.begin(), word.end());
  return names;
}

bool Function::Has(std::string_view words) const {
  return Text("_", name, "_").find(Text("_", words, "_")) != std::string::npos;
}

std::string_view Function::Pick(std::initializer_list<std::string_view> choices) const {
  for (const std::string_view choice : std::views::reverse(choices)) {
    if (Has(choice)) return choice;
  }
  Context::Fail(Text("no oracle knows ", name));
}

std::span<const Function> SweptFunctions() { return kFunctions; }

const Function& FindFunction(std::string_view name) {
  const Function* function = std::ranges::find(kFunctions, name, &Function::name);
  if (function == std::end(kFunctions)) Context::Fail(Text("the catalog has no ", name));
  return *function;
}

void RegisterCall(const Function& function, const std::string& kernel,
                  void (*check)(Context&, const Function&), Backends backends) {
  Register({.family = Text(function.family),
            .name = Text("tenon_", function.name),
            .run =
                [check, &function](Context& c) {
                  RequireTarget(c, function.targets);
                  check(c, function);
                },
            .convention = "Generated from the catalog: see tests/conformance/sweep/.",
            .kernel = kernel,
            .backends = backends,
            .target = function.target == "sm_90a" ? "" : Text(function.target)});
}

void RegisterSweep(const Sweep& sweep) {
  for (const Function& function : kFunctions) {
    if (function.family != sweep.family || (sweep.accept && !sweep.accept(function))) continue;
    RegisterCall(function, Text("sweep_", sweep.kernel, "_", function.target), sweep.check,
                 sweep.backends);
  }
}

Step MakeStep(const Function& function, const Arguments& arguments) {
  Step step = {.function = function.id};
  uint64_t* argument = step.arguments;
  for (const std::string_view param : function.ParamNames()) {
    if (!arguments.contains(param)) {
      Context::Fail(Text("the case has no ", param, " for ", function.name));
    }
    *argument++ = arguments.at(param);
  }
  return step;
}

Operands RunLanes(Context& c, const Function& function, const std::vector<Operands>& calls,
                  uint32_t mask) {
  const uint32_t blocks = (calls.size() + kBlockThreads - 1) / kBlockThreads;
  std::vector<Step> steps(blocks * kBlockThreads, Step{.function = function.id});
  for (size_t i = 0; i < calls.size(); ++i) std::ranges::copy(calls[i], steps[i].arguments);
  const auto buffer = c.Input(steps);
  c.Launch({.grid = {blocks}, .block = {kBlockThreads}, .shared_bytes = 1000}, buffer, mask);
  steps = buffer.Read();
  return Tabulate<uint64_t>(calls.size(), [&](size_t i) { return steps[i].result; });
}

Script::Script(Context& c, uint32_t blocks)
    : shared(c.RandomVector<uint8_t>(blocks * kScriptBytes, 0, 255)),
      expected_bytes(blocks),
      c_(c) {}

size_t Script::Add(std::string_view name, const Arguments& arguments, uint32_t rank) {
  latest_ = &FindFunction(name);
  RequireTarget(c_, latest_->targets, Text("tenon_", name));
  steps_.emplace_back(MakeStep(*latest_, arguments)).rank = rank;
  return steps_.size() - 1;
}

void Script::Feed(std::string_view param, size_t from) {
  const std::vector<std::string_view> names = latest_->ParamNames();
  const size_t argument = std::ranges::find(names, param) - names.begin();
  if (argument < names.size()) feeds_[from] = {steps_.size() - 1, argument};
}

void Script::Run() {
  const auto steps = c_.Output<Step>(steps_.size());
  for (const auto& [from, to] : feeds_) {
    steps_[from].forward = &steps.data()[to.first].arguments[to.second];
  }
  steps.Write(steps_);
  const auto memory = c_.Input(shared);
  const uint32_t blocks = expected_bytes.size();
  if (blocks > 1) RequireClusters(c_);
  c_.Launch({.grid = {blocks},
             .block = {32},
             .cluster = {blocks > 1 ? blocks : 0},
             .shared_bytes = 2 * kScriptBytes},
            steps, static_cast<uint32_t>(steps_.size()), memory, c_.Input(expected_bytes));
  steps_ = steps.Read();
  shared = memory.Read();
}

std::string Hex(const Operands& values) {
  std::string text;
  for (const uint64_t value : values) {
    char digits[16];
    text += Text(text.empty() ? "0x" : ", 0x",
                 std::string_view(digits, std::to_chars(digits, digits + 16, value, 16).ptr));
  }
  return text;
}

}  // namespace tenon::conform

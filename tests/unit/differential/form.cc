#include "tests/unit/differential/form.h"

#include <algorithm>
#include <ranges>
#include <sstream>

#include "tests/unit/differential/samples.h"

namespace tenon::differential {
namespace {

constexpr uint32_t kBlock = 256;
constexpr uint32_t kColumnBytes = kSamples * sizeof(uint64_t);

std::string ReplaceLetter(std::string_view text, char letter, std::string_view with) {
  std::string result;
  for (const char c : text) c == letter ? result += with : result += c;
  return result;
}

// Writes one form, with its loads and stores.
class FormWriter {
 public:
  explicit FormWriter(std::ostream& out) : out_(out) {}

  void Write(const Form& form) {
    out_ << "{\n";
    stores_.str("");
    const std::string text = Substitute(form.text, [&](bool is_result, std::string_view kind) {
      return is_result ? Result(BitsOfKind(kind)) : Input(BitsOfKind(kind));
    });
    out_ << "@%skip bra after" << results_ << ";\n" << text << ";\nafter" << results_ << ":\n";
    out_ << stores_.str() << "}\n";
  }

 private:
  std::string Declare(std::string name, uint32_t bits) {
    out_ << ".reg ." << (bits == 1 ? "pred" : "b" + std::to_string(bits)) << " " << name << ";\n";
    return name;
  }

  std::string Input(uint32_t bits) {
    std::string name = Declare("%i" + std::to_string(inputs_), bits);
    out_ << "ld.global.b" << (bits == 1 ? 32 : bits) << " " << (bits == 1 ? "%bit" : name)
         << ", [%inputs+" << inputs_++ * kColumnBytes << "];\n";
    if (bits == 1) out_ << "setp.ne.b32 " << name << ", %bit, 0;\n";
    return name;
  }

  std::string Result(uint32_t bits) {
    std::string name = Declare("%o" + std::to_string(results_), bits);
    if (bits == 1) {
      out_ << "mov.pred " << name << ", %second;\n";
      stores_ << "selp.b32 %bit, 1, 0, " << name << ";\n";
    } else {
      out_ << "cvt.u" << bits << ".u64 " << name << ", %index;\n";
    }
    stores_ << "st.global.b" << (bits == 1 ? 32 : bits) << " [%results+"
            << results_++ * kColumnBytes << "], " << (bits == 1 ? "%bit" : name) << ";\n";
    return name;
  }

  std::ostream& out_;
  std::ostringstream stores_;
  uint32_t inputs_ = 0, results_ = 0;
};

}  // namespace

Form::Form(std::string text, std::string_view seed)
    : text(std::move(text)), seed(Hash(seed.empty() ? this->text : seed)) {
  Substitute(this->text, [&](bool is_result, std::string_view kind) {
    return (is_result ? results : inputs).emplace_back(kind);
  });
}

// Every edge of the first input meets every edge of the second. The other values are random.
std::vector<Column> Form::Inputs() const {
  Random random(seed);
  std::vector<Column> columns(inputs.size(), Column(kSamples));
  const uint32_t crossed = inputs.size() > 1 ? kEdges * kEdges : kEdges;
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (uint32_t sample = 0; sample < kSamples; ++sample) {
      uint64_t& value = columns[i][sample];
      if (sample < crossed && (i < 2 || random() % 2 == 0)) {
        value = Edge(inputs[i], (i == 0 ? sample : i == 1 ? sample / kEdges : random()) % kEdges);
      } else if (i > 0 && inputs[i] == inputs[i - 1] && random() % 16 == 0) {
        value = columns[i - 1][sample];
      } else {
        value = Sample(inputs[i], random);
      }
    }
  }
  return columns;
}

std::vector<std::string> Expand(const std::string& pattern) {
  const size_t open = pattern.find('<');
  if (open == std::string::npos) return {pattern};
  const size_t close = pattern.find('>', open);
  const char letter = pattern[open + 2] == ':' ? pattern[open + 1] : '\0';
  const size_t start = open + (letter != '\0' ? 3 : 1);
  std::vector<std::string> forms;
  for (const auto part : std::views::split(pattern.substr(start, close - start), '|')) {
    const std::string choice(part.begin(), part.end());
    const std::string rest = ReplaceLetter(pattern.substr(close + 1), letter, choice);
    std::ranges::move(Expand(pattern.substr(0, open).append(choice).append(rest)),
                      std::back_inserter(forms));
  }
  return forms;
}

std::string KernelFor(std::span<const Form> forms, std::string_view target) {
  std::ostringstream out;
  out << ".version " << (target == "sm_90a" ? "8.4" : "9.0") << "\n.target " << target << R"(
.address_size 64
.visible .entry run(.param .u64 inputs, .param .u64 results, .param .u64 scratch) {
.reg .b64 %index, %inputs, %results, %global, %w<4>;
.reg .b32 %bit, %shared, %t<8>;
.reg .pred %skip, %second;
.shared .align 16 .b8 cells[)"
      << kBlock * 16 << R"(];
mov.u32 %t0, %tid.x;
mov.u32 %t1, %ctaid.x;
mov.u32 %shared, cells;
mad.lo.u32 %shared, %t0, 16, %shared;
mad.lo.u32 %t0, %t1, )"
      << kBlock << R"(, %t0;
cvt.u64.u32 %index, %t0;
ld.param.u64 %inputs, [inputs];
ld.param.u64 %results, [results];
ld.param.u64 %global, [scratch];
mad.wide.u32 %inputs, %t0, 8, %inputs;
mad.wide.u32 %results, %t0, 8, %results;
mad.wide.u32 %global, %t0, 16, %global;
and.b32 %t1, %t0, 2;
setp.ne.u32 %second, %t1, 0;
and.b32 %t1, %t0, ~30;
setp.eq.u32 %skip, %t1, )"
      << kSamples - 31 << ";\n";
  FormWriter writer(out);
  for (const Form& form : forms) writer.Write(form);
  out << "ret;\n}\n";
  return out.str();
}

std::vector<std::vector<Column>> Run(tenon_device* device, std::span<const Form> forms,
                                     std::string_view target) {
  Column inputs;
  size_t result_count = 0;
  for (const Form& form : forms) {
    for (const Column& column : form.Inputs()) {
      inputs.insert(inputs.end(), column.begin(), column.end());
    }
    result_count += form.results.size();
  }
  const auto device_inputs = host::Allocate<uint64_t>(device, inputs.size());
  const auto device_results = host::Allocate<uint64_t>(device, result_count * kSamples);
  const auto scratch = host::Allocate<char>(device, 16 * kSamples);
  host::Check(tenon_memory_copy(device, device_inputs.get(), inputs.data(),
                                inputs.size() * sizeof(uint64_t), nullptr));
  host::Check(
      tenon_memory_fill(device, device_results.get(), 0, result_count * kColumnBytes, nullptr));
  const host::Module module = host::LoadModule(device, KernelFor(forms, target));
  host::Launch(host::GetKernel(module.get(), "run"),
               {.grid = {kSamples / kBlock}, .block = {kBlock}}, device_inputs.get(),
               device_results.get(), scratch.get());

  std::vector<std::vector<Column>> results;
  const uint64_t* next = device_results.get();
  for (const Form& form : forms) {
    for (Column& column : results.emplace_back(form.results.size(), Column(kSamples))) {
      host::Check(tenon_memory_copy(device, column.data(), next, kColumnBytes, nullptr));
      next += kSamples;
    }
  }
  return results;
}

std::string Describe(const std::vector<Column>& columns, uint32_t sample) {
  std::ostringstream out;
  for (const Column& column : columns) {
    out << (&column == columns.data() ? "0x" : ", 0x") << std::hex << column[sample];
  }
  return out.str();
}

}  // namespace tenon::differential

#include "tests/conformance/runner/report.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <locale>
#include <map>

#include "tests/conformance/runner/modules.h"

namespace tenon::conform {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kLineWidth = 100;
constexpr size_t kMissingShownPerFamily = 24;
constexpr size_t kSkippedShownPerReason = 6;

// Indented lines.
std::string Wrap(const Words& words) {
  std::string text;
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty() && line.size() + word.size() + 4 > kLineWidth) {
      text += "   " + std::exchange(line, "") + "\n";
    }
    line += " " + word;
  }
  return line.empty() ? text : text + "   " + line + "\n";
}

// The size of the UTF-8 character that the text starts with, or 0.
size_t CharacterBytes(std::string_view text) {
  const auto* start = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state{};
  return std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic())
      .length(state, start, start + text.size(), 1);
}

// A file name need not be UTF-8, which JSON must be. Stray bytes are taken as Latin-1.
std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const unsigned char letter = text.front();
    const size_t bytes = CharacterBytes(text);
    if (bytes == 0 || letter < ' ' || letter == '"' || letter == '\\') {
      absl::StrAppendFormat(&quoted, "\\u%04x", letter);
    } else {
      quoted += text.substr(0, bytes);
    }
    text.remove_prefix(std::max<size_t>(bytes, 1));
  }
  return quoted + '"';
}

std::string Quoted(Words words) {
  for (std::string& word : words) word = Quoted(word);
  return "[" + absl::StrJoin(words, ", ") + "]";
}

// So that results can be matched with the build that they came from.
std::string CubinDigests() {
  Words members;
  for (const OwnModule& module : OwnModules()) {
    const std::string_view image = module.cubin.empty() ? module.compressed_ptx : module.cubin;
    members.push_back(absl::StrFormat(R"(%s: "%016x")", Quoted(module.name),
                                      std::hash<std::string_view>()(image)));
  }
  return absl::StrJoin(members, ", ");
}

std::string MissingList(const Report& report) {
  std::map<std::string, Words> families;
  for (const Case* test : report.missing) families[test->family].push_back(test->name);
  std::string text;
  for (auto& [family, names] : families) {
    if (const size_t count = names.size(); count > kMissingShownPerFamily) {
      names.resize(kMissingShownPerFamily);
      names.push_back(Text("and ", count - kMissingShownPerFamily, " more, which --json lists"));
    }
    text += "Missing from " + family + ":\n" + Wrap(names);
  }
  return text;
}

std::string SkippedList(const Report& report) {
  std::map<std::string, Words> reasons;
  for (const auto& [test, result] : report.entries) {
    if (result.outcome == Outcome::kSkipped) reasons[result.message].push_back(test->name);
  }
  std::string text;
  for (auto& [reason, names] : reasons) {
    text += Text("Skipped ", names.size(), ", since ", reason, ":\n");
    if (names.size() > kSkippedShownPerReason) {
      names.resize(kSkippedShownPerReason);
      names.push_back("and more, which --json lists");
    }
    text += Wrap(names);
  }
  return text;
}

}  // namespace

size_t Report::Count(Outcome outcome) const {
  return std::ranges::count(entries, outcome,
                            [](const Entry& entry) { return entry.result.outcome; });
}

std::string Summary(const Report& report) {
  using Counts = std::array<size_t, 4>;  // by outcome, then missing
  std::map<std::string, Counts> families;
  for (const auto& [test, result] : report.entries) {
    ++families[test->family][static_cast<int>(result.outcome)];
  }
  for (const Case* test : report.missing) ++families[test->family].back();

  std::string text = MissingList(report) + SkippedList(report);
  const auto row = [&](const std::string& family, const auto& cells) {
    const std::string missing = report.options.modules.empty() ? "" : Text(cells[3]);
    absl::StrAppendFormat(&text, "%-20s%8s%8s%9s%*s\n", family, Text(cells[0]), Text(cells[1]),
                          Text(cells[2]), missing.empty() ? 0 : 9, missing);
  };
  text += "\n";
  row("family", std::array{"passed", "failed", "skipped", "missing"});
  for (const auto& [family, counts] : families) row(family, counts);
  row("total", Counts{report.Count(Outcome::kPassed), report.Count(Outcome::kFailed),
                      report.Count(Outcome::kSkipped), report.missing.size()});
  return text + Text("\nRan on ", report.device, " with seed ", report.options.seed, ".\n");
}

std::string Json(const Report& report) {
  static constexpr const char* kOutcomes[] = {"passed", "failed", "skipped"};
  Words cases;
  for (const auto& [test, result] : report.entries) {
    cases.push_back(absl::StrFormat(
        R"(    {"family": %s, "name": %s, "outcome": "%s", "twin": %s, "seed": %d, "seconds": %.3f, )"
        R"("message": %s, "kernels": %s, "functions": %s})",
        Quoted(test->family), Quoted(test->name), kOutcomes[static_cast<int>(result.outcome)],
        test->must_fail.empty() ? "false" : "true", result.seed, result.seconds,
        Quoted(result.message), Quoted(result.kernels), Quoted(result.functions)));
  }
  Words missing;
  for (const Case* test : report.missing) missing.push_back(test->name);
  return absl::StrFormat(R"({
  "program": %s,
  "backend": %s,
  "device": %s,
  "target": %s,
  "modules": %s,
  "cubins": {%s},
  "missing": %s,
  "cases": [
%s
  ]
}
)",
                         Quoted(program_invocation_short_name), Quoted(report.options.backend),
                         Quoted(report.device), Quoted(report.target),
                         Quoted(report.options.modules), CubinDigests(), Quoted(missing),
                         absl::StrJoin(cases, ",\n"));
}

std::string Describe(const Case& test) {
  Words facts;
  if (test.kernel != test.name) facts.push_back("kernel " + test.kernel);
  if (!test.target.empty()) facts.push_back(test.target);
  if (test.backends != kBoth)
    facts.push_back(test.backends == kGpuOnly ? "GPU only" : "simulator only");
  if (!test.must_fail.empty()) facts.push_back("a twin that must fail");
  return test.family + "." + test.name +
         (facts.empty() ? "" : " (" + absl::StrJoin(facts, ", ") + ")") + "\n" +
         Wrap(absl::StrSplit(test.convention, absl::ByAnyChar(" \n"), absl::SkipEmpty()));
}

}  // namespace tenon::conform

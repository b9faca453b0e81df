// The simulator agrees with a Hopper GPU bit for bit: live if there is one, and always with the
// digests in hopper.txt. After changing a pattern, a sample or a program, record them on that GPU:
//
//   TENON_RECORD=tests/unit/differential/hopper.txt build/test-bin/differential_test
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>

#include "tests/support/workspace.h"
#include "tests/unit/differential/devices.h"
#include "tests/unit/differential/patterns.h"
#include "tests/unit/differential/programs.h"
#include "tests/unit/differential/samples.h"

namespace tenon::differential {
namespace {

constexpr uint32_t kProgramsInLine = 20;

// Forms or programs that share a line of the record: its key, and then a digest for each.
struct Group {
  std::vector<std::vector<Column>> RunOn(tenon_device* device) const {
    if (!forms.empty()) return Run(device, forms);
    std::vector<std::vector<Column>> results(kProgramsInLine);
    for (uint32_t i = 0; i < kProgramsInLine; ++i)
      results[i] = {RunProgram(device, first_seed + i)};
    return results;
  }
  std::string Name(size_t i) const {
    return forms.empty() ? "the program of seed " + std::to_string(first_seed + i) : forms[i].text;
  }

  std::string key;
  std::vector<Form> forms;
  uint32_t first_seed = 0;
};

std::string Digest(std::string_view bytes) {
  std::ostringstream out;
  out << std::hex << std::setfill('0') << std::setw(8) << (Hash(bytes) >> 32);
  return out.str();
}

// The last bytes need more to follow them before they reach the hash's upper half.
std::string Digest(const std::vector<Column>& columns) {
  std::string bytes;
  for (const Column& column : columns) {
    bytes.append(reinterpret_cast<const char*>(column.data()), column.size() * sizeof(uint64_t));
  }
  return Digest(bytes + "end");
}

std::vector<Group> Groups() {
  std::vector<Group> groups;
  for (const std::string& pattern : ExactPatterns()) {
    Group& group = groups.emplace_back(Group{.key = Digest(pattern)});
    for (std::string& text : Expand(pattern)) group.forms.emplace_back(std::move(text));
  }
  for (uint32_t seed = 0; seed < kPrograms; seed += kProgramsInLine) {
    groups.push_back({.key = Digest(RandomProgram(seed)), .first_seed = seed});
  }
  return groups;
}

std::map<std::string, std::vector<std::string>> ReadRecord() {
  std::istringstream file(
      testing::ReadFile(testing::SourceDir() / "tests/unit/differential/hopper.txt"));
  std::map<std::string, std::vector<std::string>> record;
  for (std::string line, key; std::getline(file, line);) {
    std::istringstream words(line);
    if (!(words >> key) || key == "#") continue;
    for (std::string digest; words >> digest;) record[key].push_back(digest);
  }
  return record;
}

TEST(Exact, AgreesWithTheGpu) {
  const host::Device gpu = OpenHopper();
  if (gpu == nullptr) GTEST_SKIP() << "there is no Hopper GPU";
  const host::Device simulator = OpenSimulator();
  std::ostringstream record;
  record << "# Digests of results on an " << host::GetInfo(gpu.get()).name
         << ". exact_test.cc writes this file.\n";
  for (const Group& group : Groups()) {
    const auto expected = group.RunOn(gpu.get()), actual = group.RunOn(simulator.get());
    record << group.key;
    for (size_t i = 0; i < expected.size(); ++i) {
      record << " " << Digest(expected[i]);
      if (actual[i] == expected[i]) continue;
      uint32_t at = 0;
      while (Describe(actual[i], at) == Describe(expected[i], at)) ++at;
      ADD_FAILURE() << group.Name(i) << " of "
                    << (group.forms.empty() ? "thread " + std::to_string(at)
                                            : Describe(group.forms[i].Inputs(), at))
                    << " gives " << Describe(expected[i], at) << " on the GPU, but "
                    << Describe(actual[i], at) << " in the simulator";
    }
    record << "\n";
  }
  if (const char* path = std::getenv("TENON_RECORD")) {
    EXPECT_TRUE(std::ofstream(path) << record.str() << std::flush) << "cannot write " << path;
  }
}

TEST(Exact, AgreesWithTheRecordOfAGpu) {
  const host::Device simulator = OpenSimulator();
  auto record = ReadRecord();
  const std::vector<Group> groups = Groups();
  EXPECT_EQ(record.size(), groups.size()) << "the record is out of date";
  for (const Group& group : groups) {
    const auto results = group.RunOn(simulator.get());
    const std::vector<std::string>& digests = record[group.key];
    ASSERT_EQ(digests.size(), results.size()) << "there is no record of " << group.Name(0);
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_EQ(Digest(results[i]), digests[i]) << group.Name(i);
    }
  }
}

}  // namespace
}  // namespace tenon::differential

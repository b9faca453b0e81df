// What the linker's tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/support/workspace.h"

namespace tenon::testing {

using ::testing::HasSubstr;
using ::testing::Not;
using Strings = std::vector<std::string>;

// A module whose kernel is `k(ptr %out, i32 %n)`.
std::string KernelIr(const std::string& body, const std::string& rest = "");

// Stores the block's rank in its cluster.
std::string RankIr();

// A wgmma kernel `k` with no unroll pragma. `epilogue` reads `float d[32]` and writes `out`.
std::string WgmmaSource(const std::string& epilogue);
inline constexpr char kStoreAll[] = "for (int i = 0; i < 32; ++i) out[i * 128] = d[i];";

int Count(const std::string& text, const std::string& part);

class LinkTest : public ::testing::Test {
 protected:
  // Links these bytes as the file `in`, to standard output. The target is sm_90a unless given.
  RunResult Link(const std::string& input, const Strings& options = {}) const;
  // The output of a link that must succeed, and say nothing.
  std::string Ptx(const std::string& input, const Strings& options = {}) const;
  // The same, and ptxas must take it with no note and no stack.
  std::string AssembledPtx(const std::string& input, Strings options = {}) const;
  void ExpectAssemblesCleanly(const std::string& ptx, const std::string& target) const;
  // The message of a link that must fail, and leave no output.
  std::string Refusal(const std::string& input, const Strings& options = {}) const;

  // Unoptimised bitcode for CUDA C++ that has Tenon's headers included.
  std::string Clang(const std::string& source, const Strings& options = {}) const;
  // The standard output of a program that must succeed.
  std::string Tool(Strings command, const std::string& input = "") const;

  Workspace dir;
};

}  // namespace tenon::testing

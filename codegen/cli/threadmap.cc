#include <functional>
#include <initializer_list>

#include "codegen/cli/command.h"
#include "codegen/support/error.h"
#include "codegen/support/output.h"
#include "codegen/support/text.h"
#include "codegen/threadmap/print.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;

// LLVM's own parser reads 040 as octal.
struct DecimalParser : cl::parser<int> {
  using parser::parser;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): cl picks it by type
  static bool parse(cl::Option& option, llvm::StringRef /*name*/, llvm::StringRef text,
                    int& value) {
    return text.getAsInteger(10, value) &&
           option.error("'" + text + "' is not a 32-bit whole number");
  }
};
using NumberOption = cl::opt<int, false, DecimalParser>;
using NumberList = cl::list<int, bool, DecimalParser>;

void Run();

Command command("threadmap", "Show which thread of an epilogue stores which element",
                "  tenon threadmap --shape 128,8,2,1,1 --count 1,8,1,1,8 --threads 128 "
                "--elements-per-access 8 --element-bits 16\n"
                "  tenon threadmap --kind basic --shape 64,4,2,2,1 --count 1,2,2,1,4 --threads 128 "
                "--elements-per-access 4 --json\n"
                "  tenon threadmap --kind interleaved --warp-count 2,2 --iterations 8,2 "
                "--elements-per-access 8 --element-bits 8 --svg -o map.svg\n",
                Run);

cl::opt<ThreadMapKind> kind("kind", cl::sub(command), cl::value_desc("name"),
                            cl::desc("optimal (the default), basic or interleaved"),
                            cl::init(ThreadMapKind::kOptimal),
                            cl::values(clEnumValN(ThreadMapKind::kOptimal, "optimal",
                                                  "OutputTileOptimalThreadMap (default)"),
                                       clEnumValN(ThreadMapKind::kBasic, "basic",
                                                  "OutputTileThreadMap over a strip-mined map"),
                                       clEnumValN(ThreadMapKind::kInterleaved, "interleaved",
                                                  "InterleavedOutputTileThreadMap")));
NumberList shape("shape", cl::sub(command), cl::CommaSeparated, cl::value_desc("C,R,G,K,Z"),
                 cl::desc("One step's columns, rows, groups, clusters and tiles"));
NumberList count("count", cl::sub(command), cl::CommaSeparated, cl::value_desc("C,R,G,K,Z"),
                 cl::desc("The steps at each level; the last is their product"));
NumberOption threads("threads", cl::sub(command), cl::value_desc("N"),
                     cl::desc("Threads, a multiple of 32"));
NumberOption elements("elements-per-access", cl::sub(command), cl::value_desc("N"),
                      cl::desc("Elements in one access"));
NumberOption bits("element-bits", cl::sub(command), cl::value_desc("N"),
                  cl::desc("Bits in one element"));
NumberList warp_count("warp-count", cl::sub(command), cl::CommaSeparated, cl::value_desc("C,S"),
                      cl::desc("Interleaved: warps along the contiguous and the strided axis"));
NumberList iterations("iterations", cl::sub(command), cl::CommaSeparated, cl::value_desc("list"),
                      cl::desc("Interleaved: C,S. Basic, with --delta: C,R,G,K,Z"));
NumberList delta("delta", cl::sub(command), cl::CommaSeparated, cl::value_desc("C,R,G,K,Z"),
                 cl::desc("Basic, with --iterations: the distance between accesses"));
cl::opt<bool> json("json", cl::sub(command), cl::desc("Print JSON instead of a table"));
cl::opt<bool> svg("svg", cl::sub(command), cl::desc("Print a picture instead of a table"));
cl::opt<std::string> output("o", cl::sub(command), cl::init("-"), cl::value_desc("file"),
                            cl::desc("Write to this file instead of standard output"));

bool Given(const cl::Option& option) { return option.getNumOccurrences() > 0; }

void Require(const cl::Option& option) {
  if (!Given(option)) throw UsageError(Cat("--", option.ArgStr.str(), " is missing"));
}

int Number(const NumberOption& option) {
  Require(option);
  if (option < 1)
    throw UsageError(
        Cat("--", option.ArgStr.str(), " must be at least 1, not ", option.getValue()));
  return option;
}

std::vector<int> Numbers(const NumberList& option, size_t size, const char* form) {
  Require(option);
  if (option.size() != size) {
    throw UsageError(Cat("--", option.ArgStr.str(), " needs ", size, " numbers (", form,
                         "), and has ", option.size()));
  }
  return {option.begin(), option.end()};
}

OutputTileShape Shape(const NumberList& option) {
  const std::vector<int> n = Numbers(option, 5, "column,row,group,cluster,tile");
  return {n[0], n[1], n[2], n[3], n[4]};
}

void Refuse(const char* kind_name,
            std::initializer_list<std::reference_wrapper<const cl::Option>> options) {
  for (const cl::Option& option : options) {
    if (Given(option))
      throw UsageError(Cat("--", option.ArgStr.str(), " does not apply to --kind ", kind_name));
  }
}

ThreadMap Interleaved() {
  Refuse("interleaved", {shape, count, delta});
  const std::vector<int> warps = Numbers(warp_count, 2, "contiguous,strided");
  const std::vector<int> passes = Numbers(iterations, 2, "contiguous,strided");
  ThreadMap map =
      InterleavedOutputTileThreadMap(warps[0], warps[1], passes[0], passes[1], Number(elements));
  if (map.Valid() && Given(threads) && threads != map.threads) {
    Fail("--threads is ", threads.getValue(), ", but --warp-count makes ", map.threads);
  }
  map.element_bits = Number(bits);
  return map;
}

ThreadMap Requested() {
  if (kind == ThreadMapKind::kInterleaved) return Interleaved();
  const OutputTileShape step = Shape(shape), steps = Shape(count);
  if (kind == ThreadMapKind::kOptimal) {
    Refuse("optimal", {warp_count, iterations, delta});
    return OutputTileOptimalThreadMap(step, steps, Number(threads), Number(elements), Number(bits));
  }
  Refuse("basic", {warp_count});
  if (!Given(iterations) && !Given(delta)) {
    return OutputTileThreadMap(step, steps, Number(threads), Number(elements));
  }
  return OutputTileThreadMap(step, steps, Shape(iterations), Shape(delta), Number(threads),
                             Number(elements));
}

void Run() {
  if (json && svg) throw UsageError("give --json or --svg, not both");
  const ThreadMap map = Requested();
  if (!map.Valid()) Fail("no such thread map: ", Describe(map.refusal));
  WriteOutput(output, json ? ThreadMapJson(map) : svg ? ThreadMapSvg(map) : ThreadMapTable(map));
}

}  // namespace
}  // namespace tenon

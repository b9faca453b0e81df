// tenon-host-abi: writes each language's raw layer and the snapshot, during the build.

#include <llvm/Support/MemoryBuffer.h>

#include <cstdio>

#include "codegen/host_abi/emit.h"
#include "codegen/support/error.h"
#include "codegen/support/output.h"

int main(int argc, char** argv) try {
  using namespace tenon::host_abi;
  if (argc != 3) tenon::Fail("usage: tenon-host-abi SYNTAX_TREE.json FOLDER");
  const auto input = llvm::MemoryBuffer::getFile(argv[1]);
  if (!input) tenon::Fail(argv[1], ": ", input.getError().message());
  const Abi abi = Abi::Read((*input)->getBuffer());
  tenon::WriteFiles(argv[2], {{"host_snapshot.txt", Snapshot(abi)},
                              {"julia/package/src/Raw.jl", Julia(abi)},
                              {"mojo/package/tenon/raw.mojo", Mojo(abi)},
                              {"python/raw.py", Python(abi)},
                              {"python/raw_fields.inc", PythonFields(abi)},
                              {"python/raw_functions.inc", PythonFunctions(abi)},
                              {"rust/package/src/raw.rs", Rust(abi)}});
  return 0;
} catch (const tenon::Error& error) {
  std::fprintf(stderr, "tenon-host-abi: %s\n", error.what());
  return 1;
}

// tenon-gen: runs emitters during the build, before `tenon` itself can be linked.

#include <cstdio>

#include "codegen/catalog/load.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/error.h"

int main(int argc, char** argv) try {
  using tenon::Emitter;
  if (argc < 3) tenon::Fail("usage: tenon-gen EMITTER... FOLDER");
  for (int i = 1; i < argc - 1; ++i) {
    const auto emitter = Emitter::All().find(argv[i]);
    if (emitter == Emitter::All().end()) tenon::Fail("no emitter is named '", argv[i], "'");
    tenon::WriteFiles(argv[argc - 1], emitter->second->emit(tenon::BuiltinCatalog()));
  }
  return 0;
} catch (const tenon::Error& error) {
  std::fprintf(stderr, "tenon-gen: %s\n", error.what());
  return 1;
}

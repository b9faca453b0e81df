// The package that ships as tenon.numba.

#include "codegen/bindings/python.h"
#include "codegen/emit/emitter.h"

namespace tenon {
namespace {

Files EmitNumba(const Catalog& catalog) {
  return PythonPackage(catalog, "numba", [](const Function&) { return true; });
}

const Emitter kNumba("numba", Audience::kUser, EmitNumba);

}  // namespace
}  // namespace tenon

// The package that ships as tenon.triton.

#include <algorithm>

#include "codegen/bindings/python.h"
#include "codegen/emit/emitter.h"

namespace tenon {
namespace {

// An extern call passes single values. A list of indices can lie in memory, behind a pointer.
bool CanPass(const Param& param) {
  return !param.is_array() ||
         (param.passing == Passing::kIn && param.length == 0 && param.type->name.starts_with('i'));
}

Files EmitTriton(const Catalog& catalog) {
  return PythonPackage(catalog, "triton", [](const Function& function) {
    return std::ranges::all_of(function.params, CanPass);
  });
}

const Emitter kTriton("triton", Audience::kUser, EmitTriton);

}  // namespace
}  // namespace tenon

// NumPy's .npy files.
#pragma once

#include "codegen/cli/run_array.h"

namespace tenon::run {

// Converts to `wanted` unless that is null. For a type that NumPy lacks, a file of unsigned
// integers or raw bytes of the same size holds the bits.
Array ParseNpy(llvm::StringRef file, const Type* wanted);

// A type that NumPy lacks is widened to f32, which is exact.
std::string NpyFile(const Array& array);

}  // namespace tenon::run

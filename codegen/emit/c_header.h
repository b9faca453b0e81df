// The parts of the C header that the CUDA header repeats.
#pragma once

#include <string>

#include "codegen/catalog/model.h"

namespace tenon {

// "tenon" for the core library, and the library's own name otherwise.
std::string HeaderStem(const std::string& library);

// The include guard of a header such as "tenon.h".
std::string HeaderGuard(const std::string& file);

// Each line of `text`, with `prefix` before it and "\n" after it.
std::string Indent(std::string_view text, std::string_view prefix);

// One library's constants and prototypes, with their contracts as comments.
std::string CDeclarations(const Catalog& catalog, const std::string& library);

}  // namespace tenon

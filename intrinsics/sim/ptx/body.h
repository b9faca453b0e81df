// The statements of a function.
#pragma once

#include <unordered_map>

#include "intrinsics/sim/ptx/line_table.h"

namespace tenon::sim::ptx {

// The bytes in an element of each array declared so far, for operands such as `table[2]`.
using ElementSizes = std::unordered_map<std::string_view, uint32_t>;
void NoteElementSize(const Variable& variable, ElementSizes& sizes);

// Reads from after the opening brace to after the closing one.
void ParseBody(Lexer& lexer, LineTable& lines, const ElementSizes& module_arrays,
               Function& function);

}  // namespace tenon::sim::ptx

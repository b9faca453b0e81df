// PTX's constant expressions.
#pragma once

#include "intrinsics/sim/ptx/lexer.h"
#include "intrinsics/sim/ptx/syntax.h"

namespace tenon::sim::ptx {

// A kInteger, kFloat or kDouble.
Operand ParseConstant(Lexer& lexer);

// The `+ 4 * 2` or `- 8` that may follow a name, or else 0.
int64_t ParseOffset(Lexer& lexer);

// One integer literal, for where an operator may not follow. `what` names it in a message.
uint64_t ParseLiteral(Lexer& lexer, std::string_view what, uint64_t most = UINT32_MAX);

}  // namespace tenon::sim::ptx

// Declarations of variables and parameters, with their initialisers.
#pragma once

#include "intrinsics/sim/ptx/lexer.h"
#include "intrinsics/sim/ptx/syntax.h"

namespace tenon::sim::ptx {

bool AtSpace(const Lexer& lexer);

// What the names of one declaration share: `.shared .align 16 .v4 .f32`.
Variable ParseVariableType(Lexer& lexer);

// A name, with its range or sizes and its initialiser.
Variable ParseDeclarator(Lexer& lexer, Variable type);

// The parentheses after `.attribute`, which say nothing that matters on one device.
void SkipAttributes(Lexer& lexer);

}  // namespace tenon::sim::ptx

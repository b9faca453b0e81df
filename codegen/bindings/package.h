// What the languages' emitters have in common.
#pragma once

#include <string>
#include <string_view>

#include "codegen/catalog/model.h"
#include "codegen/support/output.h"

namespace tenon {

// The hand-written layer in bindings/<language>/package, with the raw layer of codegen/host_abi
// that it rests on. An emitter adds its own files.
Files HandWritten(std::string_view language);

// A function's or a constant's name inside a namespace of its own: without tenon_ or TENON_.
inline std::string Stem(const std::string& name) { return name.substr(sizeof("tenon_") - 1); }

// The array whose length `count` gives, or null. A language with slices passes that by itself.
const Param* ArrayCountedBy(const Function& function, const Param& count);

// "tenon_f: pending is 0 to 7", the error for any other value of an immediate.
std::string ImmediateRule(const Function& function, const Param& param);

}  // namespace tenon

// cvt.
#pragma once

#include <string_view>

#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {

// For a conversion to tf32, or from or to a type that packs several elements.
void DecodePackedConversion(Decoder& decoder, std::string_view to, std::string_view from);

}  // namespace tenon::sim

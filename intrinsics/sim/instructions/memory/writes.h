// The decoders of st and red, for the instructions that behave as they do.
#pragma once

#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {

void DecodeSt(Decoder& decoder);
void DecodeRed(Decoder& decoder);

}  // namespace tenon::sim

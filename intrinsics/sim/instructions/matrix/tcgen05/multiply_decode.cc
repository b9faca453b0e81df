// The modifiers and operands of tcgen05.mma.
#include <cmath>

#include "intrinsics/sim/instructions/matrix/fragments.h"
#include "intrinsics/sim/instructions/matrix/tcgen05/multiply.h"
#include "intrinsics/sim/instructions/matrix/tcgen05/operation.h"
#include "intrinsics/sim/machine/report.h"

namespace tenon::sim {
namespace {

void TakeScales(Decoder& decoder, MultiplyForm& form) {
  if (!decoder.Take("block_scale")) decoder.Malformed("its kind needs .block_scale");
  form.blocks_of_16 = form.kind == MultiplyKind::kMxf4nvf4 &&
                      !decoder.TakeAny({"scale_vec::4X", "block16"}).empty();
  if (form.blocks_of_16) return;
  const bool named =
      !decoder.TakeAny({form.dense_fp4() ? "scale_vec::2X" : "scale_vec::1X", "block32"}).empty();
  if (!named && form.kind == MultiplyKind::kMxf4nvf4)
    decoder.Malformed("it needs .block16 or .block32");
}

CollectorUse TakeCollector(Decoder& decoder, bool weight_stationary) {
  const uint32_t first = weight_stationary ? 1 : 0;
  for (uint32_t buffer = first; buffer <= 4 * first; ++buffer) {
    const std::string name =
        buffer == 0 ? "collector::a::" : Format("collector::b%u::", buffer - 1);
    if (decoder.Take(name + "fill")) return {buffer, false, true};
    if (decoder.Take(name + "use")) return {buffer, true, true};
    if (decoder.Take(name + "lastuse")) return {buffer, true, false};
    if (decoder.Take(name + "discard")) return {buffer};
  }
  return {first};
}

MultiplyForm TakeForm(Decoder& decoder) {
  using enum MultiplyKind;
  MultiplyForm form = {.group = TakeGroup(decoder),
                       .sparse = decoder.Take("sp"),
                       .weight_stationary = decoder.Take("ws"),
                       .a_in_tensor_memory = decoder[1].kind == ptx::Operand::Kind::kAddress};
  const auto kind = decoder.TakeOne<MultiplyKind>({{"kind::f16", kF16},
                                                   {"kind::tf32", kTf32},
                                                   {"kind::f8f6f4", kF8f6f4},
                                                   {"kind::i8", kI8},
                                                   {"kind::mxf8f6f4", kMxf8f6f4},
                                                   {"kind::mxf4", kMxf4},
                                                   {"kind::mxf4nvf4", kMxf4nvf4}});
  if (!kind) decoder.Malformed("it needs a .kind");
  form.kind = *kind;
  if (form.weight_stationary && (form.group != 1 || form.scaled())) {
    decoder.Malformed("a weight-stationary multiply is for one block, and has no scales");
  }
  if (form.scaled()) TakeScales(decoder, form);
  form.shifts_a = form.a_in_tensor_memory && !form.scaled() && !form.weight_stationary &&
                  decoder.Take("ashift");
  return form;
}

void DecodeMultiply(Decoder& decoder) {
  TensorMultiply multiply = {TakeForm(decoder)};
  const MultiplyForm& form = multiply.form;
  multiply.collector = TakeCollector(decoder, form.weight_stationary);
  if (form.shifts_a && multiply.collector.keeps)
    decoder.Malformed("it cannot keep an A that it shifts");

  size_t next = 0;
  const auto address_if = [&](bool present) {
    if (present) return ReadTensorAddress(decoder, decoder[next++]);
    decoder.Constant(0, kB32);
  };
  address_if(true);
  if (form.a_in_tensor_memory) {
    address_if(true);
  } else {
    decoder.Read(decoder[next++], kB64);
  }
  decoder.Read(decoder[next++], kB64);
  address_if(form.sparse);
  decoder.Read(decoder[next++], kB32);
  address_if(form.scaled());
  address_if(form.scaled());
  const size_t disabled = next;
  const bool disables = !form.scaled() && !form.weight_stationary &&
                        decoder[next].kind == ptx::Operand::Kind::kVector;
  next += disables;
  decoder.Read(decoder[next++], kPred);
  const bool has_more = next < decoder.operand_count();
  has_more&& form.weight_stationary ? decoder.Read(decoder[next], kB64) : decoder.Constant(0, kB64);
  if (has_more && !form.weight_stationary && form.kind <= MultiplyKind::kTf32) {
    const int64_t shift = decoder.Integer(decoder[next]);
    if (shift < 0 || shift > 15) decoder.Malformed("scale-input-d is from 0 to 15");
    multiply.input_scale = std::ldexp(1.0F, -static_cast<int>(shift));
  }
  if (disables) ReadVector(decoder, decoder[disabled], 4 * form.group);
  decoder.Run(RunTensorMultiply, multiply);
}

const Opcodes opcodes = {{"tcgen05.mma", DecodeMultiply}};

}  // namespace
}  // namespace tenon::sim

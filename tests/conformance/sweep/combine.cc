#include "tests/conformance/sweep/combine.h"

#include <bit>

#include "tests/conformance/sweep/formats.h"

namespace tenon::conform {
namespace {

bool IsFloat(std::string_view type) { return type.find('f') != std::string_view::npos; }

}  // namespace

Combiner::Combiner(const Function& function, std::string_view type)
    : operation(function.Pick({"add", "min", "max", "inc", "dec", "and", "or", "xor"})),
      type(type),
      bytes(type.ends_with("64")   ? 8
            : type.ends_with("32") ? 4
                                   : 2) {}

uint64_t Combiner::Combine(uint64_t old, uint64_t operand) const {
  if (type == "f64") {
    return std::bit_cast<uint64_t>(std::bit_cast<double>(old) + std::bit_cast<double>(operand));
  }
  if (IsFloat(type)) {
    const Format& format = Format::Find(type);
    const long double a = format.Value(old);
    const long double b = format.Value(operand);
    return format.Round(operation == "add" ? Sum(a, b) : Extreme(operation == "max", false, a, b));
  }
  const uint64_t sign = uint64_t{1} << (8 * bytes - 1);
  const uint64_t bias = type.starts_with('s') ? sign : 0;
  if (operation == "add") return (old + operand) & (2 * sign - 1);
  if (operation == "inc") return old < operand ? old + 1 : 0;
  if (operation == "dec") return old != 0 && old <= operand ? old - 1 : operand;
  if (operation == "and") return old & operand;
  if (operation == "or") return old | operand;
  if (operation == "xor") return old ^ operand;
  return ((old ^ bias) < (operand ^ bias)) == (operation == "min") ? old : operand;
}

void Combiner::Combine(uint8_t* memory, const uint8_t* operands, size_t count_bytes) const {
  for (size_t i = 0; i < count_bytes; i += bytes) {
    uint64_t old = 0;
    uint64_t operand = 0;
    std::memcpy(&old, memory + i, bytes);
    std::memcpy(&operand, operands + i, bytes);
    const uint64_t result = Combine(old, operand);
    std::memcpy(memory + i, &result, bytes);
  }
}

void Combiner::Randomise(Context& c, std::span<uint8_t> memory) const {
  for (size_t i = 0; i < memory.size(); i += bytes) {
    uint64_t bits = c.Random(0, 1) ? c.Random(-1, 2) : c.Random(INT64_MIN, INT64_MAX);
    if (type == "f64") {
      bits = std::bit_cast<uint64_t>(c.Random(-999, 999) / 7.0);
    } else if (IsFloat(type)) {
      // A normal number near 1, of either sign.
      const Format& format = Format::Find(type);
      const int64_t one = ((1 << (format.exponent_bits - 1)) - 1) << format.fraction_bits;
      bits = (one + c.Random(-4, 4) * c.Random(0, 1 << format.fraction_bits)) |
             c.Random(0, 1) << (8 * bytes - 1);
    }
    std::memcpy(&memory[i], &bits, bytes);
  }
}

}  // namespace tenon::conform

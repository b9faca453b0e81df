#include "codegen/cli/run_array.h"

#include <llvm/ADT/APSInt.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MathExtras.h>

#include <charconv>
#include <cstring>
#include <random>

#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon::run {
namespace {

using llvm::APFloat;

constexpr auto kNearest = APFloat::rmNearestTiesToEven;

constexpr Type kTypes[] = {
    {"i8", 1, 'i', TENON_ELEMENT_U8},
    {"u8", 1, 'u', TENON_ELEMENT_U8},
    {"i16", 2, 'i', TENON_ELEMENT_U16},
    {"u16", 2, 'u', TENON_ELEMENT_U16},
    {"i32", 4, 'i', TENON_ELEMENT_I32},
    {"u32", 4, 'u', TENON_ELEMENT_U32},
    {"i64", 8, 'i', TENON_ELEMENT_I64},
    {"u64", 8, 'u', TENON_ELEMENT_U64},
    {"f16", 2, 'f', TENON_ELEMENT_F16, APFloat::IEEEhalf},
    {"f32", 4, 'f', TENON_ELEMENT_F32, APFloat::IEEEsingle},
    {"f64", 8, 'f', TENON_ELEMENT_F64, APFloat::IEEEdouble},
    {"bf16", 2, 'f', TENON_ELEMENT_BF16, APFloat::BFloat, false},
    {"e4m3", 1, 'f', TENON_ELEMENT_U8, APFloat::Float8E4M3FN, false},
    {"e5m2", 1, 'f', TENON_ELEMENT_U8, APFloat::Float8E5M2, false},
};

APFloat FloatOf(const Type& type, uint64_t bits) {
  return {type.format(), llvm::APInt(8 * type.bytes, bits)};
}

llvm::APSInt IntegerOf(const Type& type, uint64_t bits) {
  return llvm::APSInt(llvm::APInt(8 * type.bytes, bits), type.kind == 'u');
}

std::optional<uint64_t> BitsUnlessOverflowed(const APFloat& value, APFloat::opStatus status) {
  if ((status & APFloat::opOverflow) != 0) return std::nullopt;
  return value.bitcastToAPInt().getZExtValue();
}

std::optional<uint64_t> Encode(const Type& type, const llvm::APSInt& value) {
  if (type.kind == 'f') {
    APFloat result(type.format());
    const APFloat::opStatus status = result.convertFromAPInt(value, value.isSigned(), kNearest);
    return BitsUnlessOverflowed(result, status);
  }
  const uint64_t bits = value.extOrTrunc(8 * type.bytes).getZExtValue();
  if (!llvm::APSInt::isSameValue(IntegerOf(type, bits), value)) return std::nullopt;
  return bits;
}

std::optional<uint64_t> Encode(const Type& type, APFloat value) {
  bool flag = false;
  if (type.kind == 'f') {
    const APFloat::opStatus status = value.convert(type.format(), kNearest, &flag);
    return BitsUnlessOverflowed(value, status);
  }
  llvm::APSInt whole(8 * type.bytes, type.kind == 'u');
  if (value.convertToInteger(whole, kNearest, &flag) != APFloat::opOK) return std::nullopt;
  return whole.getZExtValue();
}

std::string Text(const Type& type, uint64_t bits) {
  if (type.kind == 'u') return std::to_string(bits);
  if (type.kind == 'i') return std::to_string(IntegerOf(type, bits).getSExtValue());
  char text[32];
  const APFloat value = FloatOf(type, bits);
  const auto print = [&](auto number) { return std::to_chars(text, std::end(text), number).ptr; };
  return {text, type.bytes == 8 ? print(value.convertToDouble()) : print(value.convertToFloat())};
}

}  // namespace

const Type* FindType(llvm::StringRef name) {
  const Type* type = std::ranges::find(kTypes, name, &Type::name);
  return type == std::end(kTypes) ? nullptr : type;
}

const Type* FindNumPyType(char kind, uint32_t bytes) {
  return FindType(Cat(kind, 8 * uint64_t{bytes}));
}

std::string TypeNames() {
  return Join(kTypes, ", ", [](const Type& type) { return type.name.str(); });
}

std::optional<uint64_t> ParseNumber(const Type& type, llvm::StringRef text) {
  if (type.kind == 'f') {
    APFloat value(type.format());
    // LLVM takes a lone point or exponent for zero.
    const bool is_whole =
        !text.empty() && !llvm::StringRef("eEpP+-").contains(text.back()) && text != ".";
    const auto status = llvm::expectedToOptional(value.convertFromString(text, kNearest));
    return status && is_whole ? BitsUnlessOverflowed(value, *status) : std::nullopt;
  }
  const bool is_negative = text.consume_front("-");
  const unsigned radix = text.consume_front_insensitive("0x") ? 16 : 10;
  uint64_t size = 0;
  if (text.getAsInteger(radix, size)) return std::nullopt;
  const llvm::APSInt value(llvm::APInt(65, size), /*isUnsigned=*/false);
  return Encode(type, is_negative ? -value : value);
}

uint64_t Array::bytes() const {
  uint64_t total = type->bytes;
  for (const uint64_t size : shape) total = llvm::SaturatingMultiply(total, size);
  if (total > kMostArrayBytes) Fail("it is larger than the limit of 4 GiB");
  return total;
}

uint64_t Array::Get(uint64_t index) const {
  uint64_t bits = 0;
  std::memcpy(&bits, &data[index * type->bytes], type->bytes);
  return bits;
}

void Array::Set(uint64_t index, uint64_t bits) {
  std::memcpy(&data[index * type->bytes], &bits, type->bytes);
}

void Fill(Array& array, uint64_t bits) {
  array.data.assign(array.bytes(), '\0');
  for (uint64_t i = 0, count = array.count(); bits != 0 && i < count; ++i) array.Set(i, bits);
}

void FillWithIndices(Array& array) {
  Fill(array, 0);
  const Type& type = *array.type;
  for (uint64_t i = 0, count = array.count(); i < count; ++i) {
    const auto bits = type.kind == 'f' ? Encode(type, llvm::APSInt::getUnsigned(i)) : i;
    if (!bits) Fail("the index ", i, " does not fit ", type.name.str());
    array.Set(i, *bits);
  }
}

void FillAtRandom(Array& array, uint64_t seed) {
  Fill(array, 0);
  const Type& type = *array.type;
  std::mt19937_64 random(seed);
  for (uint64_t i = 0, count = array.count(); i < count; ++i) {
    const uint64_t draw = random();
    const double real = static_cast<double>(static_cast<int64_t>(draw)) * 0x1p-63;
    array.Set(i, type.kind == 'f' ? Encode(type, APFloat(real)).value_or(0) : draw % 100);
  }
}

Array Convert(const Array& array, const Type& type) {
  const Type& from = *array.type;
  if (&from == &type) return array;
  Array result = {&type, array.shape};
  Fill(result, 0);
  for (uint64_t i = 0, count = array.count(); i < count; ++i) {
    const uint64_t old = array.Get(i);
    const auto bits =
        from.kind == 'f' ? Encode(type, FloatOf(from, old)) : Encode(type, IntegerOf(from, old));
    if (!bits)
      Fail("element ", i, " is ", Text(from, old), ", which does not fit ", type.name.str());
    result.Set(i, *bits);
  }
  return result;
}

std::string Text(const Array& array) {
  const uint64_t row = array.shape.empty() ? 1 : array.shape.back();
  std::string text;
  for (uint64_t i = 0, count = array.count(); i < count; ++i) {
    Append(text, Text(*array.type, array.Get(i)), (i + 1) % row == 0 ? '\n' : ' ');
  }
  return text;
}

}  // namespace tenon::run

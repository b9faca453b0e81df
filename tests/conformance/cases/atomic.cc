// Every form of atom and red, and the memory operations on top of them.
#include "tests/conformance/kernels/atomic.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "tenon/atomics.h"
#include "tests/conformance/card.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

struct Form {
  Form(std::string_view operation, std::string_view type, uint32_t count = 1)
      : operation(operation), type(type), elements(count) {
    if (type.ends_with("x2")) {
      this->type.remove_suffix(2);
      elements *= 2;
    }
  }

  uint32_t element_bytes() const { return type.ends_with("16") ? 2 : type.ends_with("32") ? 4 : 8; }
  bool is_float() const { return type[0] == 'f' || type[0] == 'b'; }

  double Value(uint64_t bits) const {
    if (type == "f64") return std::bit_cast<double>(bits);
    if (type == "f32") return std::bit_cast<float>(static_cast<uint32_t>(bits));
    return type == "f16" ? FromF16(bits) : FromBf16(bits);
  }
  uint64_t Bits(double value) const {
    if (type == "f64") return std::bit_cast<uint64_t>(value);
    const auto narrow = static_cast<float>(value);
    if (type == "f32") return std::bit_cast<uint32_t>(narrow);
    return type == "f16" ? ToF16(narrow) : ToBf16(narrow);
  }

  bool Less(uint64_t a, uint64_t b) const {
    if (is_float()) {
      const double x = Value(a), y = Value(b);
      return x < y || (x == y && std::signbit(x) && !std::signbit(y));
    }
    const uint64_t sign = type[0] == 'i' ? uint64_t{1} << (8 * element_bytes() - 1) : 0;
    return (a ^ sign) < (b ^ sign);
  }

  uint64_t Combine(uint64_t old, uint64_t value) const {
    if (operation == "add") return is_float() ? Bits(Value(old) + Value(value)) : old + value;
    if (operation == "min" || operation == "max") {
      if (is_float() && std::isnan(Value(old))) return value;
      return (operation == "min" ? Less(value, old) : Less(old, value)) ? value : old;
    }
    if (operation == "inc") return old >= value ? 0 : old + 1;
    if (operation == "dec") return old == 0 || old > value ? value : old - 1;
    if (operation == "and") return old & value;
    if (operation == "or") return old | value;
    if (operation == "xor") return old ^ value;
    if (operation == "cas") return old == value ? ~value : old;
    return value;
  }

  std::string_view operation;
  std::string_view type;
  uint32_t elements;
};

using Bytes = std::vector<uint8_t>;

// Calls `visit` with the form and the byte offset of each element that the forms touch.
template <class Visit>
void ForEachElement(const std::vector<Form>& forms, Visit visit) {
  for (size_t cell = 0; cell < 32 * forms.size(); ++cell) {
    const Form& form = forms[cell / 32];
    for (size_t i = 0; i < form.elements; ++i) visit(form, 16 * cell + i * form.element_bytes());
  }
}

uint64_t Get(const Form& form, const uint8_t* from) {
  uint64_t bits = 0;
  std::memcpy(&bits, from, form.element_bytes());
  return bits;
}

void Put(const Form& form, uint8_t* to, uint64_t bits) {
  std::memcpy(to, &bits, form.element_bytes());
}

// Small numbers of both signs, often equal. With `exact`, a sum of many has no rounding.
void AppendRandom(Context& c, Bytes& out, const std::vector<Form>& forms, bool exact,
                  bool nans = false) {
  const size_t start = out.size();
  out.resize(start + forms.size() * kAtomicRowBytes, kMarkerByte);
  ForEachElement(forms, [&](const Form& form, size_t offset) {
    uint64_t bits = c.Random(-3, 3);
    if (form.is_float()) {
      double value = static_cast<double>(c.Random(0, 3)) / (exact ? 1 : 3);
      if (form.operation != "add" && c.Random(0, 15) == 0) value = INFINITY;
      if (form.operation != "add" && nans && c.Random(0, 7) == 0) value = NAN;
      bits = form.Bits(c.Random(0, 1) != 0 ? value : -value);
    } else if (c.Random(0, 1) != 0) {
      bits = c.Random(INT64_MIN, INT64_MAX);
    }
    Put(form, &out[start + offset], bits);
  });
}

void Fold(const std::vector<Form>& forms, uint8_t* memory, const uint8_t* operands) {
  ForEachElement(forms, [&](const Form& form, size_t at) {
    Put(form, memory + at, form.Combine(Get(form, memory + at), Get(form, operands + at)));
  });
}

#define SCALAR(operation, type, T) {#operation, #type},
#define VECTOR(operation, type, T, count) {#operation, #type, count},

std::vector<Form> FormsOf(AtomicKind kind) {
  if (kind <= AtomicKind::kAtomPeer) return {ATOM_FORMS(SCALAR) CAS_FORMS(SCALAR)};
  if (kind <= AtomicKind::kRedPeer) return {RED_FORMS(SCALAR)};
  if (kind == AtomicKind::kRedAsync) return {ASYNC_ATOMIC_FORMS(SCALAR)};
  return {PAIR_RED_FORMS(SCALAR) VECTOR_RED_FORMS(VECTOR)};
}

TENON_CASE(atomic, atomic_forms, "Each form changes its own elements of the named memory alone.") {
  RequireClusters(c);
  // For each AtomicKind: global memory, rank 0 or rank 1.
  constexpr size_t kMemoryOf[] = {0, 1, 2, 0, 1, 2, 2, 0};
  for (uint32_t number = 0; number < std::size(kMemoryOf); ++number) {
    c.Note("AtomicKind ", number);
    const auto kind = static_cast<AtomicKind>(number);
    const std::vector<Form> forms = FormsOf(kind);
    const uint32_t bytes = forms.size() * kAtomicRowBytes;
    Bytes memories, operands;
    for (int i = 0; i < 3; ++i) AppendRandom(c, memories, forms, /*exact=*/false);
    AppendRandom(c, operands, forms, /*exact=*/false, /*nans=*/true);
    const auto memories_out = c.Input(memories), operands_out = c.Input(operands);

    uint8_t* target = &memories[kMemoryOf[number] * bytes];
    const Bytes before(target, target + bytes);
    Fold(forms, target, operands.data());
    uint32_t async_bytes = 0;
    ForEachElement(forms, [&](const Form& form, size_t at) {
      if (kind == AtomicKind::kRedAsync) async_bytes += form.element_bytes();
      if (kind > AtomicKind::kAtomPeer) return;
      Put(form, &operands[at], Get(form, &before[at]));
      // A 16-bit result is extended with zeros.
      if (form.elements * form.element_bytes() == 2) Put(form, &operands[at + 2], 0);
    });
    c.Launch({.grid = {2}, .block = {32}, .cluster = {2}, .shared_bytes = bytes + 8}, memories_out,
             operands_out, bytes, kind, async_bytes);
    c.Expect(memories_out, memories, "the memories, a row for each form", kAtomicRowBytes);
    c.Expect(operands_out, operands, "the old values, a row for each form", kAtomicRowBytes);
  }
}

TENON_CASE(atomic, peer_atomic_contention,
           "The owner and three peers update the same elements, and no update is lost.") {
  RequireClusters(c);
  const std::vector<Form> forms = FormsOf(AtomicKind::kRedPeer);
  const uint32_t threads = c.simulated() ? 64 : 512, rows = forms.size();
  for (int launch = 0; launch < (c.simulated() ? 1 : 20); ++launch) {
    Bytes memory, operands;
    AppendRandom(c, memory, forms, /*exact=*/true);
    const auto out = c.Input(memory);
    for (size_t warp = 0; warp < 4 * threads / 32; ++warp) {
      AppendRandom(c, operands, forms, /*exact=*/true);
      uint8_t* own = &operands[warp * memory.size()];
      // inc and dec commute only under one limit, and random masks would hide a lost one.
      ForEachElement(forms, [&](const Form& form, size_t at) {
        if (form.operation == "inc" || form.operation == "dec") Put(form, own + at, 1000);
        const uint64_t bit = uint64_t{1} << warp % (8 * form.element_bytes());
        if (form.operation == "or") Put(form, own + at, bit);
        if (form.operation == "and") Put(form, own + at, ~bit);
      });
      Fold(forms, memory.data(), own);
    }
    c.Launch(
        {.grid = {4}, .block = {threads}, .cluster = {4}, .shared_bytes = rows * kAtomicRowBytes},
        out, c.Input(operands), rows);
    const Bytes actual = out.Read();
    std::string wrong;
    for (size_t row = 0; row < rows; ++row) {
      const size_t at = row * kAtomicRowBytes;
      if (std::memcmp(&actual[at], &memory[at], kAtomicRowBytes) == 0) continue;
      wrong += Text(" ", forms[row].operation, ".", forms[row].type, "x", forms[row].elements);
    }
    c.Check(wrong.empty(), "updates were lost in", wrong);
  }
}

TENON_CASE(atomic, peer_exchange_contention, "No value is lost or doubled in exchanges.") {
  RequireClusters(c);
  const auto wide = c.Input<uint64_t>({0});
  const auto narrow = c.Input<uint32_t>({0});
  c.Launch({.grid = {4}, .block = {c.simulated() ? 32U : 512U}, .cluster = {4}, .shared_bytes = 16},
           wide, narrow);
  c.Expect(wide, {0}, "the balance of u64 values");
  c.Expect(narrow, {0}, "the balance of u32 values");
}

void CheckUpdate(Context& c, uint32_t operation, std::string_view meaning, uint32_t warps,
                 bool empty = false) {
  c.Note("operation ", operation, " from ", warps, " warps");
#define UPDATE(name, type, T, count) {meaning, #type, count},
  const std::vector<Form> forms = {SCALAR_UPDATE_FORMS(UPDATE) VECTOR_UPDATE_FORMS(UPDATE)};
  Bytes memory, operands;
  AppendRandom(c, memory, forms, /*exact=*/warps > 1);
  if (empty) std::ranges::fill(memory, 0xff);
  const auto out = c.Input(memory);
  for (size_t warp = 0; warp < warps; ++warp) {
    // Which NaN the maximum of two is, is not defined.
    AppendRandom(c, operands, forms, /*exact=*/warps > 1, /*nans=*/meaning == "max" && !empty);
    Fold(forms, memory.data(), &operands[warp * memory.size()]);
  }
  c.Launch({.grid = {warps}, .block = {32}}, out, c.Input(operands),
           static_cast<uint32_t>(forms.size()), operation);
  c.Expect(out, memory, "the memory, a row for each form", kAtomicRowBytes);
}

void MemoryOperations(Context& c) {
  CheckUpdate(c, TENON_MEMORY_OPERATION_SET, "exch", 1);
  CheckUpdate(c, TENON_MEMORY_OPERATION_ADD, "add", 1);
  for (const uint32_t warps : {1, c.simulated() ? 4 : 64}) {
    CheckUpdate(c, TENON_MEMORY_OPERATION_ATOMIC_ADD, "add", warps);
    CheckUpdate(c, TENON_MEMORY_OPERATION_ATOMIC_MAX, "max", warps);
    CheckUpdate(c, TENON_MEMORY_OPERATION_ATOMIC_MAX, "max", warps, /*empty=*/true);
  }
}

TENON_CASE(atomic, memory_operations, "Every operation, type and width, alone and in contention.") {
  MemoryOperations(c);
}

TENON_CASE(atomic, memory_operations_sm_80, "The same, with no vector or bf16 reduction.",
           .kernel = "memory_operations", .target = "sm_80") {
  MemoryOperations(c);
}

TENON_CASE(atomic, plain_add_in_contention, "`add` is not atomic.", .kernel = "memory_operations",
           .backends = kSimOnly, .must_fail = "data race") {
  CheckUpdate(c, TENON_MEMORY_OPERATION_ADD, "add", 8);
}

TENON_CASE(atomic, unknown_memory_operation, "There is no operation 4.",
           .kernel = "memory_operations", .backends = kSimOnly, .must_fail = "trap") {
  CheckUpdate(c, 4, "add", 1);
}

}  // namespace
}  // namespace tenon::conform

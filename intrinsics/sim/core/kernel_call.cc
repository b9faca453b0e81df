#include "intrinsics/sim/core/kernel_call.h"

#include <algorithm>

#include "intrinsics/host/backend.h"

namespace tenon::sim {
namespace {

constexpr size_t kStackAlignment = alignof(tenon_tensor_map);
constexpr size_t kLargestInRegisters = 16;

thread_local uintptr_t stack_arguments = 0;
void NoteStackArguments() { stack_arguments = reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()); }

ffi_type* ScalarType(const tenon_arg& arg) {
  if (arg.kind == TENON_ARG_FLOAT) return arg.size == 4 ? &ffi_type_float : &ffi_type_double;
  switch (arg.size) {
    case 1:
      return &ffi_type_uint8;
    case 2:
      return &ffi_type_uint16;
    case 4:
      return &ffi_type_uint32;
    default:
      return &ffi_type_uint64;
  }
}

}  // namespace

KernelCall::KernelCall(void (*kernel)(), std::span<const tenon_arg> args)
    : kernel_(kernel), structs_(args.size()) {
  // A large struct goes in memory whatever its fields are.
  static ffi_type* any_fields[] = {&ffi_type_uint64, nullptr};
  for (size_t i = 0; i < args.size(); ++i) {
    const tenon_arg& arg = args[i];
    if (arg.kind == TENON_ARG_STRUCT) {
      host::Require(arg.size > kLargestInRegisters, "args[", i, "] is a struct of ", arg.size,
                    " bytes, whose fields decide how the CPU passes it; for the simulator, pass "
                    "them one by one or make it larger than 16 bytes");
      host::Require(arg.alignment >= 1 && arg.alignment <= kStackAlignment, "args[", i,
                    "].alignment is ", arg.alignment, "; the simulator needs 1 to 64");
      structs_[i] = {arg.size, static_cast<uint16_t>(arg.alignment), FFI_TYPE_STRUCT, any_fields};
    }
    types_.push_back(arg.kind == TENON_ARG_STRUCT ? &structs_[i] : ScalarType(arg));
    host::Require(types_.back()->size == arg.size, "args[", i, "] is a number of ", arg.size,
                  " bytes, which the simulator cannot pass");
    values_.push_back(const_cast<void*>(arg.value));
  }
  if (ffi_prep_cif(&signature_, FFI_DEFAULT_ABI, types_.size(), &ffi_type_void, types_.data()) !=
      FFI_OK) {
    host::Fail(TENON_ERROR_SYSTEM, "libffi refuses the kernel's arguments");
  }
}

// libffi aligns the stack to 16, and a tensor map by value needs 64. So the first call measures
// where the arguments fall, and all calls pad the stack by the difference.
void KernelCall::operator()() {
  if (padding_ == 0) {
    CallWithPadding(NoteStackArguments, kStackAlignment);
    padding_ = kStackAlignment + stack_arguments % kStackAlignment;
  }
  CallWithPadding(kernel_, padding_);
}

[[gnu::noinline, gnu::no_sanitize_address]] void KernelCall::CallWithPadding(void (*function)(),
                                                                             size_t padding) {
  padding += reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) % kStackAlignment;
  // A copy, because libffi overwrites the addresses of structs.
  auto** values = static_cast<void**>(__builtin_alloca(values_.size() * sizeof(void*) + padding));
  std::ranges::copy(values_, values);
  ffi_call(&signature_, function, nullptr, values);
}

}  // namespace tenon::sim

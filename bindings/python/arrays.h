// An array's address and stream. Every library but PyTorch and CuPy is left to tenon/arrays.py.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "bindings/python/dlpack.h"
#include "bindings/python/streams.h"

namespace tenon::python {

enum class ArrayKind : char { kAddress, kBuffer, kPyTorch, kCuPy, kOther };

struct ArrayType {
  nb::handle type;
  ArrayKind kind;
  Describe describe = nullptr;
};

inline ArrayType Examine(nb::handle array) {
  const nb::handle type = array.type().inc_ref();  // no other type may get its address
  if (array.is_none() || PyLong_Check(array.ptr())) {
    return {type, nb::hasattr(array, "_map") ? ArrayKind::kBuffer : ArrayKind::kAddress};
  }
  const nb::str full_name = nb::type_name(type);
  const std::string_view name = full_name.c_str();
  if (nb::hasattr(array, "data_ptr") && nb::hasattr(array, "is_cuda")) {
    // Another subclass may have its own idea of `data_ptr`.
    const bool is_plain = name == "torch.Tensor" || name == "torch.nn.parameter.Parameter";
    return {type, ArrayKind::kPyTorch, is_plain ? DescribeFunction(type) : nullptr};
  }
  const bool is_cupy = name.starts_with("cupy.") && nb::hasattr(array, "_c_contiguous");
  return {type, is_cupy ? ArrayKind::kCuPy : ArrayKind::kOther};
}

// The CUDA array interface costs a microsecond, and so does asking for an attribute that is not
// there, so each type is examined once. A program has few.
inline ArrayType TypeOf(nb::handle array) {
  static std::vector<ArrayType> types;
  for (const ArrayType& known : types) {
    if (known.type.is(array.type())) return known;
  }
  const ArrayType type = Examine(array);
  return types.emplace_back(type);
}

// A PyTorch tensor's layout, if DLPack's exchange API can give it.
inline std::optional<DLTensor> ViewOf(nb::handle array, Describe describe) {
  DLTensor tensor;
  if (describe == nullptr) return std::nullopt;
  if (describe(array.ptr(), &tensor) == 0) return tensor;
  PyErr_Clear();
  return std::nullopt;
}

inline std::optional<DLTensor> ViewOf(nb::handle array) {
  return ViewOf(array, TypeOf(array).describe);
}

inline bool IsTrue(nb::handle answer) { return answer.ptr() == Py_True; }

inline void RequireContiguous(bool is_contiguous, const char* name) {
  if (is_contiguous) return;
  Raise(PyExc_ValueError,
        "%s is not contiguous, and a pointer carries no strides. Copy it, or if the kernel knows "
        "them, declare a strided_ptr (for a tensor map, give `pitches`)",
        name);
}

// `conj()` only marks a tensor, and the mark of its imaginary part is a negation. Asking takes a
// Python call, which the layout spares nearly every tensor.
inline void RequireResolved(nb::handle tensor, const DLTensor& view, const char* name) {
  const bool is_complex = view.dtype.code == static_cast<uint8_t>(nb::dlpack::dtype_code::Complex);
  if (!is_complex &&
      (view.strides == nullptr || std::count(view.strides, view.strides + view.ndim, 1) != 0))
    return;
  if (!IsTrue(tensor.attr(is_complex ? "is_conj"_name : "is_neg"_name)())) return;
  Raise(PyExc_ValueError, "%s is a lazy view, whose memory has other values; pass its resolve_%s()",
        name, is_complex ? "conj" : "neg");
}

inline void* PyTorchPointer(nb::handle array, Describe describe, const char* name,
                            bool any_strides) {
  if (const auto view = ViewOf(array, describe);
      view && view->device.device_type == nb::device::cuda::value) {
    RequireContiguous(any_strides || IsContiguous(*view), name);
    RequireResolved(array, *view, name);
    return Start(*view);
  }
  if (!IsTrue(array.attr("is_cuda"_name))) {
    Raise(PyExc_ValueError, "%s is a tensor %s", name,
          IsTrue(array.attr("is_cpu"_name)) ? "on the CPU" : "on no GPU");
  }
  RequireContiguous(any_strides || IsTrue(array.attr("is_contiguous"_name)()), name);
  return Handle(array.attr("data_ptr"_name)(), name);
}

inline void* OtherPointer(nb::handle array, const char* name, bool any_strides, Streams& streams) {
  const nb::object view =
      Imported<"tenon.arrays", "view_of">()(array, name, Address(streams.given()));
  RequireContiguous(any_strides || IsTrue(view.attr("is_contiguous"_name)()), name);
  if (const nb::object stream = view.attr("stream"_name); stream.is_none()) {
    streams.FollowUnknown(view.attr("export"_name));
  } else {
    streams.Follow(Handle(stream, "an array's stream"));
  }
  return Handle(view.attr("address"_name), name);
}

// Follows the array of a tenon.TensorMap. Plain bytes have none.
inline void FollowTensorMap(nb::handle map, const char* name, Streams& streams) {
  if (PyBytes_CheckExact(map.ptr())) return;
  const nb::object array = nb::getattr(map, "array"_name, nb::none());
  switch (TypeOf(array).kind) {
    case ArrayKind::kAddress:
      break;
    case ArrayKind::kBuffer:
      return streams.Follow(nullptr);
    case ArrayKind::kPyTorch:
      return streams.Follow(Library::kPyTorch);
    case ArrayKind::kCuPy:
      return streams.Follow(Library::kCuPy);
    case ArrayKind::kOther:
      OtherPointer(array, name, true, streams);
  }
}

// None, an address, a tenon.Buffer or another library's array.
inline void* DevicePointer(nb::handle array, const char* name, bool any_strides, Streams& streams) {
  if (PyLong_CheckExact(array.ptr())) return Handle(array, name);
  const ArrayType type = TypeOf(array);
  switch (type.kind) {
    case ArrayKind::kAddress:
      return array.is_none() ? nullptr : Handle(array, name);
    case ArrayKind::kBuffer:
      if (const nb::object map = array.attr("_map"_name); map.is_none()) {
        streams.Follow(nullptr);
      } else {
        FollowTensorMap(map, name, streams);
      }
      return Handle(array, name);
    case ArrayKind::kPyTorch:
      streams.Follow(Library::kPyTorch);
      return PyTorchPointer(array, type.describe, name, any_strides);
    case ArrayKind::kCuPy:
      RequireContiguous(any_strides || IsTrue(array.attr("_c_contiguous"_name)), name);
      streams.Follow(Library::kCuPy);
      return Handle(array.attr("data"_name).attr("ptr"_name), name);
    case ArrayKind::kOther:
      break;
  }
  return OtherPointer(array, name, any_strides, streams);
}

}  // namespace tenon::python

// An array's address and stream. Every library but PyTorch and CuPy is left to tenon/arrays.py.
#pragma once

#include <unordered_map>

#include "bindings/python/streams.h"

namespace tenon::python {

// The CUDA array interface costs a microsecond, and so does asking for an attribute that is not
// there, so each type is examined once.
enum class ArrayKind : char { kAddress, kBuffer, kPyTorch, kCuPy, kOther };

inline ArrayKind Examine(PyObject* array) {
  const auto has = [&](const char* name) { return PyObject_HasAttrString(array, name) != 0; };
  if (PyLong_Check(array)) return has("_map") ? ArrayKind::kBuffer : ArrayKind::kAddress;
  if (has("data_ptr") && has("is_cuda")) return ArrayKind::kPyTorch;
  const Owned module = Get(Own(PyObject_Type(array)).get(), TENON_NAME("__module__"));
  const bool is_cupy = PyUnicode_CompareWithASCIIString(module.get(), "cupy") == 0;
  return is_cupy && has("_c_contiguous") ? ArrayKind::kCuPy : ArrayKind::kOther;
}

inline ArrayKind KindOf(PyObject* array) {
  static std::unordered_map<PyTypeObject*, ArrayKind> kinds;
  if (PyLong_CheckExact(array) || array == Py_None) return ArrayKind::kAddress;
  if (const auto known = kinds.find(Py_TYPE(array)); known != kinds.end()) return known->second;
  const ArrayKind kind = Examine(array);
  Py_IncRef(reinterpret_cast<PyObject*>(Py_TYPE(array)));  // no other type may get its address
  return kinds[Py_TYPE(array)] = kind;
}

inline void RequireContiguous(PyObject* is_contiguous, const char* name) {
  if (is_contiguous == Py_True) return;
  Raise(PyExc_ValueError,
        "%s is not contiguous, and a pointer carries no strides. Copy it, or if the kernel knows "
        "them, declare a strided_ptr (for a tensor map, give `pitches`)",
        name);
}

inline void* OtherPointer(PyObject* array, const char* name, bool any_strides, Streams& streams) {
  static PyObject* const kModule = Own(PyImport_ImportModule("tenon.arrays")).release();
  const Owned facts =
      CallMethod(kModule, TENON_NAME("pointer"), array, Own(PyUnicode_FromString(name)).get(),
                 Own(PyLong_FromVoidPtr(streams.given())).get());
  const auto fact = [&](int index) { return PyTuple_GetItem(facts.get(), index); };
  if (!any_strides) RequireContiguous(fact(1), name);
  if (fact(2) == Py_None) {
    streams.FollowUnknown(Own(Py_NewRef(fact(3))));
  } else {
    streams.Follow(Handle(fact(2), "an array's stream"));
  }
  return Handle(fact(0), name);
}

// Follows the array of a tenon.TensorMap. Plain bytes have none.
inline void FollowTensorMap(PyObject* map, const char* name, Streams& streams) {
  const Owned array = PyBytes_CheckExact(map) ? nullptr : Attribute(map, TENON_NAME("array"));
  if (!array) return;
  switch (KindOf(array.get())) {
    case ArrayKind::kAddress:
      break;
    case ArrayKind::kBuffer:
      return streams.Follow(nullptr);
    case ArrayKind::kPyTorch:
      return streams.Follow(Library::kPyTorch);
    case ArrayKind::kCuPy:
      return streams.Follow(Library::kCuPy);
    case ArrayKind::kOther:
      OtherPointer(array.get(), name, true, streams);
  }
}

// None, an address, a tenon.Buffer or another library's array.
inline void* DevicePointer(PyObject* array, const char* name, bool any_strides, Streams& streams) {
  switch (KindOf(array)) {
    case ArrayKind::kAddress:
      return array == Py_None ? nullptr : Handle(array, name);
    case ArrayKind::kBuffer:
      if (const Owned map = Get(array, TENON_NAME("_map")); map.get() != Py_None) {
        FollowTensorMap(map.get(), name, streams);
      } else {
        streams.Follow(nullptr);
      }
      return Handle(array, name);
    case ArrayKind::kPyTorch:
      if (Get(array, TENON_NAME("is_cuda")).get() != Py_True) {
        const bool is_cpu = Get(array, TENON_NAME("is_cpu")).get() == Py_True;
        Raise(PyExc_ValueError, "%s is a tensor %s", name, is_cpu ? "on the CPU" : "on no GPU");
      }
      if (!any_strides) {
        RequireContiguous(CallMethod(array, TENON_NAME("is_contiguous")).get(), name);
      }
      streams.Follow(Library::kPyTorch);
      return Handle(CallMethod(array, TENON_NAME("data_ptr")).get(), name);
    case ArrayKind::kCuPy:
      if (!any_strides) RequireContiguous(Get(array, TENON_NAME("_c_contiguous")).get(), name);
      streams.Follow(Library::kCuPy);
      return Handle(Get(Get(array, TENON_NAME("data")).get(), TENON_NAME("ptr")).get(), name);
    case ArrayKind::kOther:
      break;
  }
  return OtherPointer(array, name, any_strides, streams);
}

}  // namespace tenon::python

// Python objects as the host API's values. A conversion that fails sets the Python exception, with
// the name of what was wrong, and throws Raised.
#pragma once

#include <Python.h>

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <unordered_map>
#include <utility>

namespace tenon::python {

struct Raised {};

template <typename... Values>
[[noreturn]] void Raise(PyObject* type, const char* format, Values... values) {
  PyErr_Clear();
  PyErr_Format(type, format, values...);
  throw Raised();
}

struct Release {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};
using Owned = std::unique_ptr<PyObject, Release>;

inline Owned Own(PyObject* object) {
  if (object == nullptr) throw Raised();
  return Owned(object);
}

// Null when there is no such attribute.
inline Owned Attribute(PyObject* object, PyObject* name) {
  PyObject* value = PyObject_GetAttr(object, name);
  if (value != nullptr || !PyErr_ExceptionMatches(PyExc_AttributeError)) return Own(value);
  PyErr_Clear();
  return nullptr;
}

static_assert(sizeof(long) == sizeof(int64_t));  // Python's calls for long long are slower

template <typename T>
T Integer(PyObject* object, const char* name) {
  if (!PyLong_CheckExact(object) && !PyLong_Check(object)) {
    if (!PyIndex_Check(object)) Raise(PyExc_TypeError, "%s is %R, not an integer", name, object);
    return Integer<T>(Own(PyNumber_Index(object)).get(), name);
  }
  const auto value = [&] {
    if constexpr (std::is_signed_v<T>) {
      return PyLong_AsLong(object);
    } else {
      return PyLong_AsUnsignedLong(object);
    }
  }();
  if ((value == static_cast<decltype(value)>(-1) && PyErr_Occurred()) || !std::in_range<T>(value)) {
    Raise(PyExc_OverflowError, "%s is %R, which does not fit %c%d", name, object,
          std::is_signed_v<T> ? 'i' : 'u', static_cast<int>(8 * sizeof(T)));
  }
  return static_cast<T>(value);
}

template <typename T = void>
T* Handle(PyObject* address, const char* name = "a handle") {
  return reinterpret_cast<T*>(Integer<uintptr_t>(address, name));
}

// Fills the front of `values` from a sequence, and returns its length.
template <typename T>
size_t Integers(PyObject* sequence, const char* name, std::span<T> values) {
  const Py_ssize_t size = PySequence_Size(sequence);
  if (size < 0 || std::cmp_greater(size, values.size())) {
    Raise(size < 0 ? PyExc_TypeError : PyExc_ValueError,
          "%s is %R, not a sequence of at most %zu integers", name, sequence, values.size());
  }
  for (Py_ssize_t i = 0; i < size; ++i) {
    values[i] = Integer<T>(Own(PySequence_GetItem(sequence, i)).get(), name);
  }
  return size;
}

// How an array gives its address. The CUDA array interface costs a microsecond, and so does
// asking for an attribute that is not there, so each type is examined once.
enum class ArrayKind { kPyTorch, kCuPy, kInterface };

inline ArrayKind KindOf(PyObject* array, const char* name) {
  static std::unordered_map<PyTypeObject*, ArrayKind> kinds;
  if (const auto known = kinds.find(Py_TYPE(array)); known != kinds.end()) return known->second;
  ArrayKind kind = ArrayKind::kPyTorch;
  if (!PyObject_HasAttrString(array, "data_ptr") || !PyObject_HasAttrString(array, "is_cpu")) {
    if (!PyObject_HasAttrString(array, "__cuda_array_interface__")) {
      Raise(PyExc_TypeError, "%s is a %R, not a device array or an address", name, Py_TYPE(array));
    }
    const Owned module = Own(PyObject_GetAttrString(Own(PyObject_Type(array)).get(), "__module__"));
    const bool is_cupy = PyUnicode_CompareWithASCIIString(module.get(), "cupy") == 0;
    kind = is_cupy ? ArrayKind::kCuPy : ArrayKind::kInterface;
  }
  Py_IncRef(reinterpret_cast<PyObject*>(Py_TYPE(array)));  // no other type may get its address
  return kinds[Py_TYPE(array)] = kind;
}

// None, an address, a PyTorch tensor or anything with the CUDA array interface.
inline void* DevicePointer(PyObject* object, const char* name) {
  static PyObject* const kIsCpu = PyUnicode_InternFromString("is_cpu");
  static PyObject* const kDataPtr = PyUnicode_InternFromString("data_ptr");
  static PyObject* const kData = PyUnicode_InternFromString("data");
  static PyObject* const kPtr = PyUnicode_InternFromString("ptr");
  static PyObject* const kInterface = PyUnicode_InternFromString("__cuda_array_interface__");
  if (object == Py_None) return nullptr;
  if (PyLong_Check(object)) return Handle(object, name);
  const ArrayKind kind = KindOf(object, name);
  if (kind == ArrayKind::kPyTorch) {
    if (Own(PyObject_GetAttr(object, kIsCpu)).get() == Py_True) {
      Raise(PyExc_ValueError, "%s is a tensor on the CPU", name);
    }
    return Handle(Own(PyObject_CallMethodObjArgs(object, kDataPtr, nullptr)).get(), name);
  }
  if (kind == ArrayKind::kCuPy) {
    return Handle(Own(PyObject_GetAttr(Own(PyObject_GetAttr(object, kData)).get(), kPtr)).get(),
                  name);
  }
  const Owned data = Own(PyObject_GetItem(Own(PyObject_GetAttr(object, kInterface)).get(), kData));
  return Handle(Own(PySequence_GetItem(data.get(), 0)).get(), name);
}

// None, a handle, a PyTorch stream or anything with the CUDA stream protocol.
inline void* Stream(PyObject* object) {
  static PyObject* const kHandle = PyUnicode_InternFromString("cuda_stream");
  static PyObject* const kProtocol = PyUnicode_InternFromString("__cuda_stream__");
  if (object == Py_None) return nullptr;
  if (PyLong_Check(object)) return Handle(object, "stream");
  if (const Owned handle = Attribute(object, kHandle)) return Handle(handle.get(), "stream");
  if (const Owned protocol = Attribute(object, kProtocol)) {
    const Owned pair = Own(PyObject_CallNoArgs(protocol.get()));
    return Handle(Own(PySequence_GetItem(pair.get(), 1)).get(), "stream");
  }
  Raise(PyExc_TypeError, "stream is %R, not a CUDA stream or its handle", object);
}

}  // namespace tenon::python

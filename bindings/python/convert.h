// Python objects as the host API's values. A conversion that fails sets the Python exception, with
// the name of what was wrong, and throws Raised.
#pragma once

#include <Python.h>

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "tenon/host.h"

namespace tenon::python {

struct Raised {};

// A call of the host API failed. Python turns the status into a tenon.Error.
struct Failed {
  tenon_status status;
};

inline void Check(tenon_status status) {
  if (status != TENON_OK) throw Failed{status};
}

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

// A name that is made once for each place in the source.
#define TENON_NAME(text)                                             \
  [] {                                                               \
    static PyObject* const kName = PyUnicode_InternFromString(text); \
    return kName;                                                    \
  }()

inline Owned Get(PyObject* object, PyObject* name) { return Own(PyObject_GetAttr(object, name)); }

template <typename... Objects>
Owned CallMethod(PyObject* object, PyObject* name, Objects... arguments) {
  return Own(PyObject_CallMethodObjArgs(object, name, arguments..., nullptr));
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

// None, a handle, a PyTorch stream or anything with the CUDA stream protocol.
inline void* Stream(PyObject* object) {
  if (object == Py_None) return nullptr;
  if (PyLong_Check(object)) return Handle(object, "stream");
  if (const Owned handle = Attribute(object, TENON_NAME("cuda_stream"))) {
    return Handle(handle.get(), "stream");
  }
  if (const Owned protocol = Attribute(object, TENON_NAME("__cuda_stream__"))) {
    const Owned pair = Own(PyObject_CallNoArgs(protocol.get()));
    return Handle(Own(PySequence_GetItem(pair.get(), 1)).get(), "stream");
  }
  Raise(PyExc_TypeError, "stream is %R, not a CUDA stream or its handle", object);
}

// Lets other Python threads run during a call that may wait.
class Unlocked {
 public:
  Unlocked() = default;
  ~Unlocked() { PyEval_RestoreThread(thread_); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

}  // namespace tenon::python

// Python objects as the host API's values. A conversion that fails names what was wrong.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tenon/host.h"

extern "C" void TenonRestoreThread(PyThreadState* thread);

namespace tenon::python {

namespace nb = nanobind;
using namespace nb::literals;

template <size_t kSize>
struct Literal {
  constexpr Literal(const char (&given)[kSize]) { std::copy_n(given, kSize, text); }
  char text[kSize];
};

// An attribute's name, made once. Finding it in nanobind's cache would add a fifth to each array.
template <Literal kName>
nb::handle operator""_name() {
  static nb::handle name;
  if (!name) name = PyUnicode_InternFromString(kName.text);
  return name;
}

template <Literal kModule, Literal kName>
nb::handle Imported() {
  static nb::handle object;
  if (!object) object = nb::getattr(nb::module_::import_(kModule.text), kName.text).release();
  return object;
}

// Becomes a tenon.Error. It may be thrown without the interpreter's lock.
struct Failed {
  tenon_status status;
  std::string message;
};

inline void Check(tenon_status status) {
  if (status != TENON_OK) throw Failed{status, tenon_last_error()};
}

// `format` is Python's own, in which %R is an object's repr.
template <typename... Values>
[[noreturn]] void Raise(PyObject* type, const char* format, Values... values) {
  PyErr_Clear();
  PyErr_Format(type, format, values...);
  nb::raise_python_error();
}

// Lets other Python threads run during a call that may wait, or may need the simulator while
// another thread's launch is in a Python handler.
template <typename Call>
auto Unlocked(Call call) {
  struct Lock {
    PyThreadState* thread;
    ~Lock() { TenonRestoreThread(thread); }
  };
  const Lock lock = {PyEval_SaveThread()};
  return call();
}

static_assert(sizeof(long) == sizeof(int64_t));  // Python's calls for long long are slower

template <typename T>
T Integer(nb::handle number, const char* name) {
  PyObject* object = number.ptr();
  if (!PyLong_CheckExact(object) && !PyLong_Check(object)) {
    if (!PyIndex_Check(object)) Raise(PyExc_TypeError, "%s is %R, not an integer", name, object);
    return Integer<T>(number.attr("__index__")(), name);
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

template <typename T>
T Real(nb::handle number, const char* name) {
  const double value = PyFloat_AsDouble(number.ptr());
  if (value == -1 && PyErr_Occurred()) {
    Raise(PyExc_TypeError, "%s is %R, not a float", name, number.ptr());
  }
  const auto rounded = static_cast<T>(value);
  if (std::isinf(rounded) && !std::isinf(value)) {
    Raise(PyExc_OverflowError, "%s is %R, which does not fit f32", name, number.ptr());
  }
  return rounded;
}

template <typename T = void>
T* Handle(nb::handle address, const char* name = "a handle") {
  return reinterpret_cast<T*>(Integer<uintptr_t>(address, name));
}

inline uintptr_t Address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Fills the front of `values` from a sequence, and returns its length.
template <typename T>
size_t Integers(nb::handle sequence, const char* name, std::span<T> values) {
  const Py_ssize_t size = PySequence_Size(sequence.ptr());
  if (size < 0 || std::cmp_greater(size, values.size())) {
    Raise(size < 0 ? PyExc_TypeError : PyExc_ValueError,
          "%s is %R, not a sequence of at most %zu integers", name, sequence.ptr(), values.size());
  }
  for (Py_ssize_t i = 0; i < size; ++i) values[i] = Integer<T>(sequence[i], name);
  return size;
}

// A file's name need not be UTF-8.
inline nb::object Text(const char* text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace"));
}

// Keeps the memory of bytes-like objects in place. One may have made it just for this use, and
// another thread could resize a bytearray.
class Buffers {
 public:
  std::span<char> Bytes(nb::handle object, const char* name, bool is_written = false) {
    Py_buffer view;
    if (PyObject_GetBuffer(object.ptr(), &view, is_written ? PyBUF_WRITABLE : PyBUF_SIMPLE) != 0) {
      Raise(PyExc_TypeError, "%s is a %R, not contiguous%s bytes", name, Py_TYPE(object.ptr()),
            is_written ? " and writable" : "");
    }
    views_.push_back(view);
    return {static_cast<char*>(view.buf), static_cast<size_t>(view.len)};
  }

  Buffers() = default;
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;
  ~Buffers() {
    for (Py_buffer& view : views_) PyBuffer_Release(&view);
  }

 private:
  std::vector<Py_buffer> views_;
};

}  // namespace tenon::python

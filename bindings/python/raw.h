// Any value of the host API to and from Python, by its C type. tenon.raw describes the forms.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "bindings/python/convert.h"
#include "host_abi.h"

namespace tenon::python {

#include "python/raw_fields.inc"

template <typename T>
concept Struct = requires(T value) { Fields(value, [](auto&&...) {}); };

// What it reads may point into the Python objects, and into itself.
class Reader {
 public:
  template <typename T>
  void Read(nb::handle object, const char* name, T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      value = Real<T>(object, name);
    } else if constexpr (std::is_enum_v<T>) {
      const auto number = Integer<uint32_t>(object, name);
      std::memcpy(&value, &number, sizeof value);
    } else if constexpr (std::is_integral_v<T>) {
      value = Integer<T>(object, name);
    } else if constexpr (std::is_same_v<std::remove_extent_t<T>, char>) {
      const std::span<char> text = buffers_.Bytes(object, name);
      std::memcpy(value, text.data(), std::min(text.size(), sizeof value - 1));
    } else if constexpr (std::is_array_v<T>) {
      Integers<std::remove_extent_t<T>>(object, name, value);
    } else if constexpr (std::is_same_v<T, tenon_dim3>) {
      uint32_t sizes[3] = {};
      Read(object, name, sizes);
      value = {sizes[0], sizes[1], sizes[2]};
    } else if (!object.is_none()) {
      ReadOptional(object, name, value);
    }
  }

  template <typename T, typename Count>
  void Read(nb::handle sequence, const char* name, const T*& values, Count& count) {
    const auto list = std::make_shared<std::vector<T>>();
    for (const nb::handle item : sequence) Read(item, name, list->emplace_back());
    lists_.push_back(list);
    values = list->data();
    count = list->size();
  }

 private:
  template <Struct T>
  void ReadOptional(nb::handle object, const char* name, T& value) {
    if (!nb::isinstance<nb::dict>(object)) {
      Raise(PyExc_TypeError, "%s is %R, not a dictionary of fields", name, object.ptr());
    }
    for (const auto [key, given] : nb::borrow<nb::dict>(object)) {
      const nb::str wanted(key);
      bool is_known = false;
      Fields(value, [&, given = given](const char* field, auto&... members) {
        if (std::strcmp(field, wanted.c_str()) != 0) return;
        Read(given, field, members...);
        is_known = true;
      });
      if (!is_known) Raise(PyExc_TypeError, "%s has no field %R", name, key.ptr());
    }
  }

  static void ReadOptional(nb::handle object, const char* name, const char*& text) {
    Py_ssize_t size = 0;
    if (nb::isinstance<nb::bytes>(object)) {
      text = PyBytes_AsString(object.ptr());
      size = PyBytes_Size(object.ptr());
    } else if (text = PyUnicode_AsUTF8AndSize(object.ptr(), &size); text == nullptr) {
      Raise(PyExc_TypeError, "%s is %R, not text", name, object.ptr());
    }
    if (std::cmp_not_equal(std::strlen(text), size)) {
      Raise(PyExc_ValueError, "%s is %R, which has a zero byte", name, object.ptr());
    }
  }

  template <typename T>
  void ReadOptional(nb::handle object, const char* name, T*& pointer) {
    if constexpr (std::is_const_v<T> && Struct<std::remove_const_t<T>>) {
      size_t count = 0;
      Read(nb::isinstance<nb::dict>(object) ? nb::make_tuple(object) : object, name, pointer,
           count);
    } else if (std::is_function_v<T> || nb::isinstance<nb::int_>(object)) {
      pointer = Handle<T>(object, name);
    } else {
      pointer = reinterpret_cast<T*>(buffers_.Bytes(object, name, !std::is_const_v<T>).data());
    }
  }

  std::vector<std::shared_ptr<void>> lists_;
  Buffers buffers_;
};

template <typename T>
nb::object ToPython(const T* values, size_t count);

template <typename T>
nb::object ToPython(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else if constexpr (std::is_enum_v<T>) {
    return nb::int_(static_cast<uint32_t>(value));
  } else if constexpr (std::is_convertible_v<const T&, const char*>) {
    const char* text = value;
    return text == nullptr ? nb::none() : Text(text);
  } else if constexpr (std::is_array_v<T>) {
    return ToPython(value, std::size(value));
  } else if constexpr (std::is_pointer_v<T>) {
    return nb::int_(reinterpret_cast<uintptr_t>(value));
  } else if constexpr (std::is_same_v<T, tenon_dim3>) {
    return nb::make_tuple(value.x, value.y, value.z);
  } else {
    nb::dict fields;
    T copy = value;
    Fields(copy, [&](const char* name, auto&... members) { fields[name] = ToPython(members...); });
    return fields;
  }
}

template <typename T>
nb::object ToPython(const T* values, size_t count) {
  nb::list list;
  for (const T& value : std::span(values, count)) list.append(ToPython(value));
  return nb::tuple(list);
}

}  // namespace tenon::python

// DLPack's C exchange API, by which PyTorch 2.10 and later describe a tensor with no Python call.
#pragma once

#include <nanobind/ndarray.h>

#include "bindings/python/convert.h"

namespace tenon::python {

using DLTensor = nb::dlpack::dltensor;

// Zero on success. The shape and strides are the tensor's own, and last until Python code runs.
using Describe = int (*)(void* object, DLTensor* tensor);

// Null if arrays of this type do not offer it.
inline Describe DescribeFunction(nb::handle type) {
  struct ExchangeApi {  // of major version 1
    uint32_t major_version, minor_version;
    const ExchangeApi* older;
    void* owning_functions[3];
    Describe describe;
  };
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api")) return nullptr;
  const auto* api = static_cast<const ExchangeApi*>(nb::borrow<nb::capsule>(capsule).data());
  while (api != nullptr && api->major_version != 1) api = api->older;
  return api == nullptr ? nullptr : api->describe;
}

inline void* Start(const DLTensor& tensor) {
  return static_cast<char*>(tensor.data) + tensor.byte_offset;
}

// Strides that reach no element do not matter.
inline bool IsContiguous(const DLTensor& tensor) {
  if (tensor.strides == nullptr) return true;
  bool is_dense = true;
  int64_t elements = 1;
  for (int32_t i = tensor.ndim - 1; i >= 0; --i) {
    is_dense &= tensor.shape[i] == 1 || tensor.strides[i] == elements;
    elements *= tensor.shape[i];
  }
  return is_dense || elements == 0;
}

}  // namespace tenon::python

// Tensor maps from shapes in NumPy's order, which is the reverse of TMA's.
#include <algorithm>

#include "bindings/python/arrays.h"
#include "bindings/python/module.h"

namespace tenon::python {
namespace {

template <typename T, size_t kSize>
size_t Reversed(nb::handle sequence, const char* name, T (&values)[kSize]) {
  const size_t count = Integers<T>(sequence, name, values);
  std::reverse(values, values + count);
  return count;
}

template <typename T, size_t kSize>
void Reversed(nb::handle sequence, const char* name, T (&values)[kSize], int count) {
  if (std::cmp_not_equal(Reversed(sequence, name, values), std::max(count, 0))) {
    Raise(PyExc_ValueError, "%s is %R; this shape needs %d numbers", name, sequence.ptr(), count);
  }
}

// Its `tenon_element` and its bits.
std::pair<uint32_t, uint32_t> Element(nb::handle name) {
  const nb::handle elements = Imported<"tenon.arrays", "ELEMENTS">();
  const nb::handle facts = PyDict_GetItem(elements.ptr(), name.ptr());
  if (!facts) {
    Raise(PyExc_ValueError, "element is %R; choose from %S", name.ptr(),
          nb::str(", ").attr("join")(elements).ptr());
  }
  return {nb::cast<uint32_t>(facts[0]), nb::cast<uint32_t>(facts[1])};
}

nb::object TensorMap(const Device& device, nb::handle array, nb::handle box, nb::handle element,
                     nb::handle shape, nb::handle pitches, nb::handle swizzle_bytes,
                     nb::handle load_only, nb::handle l2_promotion_bytes, nb::handle nan_fill,
                     nb::handle element_strides, nb::handle interleave_bytes,
                     nb::handle swizzle_atom_bytes) {
  nb::handle base = array;
  nb::object layout;
  if (shape.is_none()) {
    layout = Imported<"tenon.arrays", "describe">()(array, element, pitches);
    const auto parts = nb::borrow<nb::tuple>(layout);
    base = parts[0], element = parts[1], shape = parts[2], pitches = parts[3];
  }
  const auto [number, bits] = Element(element);
  Streams unused(device, nb::none());
  tenon_tensor_map_desc desc = {
      .element = static_cast<tenon_element>(number),
      .base = DevicePointer(base, "the array", !pitches.is_none(), unused),
      .swizzle_bytes = Integer<uint32_t>(swizzle_bytes, "swizzle_bytes"),
      .load_only = Integer<uint32_t>(load_only, "load_only"),
      .l2_promotion_bytes = Integer<uint32_t>(l2_promotion_bytes, "l2_promotion_bytes"),
      .nan_fill = Integer<uint32_t>(nan_fill, "nan_fill"),
      .interleave_bytes = Integer<uint32_t>(interleave_bytes, "interleave_bytes"),
      .swizzle_atom_bytes = Integer<uint32_t>(swizzle_atom_bytes, "swizzle_atom_bytes")};
  desc.rank = Reversed(shape, "shape", desc.sizes);
  if (layout && desc.interleave_bytes != 0) {
    Raise(PyExc_TypeError, "`interleave_bytes` needs `shape`, whose last number counts slices");
  }
  const auto rank = static_cast<int>(desc.rank);
  if (pitches.is_none()) {
    const uint32_t slice = desc.interleave_bytes;
    desc.pitches[0] = slice != 0 ? desc.sizes[0] * slice : desc.sizes[0] * bits / 8;
    for (int i = 1; i < rank - 1; ++i) desc.pitches[i] = desc.pitches[i - 1] * desc.sizes[i];
  } else {
    Reversed(pitches, "pitches", desc.pitches, rank - 1);
  }
  if (!PyTuple_CheckExact(box.ptr()) && nb::isinstance(box, Imported<"tenon.host", "Im2col">())) {
    desc.im2col = {Integer<uint32_t>(box.attr("channels"), "channels"),
                   Integer<uint32_t>(box.attr("pixels"), "pixels")};
    Reversed(box.attr("lower_corner"), "lower_corner", desc.im2col.lower_corner, rank - 2);
    Reversed(box.attr("upper_corner"), "upper_corner", desc.im2col.upper_corner, rank - 2);
  } else {
    Reversed(box, "box", desc.box, rank);
  }
  if (nb::bool_(element_strides)) {
    Reversed(element_strides, "element_strides", desc.element_strides, rank);
  }
  tenon_tensor_map map = {};
  Check(tenon_tensor_map_encode(device.handle, &desc, &map));
  nb::object result = Imported<"tenon.host", "TensorMap">()(nb::bytes(&map, sizeof map));
  result.attr("array"_name) = array;
  return result;
}

// The address, shape, strides in elements, type code and bits of a DLPack capsule's tensor.
nb::tuple ReadCapsule(const nb::capsule& capsule) {
  const auto& tensor = *static_cast<const DLTensor*>(capsule.data("dltensor"));
  nb::list shape;
  nb::list strides;
  for (int32_t i = 0; i < tensor.ndim; ++i) {
    shape.append(tensor.shape[i]);
    if (tensor.strides != nullptr) strides.append(tensor.strides[i]);
  }
  return nb::make_tuple(Address(Start(tensor)), shape, strides, tensor.dtype.code,
                        tensor.dtype.bits * tensor.dtype.lanes);
}

}  // namespace

void BindTensorMaps(nb::module_& module, nb::class_<Device>& device) {
  device.def(
      "tensor_map", TensorMap, "array"_a.none(), "box"_a, nb::kw_only(), "element"_a = nb::none(),
      "shape"_a = nb::none(), "pitches"_a = nb::none(), "swizzle_bytes"_a = 0,
      "load_only"_a = false, "l2_promotion_bytes"_a = 0, "nan_fill"_a = false,
      "element_strides"_a.none() = nb::tuple(), "interleave_bytes"_a = 0,
      "swizzle_atom_bytes"_a = 0,
      "A tensor map of a device array, or of an address with `element` and `shape`.\n\n"
      "Sequences have NumPy's order, in which the last dimension is contiguous. `pitches` has\n"
      "the bytes from one index to the next of each other dimension, and is dense by default.");
  module.def("read_capsule", ReadCapsule, "capsule"_a);
}

}  // namespace tenon::python

// The calls that Python makes for every launch, where ctypes would cost more than the driver does.
// tenon/_native.pyi has the signatures.
#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "bindings/python/arrays.h"
#include "bindings/python/graphs.h"
#include "bindings/python/simulator.h"
#include "tenon/launch_control.h"

namespace tenon::python {
namespace {

using Arguments = PyObject* const*;

constexpr size_t kMapBytes = sizeof(tenon_tensor_map);

tenon_dim3 Dimensions(PyObject* object, const char* name) {
  if (!PySequence_Check(object)) return {Integer<uint32_t>(object, name)};
  uint32_t sizes[3] = {1, 1, 1};
  const size_t count = Integers<uint32_t>(object, name, sizes);
  // In C a zero y or z means 1. Here it means an empty grid, as a zero x does.
  if (count == 0 || std::ranges::count(sizes, 0) != 0) return {};
  return {sizes[0], sizes[1], sizes[2]};
}

// The three arguments after the kernel.
tenon_launch_config Config(Arguments arguments) {
  return {.block = Dimensions(arguments[1], "block"),
          .cluster = Dimensions(arguments[2], "cluster"),
          .shared_bytes = Integer<uint32_t>(arguments[3], "shared_bytes")};
}

template <typename T>
tenon_arg Number(T value, uint64_t& storage) {
  std::memcpy(&storage, static_cast<const void*>(&value), sizeof(T));
  return {&storage, sizeof(T), std::is_floating_point_v<T> ? TENON_ARG_FLOAT : TENON_ARG_INTEGER};
}

double Real(PyObject* object, const char* name) {
  const double value = PyFloat_AsDouble(object);
  if (value == -1 && PyErr_Occurred())
    Raise(PyExc_TypeError, "%s is %R, not a float", name, object);
  return value;
}

tenon_arg Convert(char type, PyObject* object, const char* name, Streams& streams,
                  uint64_t& storage) {
  switch (type) {
    case 'b':
      return Number(Integer<int8_t>(object, name), storage);
    case 'B':
      return Number(Integer<uint8_t>(object, name), storage);
    case 'h':
      return Number(Integer<int16_t>(object, name), storage);
    case 'H':
      return Number(Integer<uint16_t>(object, name), storage);
    case 'i':
      return Number(Integer<int32_t>(object, name), storage);
    case 'I':
      return Number(Integer<uint32_t>(object, name), storage);
    case 'q':
      return Number(Integer<int64_t>(object, name), storage);
    case 'Q':
      return Number(Integer<uint64_t>(object, name), storage);
    case 'f':
      return Number(static_cast<float>(Real(object, name)), storage);
    case 'd':
      return Number(Real(object, name), storage);
    case 'p':
    case 'P':
      return Number(DevicePointer(object, name, type == 'P', streams), storage);
    default:
      if (!PyBytes_Check(object) || PyBytes_Size(object) != kMapBytes) {
        Raise(PyExc_TypeError, "%s is a %R, not a tensor map", name, Py_TYPE(object));
      }
      FollowTensorMap(object, name, streams);
      return {PyBytes_AsString(object), kMapBytes, TENON_ARG_STRUCT, alignof(tenon_tensor_map)};
  }
}

// "argument 1", made once. The interpreter's lock guards the list.
const char* ArgumentName(size_t index) {
  static std::vector<std::unique_ptr<std::string>> names;
  while (names.size() <= index) {
    names.push_back(std::make_unique<std::string>("argument " + std::to_string(names.size() + 1)));
  }
  return names[index]->c_str();
}

// It may wait for another thread's simulated launch, whose handlers need the interpreter.
void* State(tenon_device* device, tenon_stream stream) {
  const Unlocked unlocked;
  void* state = nullptr;
  Check(tenon_clc_get_state(device, stream, &state));
  return state;
}

PyObject* Launch(Arguments arguments) {
  auto* kernel = Handle<tenon_kernel>(arguments[0]);
  tenon_launch_config config = Config(arguments);
  config.grid = Dimensions(arguments[4], "grid");
  auto* device = Handle<tenon_device>(arguments[7]);
  Streams streams(device, arguments[5]);
  config.flags = Integer<uint32_t>(arguments[6], "flags");
  const std::string_view types = PyBytes_AsString(arguments[8]);
  const Py_ssize_t given = PyTuple_Size(arguments[9]);
  const size_t wanted = types.size() - std::ranges::count(types, 's');
  if (std::cmp_not_equal(given, wanted)) {
    Raise(PyExc_TypeError, "the kernel takes %zu arguments, and got %zd", wanted, given);
  }

  std::vector<uint64_t> storage(types.size());
  std::vector<tenon_arg> args(types.size());
  for (size_t i = 0, next = 0; i < types.size(); ++i) {
    if (types[i] == 's') continue;
    args[i] = Convert(types[i], PyTuple_GetItem(arguments[9], static_cast<Py_ssize_t>(next)),
                      ArgumentName(next), streams, storage[i]);
    ++next;
  }
  config.stream = streams.Choose();
  for (size_t i = 0; i < types.size(); ++i) {
    if (types[i] != 's') continue;
    args[i] = Number(State(device, config.stream), storage[i]);
  }
  if (streams.is_capturing()) {
    HoldForGraph(device, config.stream,
                 CallMethod(arguments[10], TENON_NAME("_needed_by_graph"), arguments[9]));
  }
  // A launch waits when the queue is full, and in the simulator until the kernel has run.
  streams.Queue([&] { return tenon_launch(kernel, &config, args.data(), args.size()); });
  if (PyErr_Occurred() != nullptr) throw Raised();
  ReleaseAfterGraphs();
  return Py_NewRef(Py_None);
}

PyObject* Fill(Arguments arguments) {
  auto* device = Handle<tenon_device>(arguments[0]);
  Streams streams(device, arguments[4]);
  void* buffer = DevicePointer(arguments[1], "the buffer", false, streams);
  const auto byte = Integer<uint8_t>(arguments[2], "byte");
  const auto bytes = Integer<size_t>(arguments[3], "nbytes");
  void* stream = streams.Choose();
  if (streams.is_capturing()) HoldForGraph(device, stream, Own(Py_NewRef(arguments[1])));
  streams.Queue([&] { return tenon_memory_fill(device, buffer, byte, bytes, stream); });
  return Py_NewRef(Py_None);
}

PyObject* Collect(Arguments /*arguments*/) {
  ReleaseAfterGraphs();
  return Py_NewRef(Py_None);
}

PyObject* Watch(Arguments arguments) {
  WatchSimulator(Handle<tenon_device>(arguments[0]), arguments[1]);
  return Py_NewRef(Py_None);
}

PyObject* WorkGrid(Arguments arguments) {
  tenon_launch_config config = Config(arguments);
  config.flags = Integer<uint32_t>(arguments[5], "flags");
  Check(tenon_work_set_grid(Handle<tenon_kernel>(arguments[0]),
                            Integer<uint32_t>(arguments[4], "pieces"), &config));
  const auto [x, y, z] = config.grid;
  return Py_BuildValue("III", x, std::max(y, 1U), std::max(z, 1U));
}

PyObject* Occupancy(Arguments arguments) {
  const tenon_launch_config config = Config(arguments);
  tenon_occupancy occupancy = {};
  Check(tenon_kernel_get_occupancy(Handle<tenon_kernel>(arguments[0]), &config, &occupancy));
  return Py_BuildValue("II", occupancy.blocks_per_multiprocessor, occupancy.clusters);
}

PyObject* ClcState(Arguments arguments) {
  auto* device = Handle<tenon_device>(arguments[0]);
  return PyLong_FromVoidPtr(State(device, Streams(device, arguments[1]).Choose()));
}

// From NumPy's order of dimensions to TMA's.
template <typename T, size_t kSize>
size_t Reversed(PyObject* sequence, const char* name, T (&values)[kSize]) {
  const size_t count = Integers<T>(sequence, name, values);
  std::reverse(values, values + count);
  return count;
}

template <typename T, size_t kSize>
void Reversed(PyObject* sequence, const char* name, T (&values)[kSize], int64_t count) {
  if (std::cmp_not_equal(Reversed(sequence, name, values), std::max<int64_t>(count, 0))) {
    Raise(PyExc_ValueError, "%s is %R; this shape needs %d numbers", name, sequence,
          static_cast<int>(count));
  }
}

PyObject* Encode(Arguments arguments) {
  auto* device = Handle<tenon_device>(arguments[0]);
  Streams unused(device, Py_None);
  tenon_tensor_map_desc desc = {
      .element = static_cast<tenon_element>(Integer<uint32_t>(arguments[1], "element")),
      .base = DevicePointer(arguments[3], "the array", arguments[5] != Py_None, unused),
      .swizzle_bytes = Integer<uint32_t>(arguments[9], "swizzle_bytes"),
      .load_only = Integer<uint32_t>(arguments[10], "load_only"),
      .l2_promotion_bytes = Integer<uint32_t>(arguments[11], "l2_promotion_bytes"),
      .nan_fill = Integer<uint32_t>(arguments[12], "nan_fill"),
      .interleave_bytes = Integer<uint32_t>(arguments[13], "interleave_bytes"),
      .swizzle_atom_bytes = Integer<uint32_t>(arguments[14], "swizzle_atom_bytes")};
  desc.rank = Reversed(arguments[4], "shape", desc.sizes);
  const int64_t rank = desc.rank;
  if (arguments[5] != Py_None) {
    Reversed(arguments[5], "pitches", desc.pitches, rank - 1);
  } else {
    desc.pitches[0] = desc.sizes[0] * Integer<uint32_t>(arguments[2], "bits") / 8;
    for (int i = 1; i < rank - 1; ++i) desc.pitches[i] = desc.pitches[i - 1] * desc.sizes[i];
  }
  if (arguments[7] == Py_True) {
    const auto field = [&](int index) { return PyTuple_GetItem(arguments[6], index); };
    desc.im2col = {Integer<uint32_t>(field(0), "channels"), Integer<uint32_t>(field(1), "pixels")};
    Reversed(field(2), "lower_corner", desc.im2col.lower_corner, rank - 2);
    Reversed(field(3), "upper_corner", desc.im2col.upper_corner, rank - 2);
  } else {
    Reversed(arguments[6], "box", desc.box, rank);
  }
  if (PyObject_IsTrue(arguments[8]) != 0) {
    Reversed(arguments[8], "element_strides", desc.element_strides, rank);
  }
  char map[kMapBytes] = {};
  Check(tenon_tensor_map_encode(device, &desc, map));
  return PyBytes_FromStringAndSize(map, kMapBytes);
}

PyObject* StreamHandle(Arguments arguments) { return PyLong_FromVoidPtr(Stream(arguments[0])); }

PyObject* HostAddress(Arguments arguments) {
  Py_buffer view;
  if (PyObject_GetBuffer(arguments[0], &view, PyBUF_SIMPLE) != 0) return nullptr;
  PyObject* address = PyLong_FromVoidPtr(view.buf);
  PyBuffer_Release(&view);
  return address;
}

template <PyObject* (*kFunction)(Arguments), Py_ssize_t kCount>
PyObject* Guarded(PyObject* /*module*/, Arguments arguments, Py_ssize_t count) {
  if (count != kCount) return PyErr_Format(PyExc_TypeError, "expected %zd arguments", kCount);
  try {
    return kFunction(arguments);
  } catch (const Raised&) {
    return nullptr;
  } catch (const Failed& failed) {
    if (PyErr_Occurred() != nullptr) return nullptr;  // from a handler of the simulator's
    PyObject* host = PyImport_AddModule("tenon.host");
    return host == nullptr ? nullptr : PyObject_CallMethod(host, "_fail", "i", +failed.status);
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
}

template <PyObject* (*kFunction)(Arguments), Py_ssize_t kCount>
PyMethodDef Method(const char* name) noexcept {
  const auto untyped = reinterpret_cast<void (*)()>(&Guarded<kFunction, kCount>);
  return {name, reinterpret_cast<PyCFunction>(untyped), METH_FASTCALL};
}

PyMethodDef methods[] = {Method<Launch, 11>("launch"),
                         Method<Fill, 5>("fill"),
                         Method<Watch, 2>("watch"),
                         Method<Collect, 0>("collect"),
                         Method<WorkGrid, 6>("work_grid"),
                         Method<Occupancy, 4>("occupancy"),
                         Method<ClcState, 2>("clc_state"),
                         Method<Encode, 15>("encode"),
                         Method<StreamHandle, 1>("stream_handle"),
                         Method<HostAddress, 1>("host_address"),
                         {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tenon._native", nullptr, 0, methods};

}  // namespace
}  // namespace tenon::python

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python chooses it.
PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&tenon::python::definition); }

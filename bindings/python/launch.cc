// Launches, and the other calls that take their stream as a launch does.
#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "bindings/python/arrays.h"
#include "bindings/python/graphs.h"
#include "bindings/python/module.h"
#include "tenon/launch_control.h"

namespace tenon::python {
namespace {

tenon_dim3 FromSequence(nb::handle object, const char* name, bool is_grid) {
  uint32_t sizes[3] = {1, 1, 1};
  const size_t count = Integers<uint32_t>(object, name, sizes);
  if (count != 0 && std::ranges::count(sizes, 0) == 0) return {sizes[0], sizes[1], sizes[2]};
  // In C a zero y or z means 1. Here it means an empty grid, as a zero x does.
  if (!is_grid && std::ranges::max(sizes) > 1) {
    Raise(PyExc_ValueError, "%s is %R; each size must be at least 1", name, object.ptr());
  }
  return {};
}

tenon_dim3 Dimensions(nb::handle object, const char* name, bool is_grid = false) {
  if (PyLong_CheckExact(object.ptr()) || !PySequence_Check(object.ptr())) {
    return {Integer<uint32_t>(object, name)};
  }
  return FromSequence(object, name, is_grid);
}

tenon_launch_config Config(nb::handle block, nb::handle cluster, nb::handle shared_bytes) {
  return {.block = Dimensions(block, "block"),
          .cluster = Dimensions(cluster, "cluster"),
          .shared_bytes = Integer<uint32_t>(shared_bytes, "shared_bytes")};
}

uint32_t Flag(nb::handle is_set, uint32_t flag) { return nb::bool_(is_set) ? flag : 0; }

void* State(tenon_device* device, tenon_stream stream) {
  void* state = nullptr;
  Check(Unlocked([&] { return tenon_clc_get_state(device, stream, &state); }));
  return state;
}

// What a launch's arguments bring along.
struct Needs {
  Streams streams;
  Buffers buffers;
};

// A number lies in `storage`, and anything larger in its Python object.
using Converter = tenon_arg (*)(nb::handle, const char* name, Needs&, uint64_t& storage);

template <typename T>
tenon_arg Stored(T value, uint64_t& storage) {
  std::memcpy(&storage, static_cast<const void*>(&value), sizeof(T));
  return {&storage, sizeof(T), std::is_floating_point_v<T> ? TENON_ARG_FLOAT : TENON_ARG_INTEGER};
}

template <typename T>
tenon_arg Number(nb::handle value, const char* name, Needs& /*needs*/, uint64_t& storage) {
  if constexpr (std::is_floating_point_v<T>) {
    return Stored(Real<T>(value, name), storage);
  } else {
    return Stored(Integer<T>(value, name), storage);
  }
}

template <bool kAnyStrides>
tenon_arg Pointer(nb::handle array, const char* name, Needs& needs, uint64_t& storage) {
  return Stored(DevicePointer(array, name, kAnyStrides, needs.streams), storage);
}

tenon_arg TensorMap(nb::handle map, const char* name, Needs& needs, uint64_t& /*storage*/) {
  constexpr size_t kSize = sizeof(tenon_tensor_map);
  if (!PyBytes_Check(map.ptr()) || PyBytes_Size(map.ptr()) != kSize) {
    Raise(PyExc_TypeError, "%s is a %R, not a tensor map", name, map.type().ptr());
  }
  FollowTensorMap(map, name, needs.streams);
  return {PyBytes_AsString(map.ptr()), kSize, TENON_ARG_STRUCT, alignof(tenon_tensor_map)};
}

tenon_arg Struct(nb::handle value, const char* name, Needs& needs, uint64_t& /*storage*/) {
  const std::span<char> bytes = needs.buffers.Bytes(value, name);
  const size_t size = std::min<size_t>(bytes.size(), UINT32_MAX);  // which no kernel takes
  return {bytes.data(), static_cast<uint32_t>(size), TENON_ARG_STRUCT, 1};
}

// A state has no converter, since each launch supplies it.
constexpr std::pair<std::string_view, Converter> kTypes[] = {
    {"i8", Number<int8_t>},    {"u8", Number<uint8_t>},   {"i16", Number<int16_t>},
    {"u16", Number<uint16_t>}, {"i32", Number<int32_t>},  {"u32", Number<uint32_t>},
    {"i64", Number<int64_t>},  {"u64", Number<uint64_t>}, {"f32", Number<float>},
    {"f64", Number<double>},   {"ptr", Pointer<false>},   {"strided_ptr", Pointer<true>},
    {"tensor_map", TensorMap}, {"bytes", Struct},         {"state", nullptr}};

Converter ConverterOf(const nb::str& type) {
  std::string known;
  for (const auto& [name, converter] : kTypes) {
    if (name == type.c_str()) return converter;
    known.append(known.empty() ? "" : ", ").append(name);
  }
  Raise(PyExc_ValueError, "unknown type %R; choose from %s", type.ptr(), known.c_str());
}

// The base of tenon.Kernel, so that a launch runs no Python code.
class Kernel {
 public:
  Kernel(const Device& device, nb::handle kernel, const nb::list& types)
      : device_(device), kernel_(Handle<tenon_kernel>(kernel)) {
    for (const nb::handle type : types) {
      if (const Converter convert = ConverterOf(nb::str(type))) {
        params_.push_back({convert, count_, "argument " + std::to_string(params_.size() + 1)});
      } else {
        states_.push_back(count_);
      }
      ++count_;
    }
  }

  void Launch(const nb::args& arguments, nb::handle grid, nb::handle block, nb::handle cluster,
              nb::handle shared_bytes, nb::handle stream, nb::handle programmatic,
              nb::handle cooperative) const {
    tenon_launch_config config = Config(block, cluster, shared_bytes);
    config.grid = Dimensions(grid, "grid", /*is_grid=*/true);
    config.flags =
        Flag(programmatic, TENON_LAUNCH_PROGRAMMATIC) | Flag(cooperative, TENON_LAUNCH_COOPERATIVE);
    Needs needs = {{device_, stream}};
    Streams& streams = needs.streams;
    if (arguments.size() != params_.size()) {
      Raise(PyExc_TypeError, "the kernel takes %zu arguments, and got %zu", params_.size(),
            arguments.size());
    }

    std::vector<uint64_t> storage(count_);
    std::vector<tenon_arg> args(count_);
    auto param = params_.begin();
    for (const nb::handle value : arguments) {
      const auto& [convert, index, name] = *param++;
      args[index] = convert(value, name.c_str(), needs, storage[index]);
    }
    config.stream = streams.Choose();
    for (const size_t index : states_) {
      args[index] = Stored(State(device_.handle, config.stream), storage[index]);
    }
    if (streams.is_capturing()) {
      HoldForGraph(device_.handle, config.stream,
                   nb::find(this).attr("_needed_by_graph")(arguments));
    }
    // A launch waits when the queue is full, and in the simulator until the kernel has run.
    streams.Queue([&] { return tenon_launch(kernel_, &config, args.data(), count_); });
    if (PyErr_Occurred() != nullptr) nb::raise_python_error();
    ReleaseAfterGraphs();
  }

  nb::tuple WorkGrid(nb::handle pieces, nb::handle block, nb::handle cluster,
                     nb::handle shared_bytes, nb::handle cooperative) const {
    tenon_launch_config config = Config(block, cluster, shared_bytes);
    config.flags = Flag(cooperative, TENON_LAUNCH_COOPERATIVE);
    Check(tenon_work_set_grid(kernel_, Integer<uint32_t>(pieces, "pieces"), &config));
    const auto [x, y, z] = config.grid;
    return nb::make_tuple(x, std::max(y, 1U), std::max(z, 1U));
  }

  nb::tuple Occupancy(nb::handle block, nb::handle cluster, nb::handle shared_bytes) const {
    const tenon_launch_config config = Config(block, cluster, shared_bytes);
    tenon_occupancy occupancy = {};
    Check(tenon_kernel_get_occupancy(kernel_, &config, &occupancy));
    return nb::make_tuple(occupancy.blocks_per_multiprocessor, occupancy.clusters);
  }

 private:
  struct Param {
    Converter convert;
    size_t index;  // among all parameters
    std::string name;
  };

  Device device_;
  tenon_kernel* kernel_;
  std::vector<Param> params_;  // that take an argument
  std::vector<size_t> states_;
  uint32_t count_ = 0;
};

// For a call that Kernel::Launch does not match, where nanobind would only print its signature.
void RefuseLaunch(const Kernel& /*kernel*/, const nb::args& /*arguments*/,
                  const nb::kwargs& options) {
  Raise(PyExc_TypeError,
        "a launch needs grid and block, and may have cluster, shared_bytes, stream, programmatic "
        "and cooperative; this one has %R",
        nb::list(options).ptr());
}

void Fill(const Device& device, nb::handle buffer, uint8_t byte, size_t nbytes, nb::handle stream) {
  Streams streams(device, stream);
  void* start = DevicePointer(buffer, "the buffer", false, streams);
  void* chosen = streams.Choose();
  if (streams.is_capturing()) HoldForGraph(device.handle, chosen, nb::borrow(buffer));
  streams.Queue([&] { return tenon_memory_fill(device.handle, start, byte, nbytes, chosen); });
}

uintptr_t ClcState(const Device& device, nb::handle stream) {
  return Address(State(device.handle, Streams(device, stream).Choose()));
}

}  // namespace

void BindLaunches(nb::module_& module, nb::class_<Device>& device) {
  nb::class_<Kernel>(module, "Kernel")
      .def(nb::init<const Device&, nb::handle, const nb::list&>(), "device"_a, "kernel"_a,
           "types"_a)
      .def("__call__", &Kernel::Launch, "arguments"_a, "grid"_a.none(), "block"_a.none(),
           "cluster"_a.none() = 0, "shared_bytes"_a.none() = 0, "stream"_a = nb::none(),
           "programmatic"_a.none() = false, "cooperative"_a.none() = false)
      .def("__call__", RefuseLaunch, "arguments"_a, "options"_a)
      .def("work_grid", &Kernel::WorkGrid, "pieces"_a, nb::kw_only(), "block"_a, "cluster"_a = 0,
           "shared_bytes"_a = 0, "cooperative"_a.none() = false,
           "The fastest grid for a work loop over `pieces`, from `tenon_work_set_grid`.")
      .def("_occupancy", &Kernel::Occupancy, "block"_a, "cluster"_a, "shared_bytes"_a);
  device.def("_fill", Fill, "buffer"_a, "byte"_a, "nbytes"_a, "stream"_a.none());
  device.def("clc_state", ClcState, "stream"_a = nb::none(),
             "The launch-control state for one launch by another launcher.\n\n"
             "With no `stream`, it is for the current stream of PyTorch or CuPy.");
  module.def("collect", ReleaseAfterGraphs);
  module.def(
      "stream_handle", [](nb::handle stream) { return Address(Stream(stream)); },
      "stream"_a.none());
}

}  // namespace tenon::python

// The functions of tenon.raw, and those of the linker and the simulator that it leaves out.
#include "bindings/python/raw.h"

#include <dlfcn.h>

#include <string_view>

#include "bindings/python/module.h"

namespace tenon::python {
namespace {

std::string& LibraryFolder() {
  static std::string folder;
  return folder;
}

void* Loaded(void* result) {
  if (result == nullptr) throw Failed{TENON_ERROR_SYSTEM, dlerror()};
  return result;
}

// libtenon_sim has the host API too, and serves it to libtenon_gemm.
void* Symbol(const char* name) {
  const auto open = [](const char* file, int scope) {
    return Loaded(dlopen((LibraryFolder() + file).c_str(), RTLD_NOW | scope));
  };
  const std::string_view text = name;
  void* library = text.starts_with("tenon_link") ? open("libtenon_link.so", RTLD_LOCAL)
                                                 : open("libtenon_sim.so", RTLD_GLOBAL);
  if (text.starts_with("tenon_gemm")) library = open("libtenon_gemm.so", RTLD_LOCAL);
  return Loaded(dlsym(library, name));
}

struct Names : std::vector<std::string> {
  static void Add(const char* name, void* names) { static_cast<Names*>(names)->emplace_back(name); }
};

nb::object Results(const Names& names) {
  nb::list list;
  for (const std::string& name : names) list.append(Text(name.c_str()));
  return list;
}

template <typename T>
nb::object Results(const std::span<T>& values) {
  return ToPython(values.data(), values.size());
}

template <typename... Values>
nb::object Results(const Values&... values) {
  if constexpr (sizeof...(values) == 0) {
    return nb::none();
  } else if constexpr (sizeof...(values) == 1) {
    return ToPython(values...);
  } else {
    return nb::make_tuple(ToPython(values)...);
  }
}

// The output and the warnings.
nb::tuple Link(const nb::list& inputs, const nb::dict& options, bool checked) {
  Reader reader;
  const tenon_link_input* sources = nullptr;
  size_t count = 0;
  tenon_link_options settings = {};
  reader.Read(inputs, "an input", sources, count);
  reader.Read(options, "options", settings);
  const std::unique_ptr<const tenon_link_result, decltype(&tenon_link_free)> result(
      Unlocked(
          [&] { return (checked ? tenon_link_checked : tenon_link)(sources, count, &settings); }),
      tenon_link_free);
  if (!result) throw std::bad_alloc();
  if (result->error != nullptr) throw Failed{TENON_ERROR_INVALID_ARGUMENT, result->error};
  return nb::make_tuple(nb::bytes(result->data, result->size), Text(result->warnings));
}

// For the simulator's handlers. An exception stays set, stops the launch at its next heartbeat, and
// comes out of the launch call. False if there is one, now or from before.
template <typename Body>
bool InPython(Body body) noexcept {
  const nb::gil_scoped_acquire lock;
  if (!lock || PyErr_Occurred() != nullptr) return false;
  // The collector could free a Buffer, and a handler must not call the device.
  const bool was_collecting = PyGC_Disable() != 0;
  try {
    body();
  } catch (nb::python_error& error) {
    error.restore();
  }
  if (was_collecting) PyGC_Enable();
  return PyErr_Occurred() == nullptr;
}

void OnReport(const tenon_sim_report* report, void* watcher) {
  InPython([&] { nb::handle(static_cast<PyObject*>(watcher)).attr("report")(ToPython(*report)); });
}

int32_t OnProgress(const char* kernel, uint64_t finished, uint64_t blocks, void* watcher) {
  const bool goes_on = InPython([&] {
    if (PyErr_CheckSignals() != 0) nb::raise_python_error();
    nb::handle(static_cast<PyObject*>(watcher)).attr("progress")(Text(kernel), finished, blocks);
  });
  return goes_on ? 0 : 1;
}

// The caller keeps `watcher` alive while it launches.
void Watch(nb::handle simulator, nb::handle watcher) {
  Check(tenon_sim_set_report_handler(Handle<tenon_device>(simulator), OnReport, watcher.ptr()));
  Check(tenon_sim_set_progress_handler(Handle<tenon_device>(simulator), OnProgress, watcher.ptr()));
}

}  // namespace

void BindFunctions(nb::module_& raw);

void BindRaw(nb::module_& module) {
  const nb::object prefix = nb::module_::import_("tenon.prefix").attr("PREFIX");
  const nb::bytes path(nb::module_::import_("os").attr("fsencode")(prefix));
  LibraryFolder() = std::string(path.c_str()) + "/lib/";
  nb::module_ raw = module.def_submodule("raw");
  BindFunctions(raw);
  module.def("link", Link, nb::arg("inputs"), nb::arg("options"), nb::arg("checked"));
  module.def("watch", Watch, nb::arg("simulator"), nb::arg("watcher"));
}

}  // namespace tenon::python

#include "python/raw_functions.inc"

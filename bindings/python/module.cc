#include "bindings/python/module.h"

namespace tenon::python {
namespace {

void Translate(const std::exception_ptr& exception, void* /*payload*/) try {
  std::rethrow_exception(exception);
} catch (const Failed& failed) {
  if (PyErr_Occurred() != nullptr) return;  // from a handler of the simulator's
  const nb::object status = Imported<"tenon.errors", "Status">()(+failed.status);
  const nb::object error =
      Imported<"tenon.errors", "Error">()(Text(failed.message.c_str()), status);
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

}  // namespace

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // a graph or a daemon thread may hold a kernel to the end
  nb::register_exception_translator(Translate);
  BindRaw(module);
  BindGemm(module);
  nb::class_<Device> device(module, "Device");
  device.def(nb::init<nb::handle>(), "address"_a);
  BindLaunches(module, device);
  BindTensorMaps(module, device);
}

}  // namespace tenon::python

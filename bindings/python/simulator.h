// The simulator's handlers, which call a Python object's `report` and `progress`.
//
// They are not made with ctypes, which would swallow a KeyboardInterrupt. An exception stays set,
// stops the launch at its next heartbeat, and comes out of the launch call.
#pragma once

#include <cstring>

#include "bindings/python/convert.h"
#include "tenon/sim.h"

namespace tenon::python {

// False if there is an exception, now or from before.
template <typename Body>
bool InPython(Body body) noexcept {
  const PyGILState_STATE state = PyGILState_Ensure();
  // The collector could free a Buffer, and a handler must not call the device.
  const bool was_collecting = PyGC_Disable() != 0;
  bool succeeded = PyErr_Occurred() == nullptr;
  try {
    if (succeeded) body();
  } catch (const Raised&) {
    succeeded = false;
  }
  if (was_collecting) PyGC_Enable();
  PyGILState_Release(state);
  return succeeded;
}

// A file's name need not be UTF-8.
inline PyObject* Text(const char* text) {
  return PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace");
}

inline void OnReport(const tenon_sim_report* report, void* watcher) {
  InPython([&] {
    const Owned places = Own(PyTuple_New(report->place_count));
    for (uint32_t i = 0; i < report->place_count; ++i) {
      const tenon_sim_place& at = report->places[i];
      PyObject* fields =
          Py_BuildValue("N(III)(III)NINNIN", Text(at.role), at.block.x, at.block.y, at.block.z,
                        at.thread.x, at.thread.y, at.thread.z, Text(at.file), at.line,
                        Text(at.callers), Text(at.function), at.ptx_line, Text(at.instruction));
      PyTuple_SetItem(places.get(), i, Own(fields).release());
    }
    Own(PyObject_CallMethod(static_cast<PyObject*>(watcher), "report", "NNNNONkN",
                            PyBool_FromLong(report->is_error), Text(report->kind),
                            Text(report->cause), Text(report->remedy), places.get(),
                            Text(report->kernel), report->seed, Text(report->text)));
  });
}

inline int32_t OnProgress(const char* kernel, uint64_t finished, uint64_t blocks, void* watcher) {
  const bool goes_on = InPython([&] {
    if (PyErr_CheckSignals() != 0) throw Raised();
    Own(PyObject_CallMethod(static_cast<PyObject*>(watcher), "progress", "Nkk", Text(kernel),
                            finished, blocks));
  });
  return goes_on ? 0 : 1;
}

// The caller keeps `watcher` alive while it launches.
inline void WatchSimulator(tenon_device* simulator, PyObject* watcher) {
  Check(tenon_sim_set_report_handler(simulator, OnReport, watcher));
  Check(tenon_sim_set_progress_handler(simulator, OnProgress, watcher));
}

}  // namespace tenon::python

// The parts of tenon._native, one for each source file. tenon/_native.pyi has the signatures.
#pragma once

#include "bindings/python/streams.h"

namespace tenon::python {

void BindGemm(nb::module_& module);
void BindLaunches(nb::module_& module, nb::class_<Device>& device);
void BindRaw(nb::module_& module);
void BindTensorMaps(nb::module_& module, nb::class_<Device>& device);

}  // namespace tenon::python

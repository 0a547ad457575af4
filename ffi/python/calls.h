// Joins ffi/host to Python: tensors come as DLPack capsules. xla_ops_ffi.pyi describes it.
#pragma once

#include <nanobind/nanobind.h>

namespace xla_ops::python {

void define_calls(nanobind::module_& module);

}  // namespace xla_ops::python

// The Python module. xla_ops_ffi.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdlib>

#include "host/call_frame.h"
#include "host/check.h"
#include "host/openmp.h"

namespace nb = nanobind;

namespace xla_ops {
namespace {

nb::dict handlers() {
  nb::dict cpu, cuda, platforms;
  for (const Target& target : targets()) {
    cpu[target.name] = nb::capsule(reinterpret_cast<void*>(target.cpu));
    if (target.cuda) cuda[target.name] = nb::capsule(reinterpret_cast<void*>(target.cuda));
  }
  platforms["cpu"] = cpu;
  if (cuda.size() > 0) platforms["cuda"] = cuda;
  return platforms;
}

void* pointer_in(nb::handle capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw nb::python_error();
  return pointer;
}

// The capsules stay unconsumed, so their owners free the tensors.
std::vector<const dlpack::Tensor*> tensors_in(const nb::list& capsules) {
  std::vector<const dlpack::Tensor*> tensors;
  tensors.reserve(capsules.size());
  for (nb::handle capsule : capsules) {
    tensors.push_back(static_cast<const dlpack::Tensor*>(pointer_in(capsule, "dltensor")));
  }
  return tensors;
}

std::vector<host::Attribute> attributes_in(const nb::tuple& names, const nb::dict& values) {
  std::vector<host::Attribute> attributes;
  attributes.reserve(names.size());
  for (nb::handle name : names) {
    const nb::handle value = PyDict_GetItem(values.ptr(), name.ptr());
    if (!value.is_valid() || value.is_none()) continue;
    host::Attribute& attribute = attributes.emplace_back();
    attribute.name = nb::cast<std::string_view>(name);
    if (PyBool_Check(value.ptr()))
      attribute.value = nb::cast<bool>(value);
    else if (PyLong_Check(value.ptr()))
      attribute.value = nb::cast<int64_t>(value);
    else if (PyFloat_Check(value.ptr()))
      attribute.value = nb::cast<double>(value);
    else
      attribute.value = nb::cast<std::vector<double>>(value);
  }
  return attributes;
}

void call(nb::handle handler, const nb::list& operands, const nb::list& results,
          const nb::tuple& names, const nb::dict& values, int threads, uintptr_t stream) {
  Handler* function = reinterpret_cast<Handler*>(pointer_in(handler, nullptr));
  host::CallFrame frame(tensors_in(operands), tensors_in(results), attributes_in(names, values));
  const host::OpenMpTeam team(threads);
  const nb::gil_scoped_release released;
  frame.run(function, reinterpret_cast<void*>(stream), team.threads());
}

}  // namespace
}  // namespace xla_ops

NB_MODULE(xla_ops_ffi, module) {
  using namespace xla_ops;
  const char* forced = std::getenv("XLA_OPS_ISA");
  if (forced != nullptr && *forced != '\0') select_isa(forced);

  const nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_RuntimeError));
  nb::exception<std::invalid_argument>(module, "ArgumentError", bases);

  module.attr("JAXLIB_VERSION") = XLA_OPS_JAXLIB_VERSION;
  module.attr("CUDA_ARCHITECTURES") = XLA_OPS_CUDA_ARCHITECTURES;
  module.attr("CUDA_LEFT_OUT") = XLA_OPS_CUDA_LEFT_OUT;
  module.def("handlers", handlers);
  module.def("check_handler",
             [] { return nb::capsule(reinterpret_cast<void*>(host::check_handler())); });
  module.def("call", call);
#ifdef XLA_OPS_WITH_CUDA
  module.def("cuda_load_failure", cuda_load_failure, nb::call_guard<nb::gil_scoped_release>());
#endif
  module.def("adopt_openmp_of", host::adopt_openmp_of);
  module.def("supported_isas", supported_isas);
  module.def("selected_isa", selected_isa_name);
  module.def("select_isa", select_isa);
}

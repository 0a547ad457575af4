// The Python module. xla_ops_ffi.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "adapters/handlers.h"
#include "adapters/node.h"
#include "host/check.h"
#include "host/openmp.h"
#include "python/calls.h"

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

}  // namespace
}  // namespace xla_ops

NB_MODULE(xla_ops_ffi, module) {
  using namespace xla_ops;
  adapters::select_isa_from_environment();

  const nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_RuntimeError));
  nb::exception<std::invalid_argument>(module, "ArgumentError", bases);

  module.attr("JAXLIB_VERSION") = XLA_OPS_JAXLIB_VERSION;
  module.attr("CUDA_ARCHITECTURES") = XLA_OPS_CUDA_ARCHITECTURES;
  module.attr("CUDA_LEFT_OUT") = XLA_OPS_CUDA_LEFT_OUT;
  module.def("handlers", handlers);
  module.def("check_handler",
             [] { return nb::capsule(reinterpret_cast<void*>(host::check_handler())); });
  python::define_calls(module);
  // Cached calls may outlive the interpreter's last collection.
  nb::set_leak_warnings(false);
#ifdef XLA_OPS_WITH_CUDA
  module.def("cuda_load_failure", cuda_load_failure, nb::call_guard<nb::gil_scoped_release>());
#endif
  module.def("is_first_to_define_node", adapters::is_first_to_define_node);
  module.def("adopt_openmp_of", host::adopt_openmp_of);
  module.def("supported_isas", supported_isas);
  module.def("selected_isa", selected_isa_name);
  module.def("select_isa", select_isa);
}

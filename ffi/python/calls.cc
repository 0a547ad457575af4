#include "python/calls.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "adapters/handlers.h"
#include "host/call_frame.h"
#include "host/data_types.h"
#include "host/openmp.h"
#include "runtime/call.h"

namespace xla_ops::python {
namespace {

namespace nb = nanobind;
using host::Attributes;
using host::DataType;
using host::kAlignment;
using host::kDataTypes;
using nb::dlpack::dltensor;

XLA_FFI_DataType data_type_of(nb::dlpack::dtype type) {
  const DataType* found = std::ranges::find_if(kDataTypes, [&](const DataType& known) {
    return type.lanes == 1 && known.dlpack_code == type.code && known.bits == type.bits;
  });
  require(found != std::end(kDataTypes), "a tensor has a type that XLA's FFI does not have");
  return found->in_xla;
}

std::unique_ptr<const Attributes> attributes_of(const nb::dict& values);

Attributes::Value from_numpy(const std::string& name, nb::handle value) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  const bool is_scalar = nb::isinstance(value, numpy.attr("generic"));
  if (is_scalar || nb::isinstance(value, numpy.attr("ndarray"))) {
    const nb::object dtype = value.attr("dtype");
    const DataType* type = std::ranges::find(kDataTypes, nb::cast<std::string>(dtype.attr("name")),
                                             &DataType::numpy_name);
    if (type != std::end(kDataTypes) && nb::cast<bool>(dtype.attr("isnative"))) {
      const nb::bytes held(value.attr("tobytes")());
      const auto* start = static_cast<const std::byte*>(held.data());
      std::vector<std::byte> bytes(start, start + held.size());
      if (is_scalar) return Attributes::Scalar{type->in_xla, std::move(bytes)};
      return Attributes::Array{type->in_xla, 8 * held.size() / type->bits, std::move(bytes)};
    }
  }
  throw nb::type_error(("the attribute " + name +
                        " must be a number, a string, a NumPy scalar or array of numbers, or a dict"
                        " of those, got " +
                        nb::repr(value).c_str())
                           .c_str());
}

Attributes::Value value_of(const std::string& name, nb::handle value) {
  if (PyBool_Check(value.ptr())) {
    return Attributes::scalar(XLA_FFI_DataType_PRED, nb::cast<bool>(value));
  }
  if (PyLong_Check(value.ptr())) {
    int overflow;
    const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    require(overflow == 0, "the attribute ", name, " does not fit int64");
    return Attributes::scalar(XLA_FFI_DataType_S64, number);
  }
  if (PyFloat_Check(value.ptr())) {
    return Attributes::scalar(XLA_FFI_DataType_F64, PyFloat_AsDouble(value.ptr()));
  }
  if (PyComplex_Check(value.ptr())) {
    const std::array parts{PyComplex_RealAsDouble(value.ptr()),
                           PyComplex_ImagAsDouble(value.ptr())};
    return Attributes::scalar(XLA_FFI_DataType_C128, parts);
  }
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<nb::bytes>(value)) {
    const auto bytes = nb::borrow<nb::bytes>(value);
    return std::string(bytes.c_str(), bytes.size());
  }
  if (nb::isinstance<nb::dict>(value)) return attributes_of(nb::borrow<nb::dict>(value));
  return from_numpy(name, value);
}

std::unique_ptr<const Attributes> attributes_of(const nb::dict& values) {
  Attributes::Map map;
  for (auto [key, value] : values) {
    if (!nb::isinstance<nb::str>(key)) throw nb::type_error("attributes' names must be strings");
    const auto name = nb::cast<std::string>(key);
    map.emplace(name, value_of(name, value));
  }
  return std::make_unique<const Attributes>(std::move(map));
}

XLA_FFI_Handler* handler_in(const nb::capsule& capsule) {
  return reinterpret_cast<XLA_FFI_Handler*>(capsule.data());  // Under any name, as XLA takes it.
}

// The capsule stays unconsumed, so it frees the tensor.
const dltensor& tensor_in(nb::handle capsule) {
  void* tensor = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
  if (tensor == nullptr) throw nb::python_error();
  return *static_cast<const dltensor*>(tensor);
}

char* data_of(const dltensor& tensor) {
  return static_cast<char*>(tensor.data) + tensor.byte_offset;
}

// -1 for host memory, pinned or not.
int device_of(const dltensor& tensor) {
  const int type = tensor.device.device_type;
  const bool on_host = type == nb::device::cpu::value || type == nb::device::cuda_host::value;
  return on_host ? -1 : tensor.device.device_id;
}

// Axes from major to minor. With none, the order is the usual one.
using Layout = std::optional<std::vector<int>>;

bool is_dense(const dltensor& tensor, const Layout& layout) {
  if (tensor.strides == nullptr) return !layout || std::ranges::is_sorted(*layout);
  int64_t expected = 1;
  for (int place = tensor.ndim - 1; place >= 0; --place) {
    const int axis = layout ? (*layout)[place] : place;
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != expected) return false;
    expected *= tensor.shape[axis];
  }
  return true;
}

void check_memory(const dltensor& tensor, const Layout& layout) {
  require(!layout || std::ssize(*layout) == tensor.ndim, "a layout must have its tensor's rank");
  if (Shape(tensor.shape, tensor.ndim).elements() == 0) return;
  require(tensor.data != nullptr, "a tensor has no storage");
  require(is_dense(tensor, layout), "tensors must be contiguous");
  require(reinterpret_cast<uintptr_t>(data_of(tensor)) % (tensor.dtype.bits / 8) == 0,
          "a tensor's address must be a multiple of its element size; clone it");
}

std::shared_ptr<void> scratch_from(nb::handle allocate, nb::handle to_dlpack, size_t bytes) {
  const nb::gil_scoped_acquire acquired;
  try {
    nb::object capsule = to_dlpack(allocate(bytes));
    void* data = data_of(tensor_in(capsule));
    return {data, [owner = capsule.release()](void*) {
              const nb::gil_scoped_acquire acquired;
              owner.dec_ref();
            }};
  } catch (const nb::python_error& error) {
    throw std::runtime_error(nb::str(error.value()).c_str());
  }
}

class CallFrame {
 public:
  CallFrame(nb::object to_dlpack, const nb::dict& attributes, std::vector<Layout> layouts,
            bool permutes_sizes)
      : to_dlpack_(std::move(to_dlpack)),
        attributes_(attributes_of(attributes)),
        layouts_(std::move(layouts)),
        permutes_sizes_(permutes_sizes) {
    for (const Layout& layout : layouts_) {
      std::vector<int> axes(layout ? layout->size() : 0);
      std::iota(axes.begin(), axes.end(), 0);
      require(!layout || std::ranges::is_permutation(*layout, axes),
              "a layout must name each axis once");
    }
  }

  void run(const nb::capsule& handler, const nb::list& operands, const nb::list& results,
           int threads, std::optional<uintptr_t> stream, nb::handle allocate) const {
    std::vector<nb::object> capsules;
    capsules.reserve(operands.size() + results.size());
    for (nb::handle tensor : operands) capsules.push_back(to_dlpack_(tensor));
    const size_t operand_count = capsules.size();
    for (nb::handle tensor : results) capsules.push_back(to_dlpack_(tensor));

    const int device = capsules.empty() ? -1 : device_of(tensor_in(capsules[0]));
    std::vector<XLA_FFI_Buffer> buffers;
    std::list<std::vector<int64_t>> permuted;
    buffers.reserve(capsules.size());
    for (const nb::object& capsule : capsules) {
      static const Layout kUsual;
      const Layout& layout = buffers.size() < layouts_.size() ? layouts_[buffers.size()] : kUsual;
      const dltensor& tensor = tensor_in(capsule);
      require(device_of(tensor) == device, "all tensors must be on the same device");
      const XLA_FFI_DataType type = data_type_of(tensor.dtype);
      check_memory(tensor, layout);
      std::span<int64_t> sizes(tensor.shape, tensor.ndim);
      if (layout && permutes_sizes_) {
        permuted.emplace_back();
        for (int axis : *layout) permuted.back().push_back(sizes[axis]);
        sizes = permuted.back();
      }
      buffers.push_back(host::buffer(type, data_of(tensor), sizes));
    }

    const host::OpenMpTeam team(threads);
    host::Resources resources{.threads = team.threads(), .device_ordinal = std::max(device, 0)};
    if (stream) resources.stream = reinterpret_cast<void*>(*stream);
    resources.allocate = [this, allocate](size_t n) {
      return scratch_from(allocate, to_dlpack_, n);
    };
    XLA_FFI_Handler* function = handler_in(handler);
    const nb::gil_scoped_release released;
    host::call(function, std::span(buffers).first(operand_count),
               std::span(buffers).subspan(operand_count), *attributes_, resources);
  }

 private:
  nb::object to_dlpack_;
  std::unique_ptr<const Attributes> attributes_;
  std::vector<Layout> layouts_;
  bool permutes_sizes_;
};

// Writes down all of a call's arguments but its tensors' values.
struct Signature {
  nb::handle to_dlpack;
  const nb::tuple& tensor_types;
  const nb::tuple& constant_types;
  std::string key{};
  nb::list tensors{};

  template <typename... Fields>
  bool write(const Fields&... fields) {
    (key.append(reinterpret_cast<const char*>(&fields), sizeof(fields)), ...);
    return true;
  }

  bool add_tensor(nb::handle value) {
    const nb::object capsule =
        nb::steal(PyObject_CallFunctionObjArgs(to_dlpack.ptr(), value.ptr(), nullptr));
    if (!capsule.is_valid()) {  // It is sparse, say, or has no memory.
      if (!PyErr_ExceptionMatches(PyExc_Exception)) throw nb::python_error();
      PyErr_Clear();
      return false;
    }
    const dltensor& tensor = tensor_in(capsule);
    const bool is_aligned = reinterpret_cast<uintptr_t>(data_of(tensor)) % kAlignment == 0;
    write('T', tensor.device, tensor.dtype, tensor.ndim, is_aligned);
    for (int axis = 0; axis < tensor.ndim; ++axis) {
      write(tensor.shape[axis], tensor.strides ? tensor.strides[axis] : -1);
    }
    tensors.append(value);
    return true;
  }

  bool add(nb::handle value) {
    PyObject* object = value.ptr();
    if (value.is_none() || PyBool_Check(object)) return write('C', object);
    if (PyFloat_CheckExact(object)) return write('F', PyFloat_AsDouble(object));
    if (PyLong_CheckExact(object)) {
      int overflow;
      return write('I', PyLong_AsLongLongAndOverflow(object, &overflow)) && overflow == 0;
    }
    if (PyUnicode_CheckExact(object)) {
      const auto text = nb::cast<std::string_view>(value);
      write('S', text.size());
      key += text;
      return true;
    }
    if (PyList_CheckExact(object)) return add_each(nb::borrow<nb::list>(value));
    if (PyTuple_CheckExact(object)) return add_each(nb::borrow<nb::tuple>(value));
    for (nb::handle type : tensor_types) {
      if (value.type().is(type)) return add_tensor(value);
    }
    for (nb::handle type : constant_types) {
      if (value.type().is(type)) return write('C', object);
    }
    return false;
  }

  bool add_each(const auto& values) {
    write('L', values.size());
    for (nb::handle value : values) {
      if (!add(value)) return false;
    }
    return true;
  }
};

nb::object signature(nb::handle to_dlpack, const nb::tuple& tensor_types,
                     const nb::tuple& constant_types, const nb::tuple& args) {
  Signature found{to_dlpack, tensor_types, constant_types};
  found.key.reserve(512);
  if (!found.add_each(args)) return nb::none();
  return nb::make_tuple(nb::bytes(found.key.data(), found.key.size()), found.tensors);
}

}  // namespace

void define_calls(nb::module_& module) {
  module.attr("ALIGNMENT") = kAlignment;
  nb::class_<CallFrame>(module, "CallFrame")
      .def(nb::init<nb::object, const nb::dict&, std::vector<Layout>, bool>())
      .def("run", &CallFrame::run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg());
  module.def("signature", signature);
  module.def("lend_handler", [](const std::string& target, const std::string& platform,
                                const nb::capsule& handler) {
    adapters::lend_handler(target, platform, handler_in(handler));
  });
  module.def("symbol_of",
             [](const nb::capsule& handler) { return adapters::symbol_of(handler_in(handler)); });
  module.def("is_capturable", [](const nb::capsule& handler) {
    return (host::traits_of(handler_in(handler)) &
            XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE) != 0;
  });
}

}  // namespace xla_ops::python

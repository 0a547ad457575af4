// The generic node as an operator of libtorch, on its stable interface.
#define TORCH_TARGET_VERSION 0x020b000000000000  // 2.11, and so any later one.

#include <dlfcn.h>
#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include <map>
#include <mutex>

#include "node.h"

namespace xla_ops::adapters {
namespace {

namespace stable = torch::stable;
using torch::headeronly::ScalarType;

constexpr std::pair<std::string_view, ScalarType> kTypes[] = {
    {"float32", ScalarType::Float},
    {"float64", ScalarType::Double},
    {"float16", ScalarType::Half},
    {"bfloat16", ScalarType::BFloat16},
    {"int64", ScalarType::Long},
    {"int32", ScalarType::Int},
    {"int16", ScalarType::Short},
    {"int8", ScalarType::Char},
    {"uint64", ScalarType::UInt64},
    {"uint32", ScalarType::UInt32},
    {"uint16", ScalarType::UInt16},
    {"uint8", ScalarType::Byte},
    {"bool", ScalarType::Bool},
    {"complex64", ScalarType::ComplexFloat},
    {"complex128", ScalarType::ComplexDouble},
    {"float8_e4m3fn", ScalarType::Float8_e4m3fn},
    {"float8_e4m3fnuz", ScalarType::Float8_e4m3fnuz},
    {"float8_e5m2", ScalarType::Float8_e5m2},
    {"float8_e5m2fnuz", ScalarType::Float8_e5m2fnuz},
    {"float8_e8m0fnu", ScalarType::Float8_e8m0fnu},
};

ScalarType type_named(std::string_view name) {
  for (const auto& [known, type] : kTypes) {
    if (known == name) return type;
  }
  throw std::invalid_argument("libtorch has no tensors of " + std::string(name));
}

Tensor tensor_of(const stable::Tensor& tensor) {
  const ScalarType given = tensor.scalar_type();
  std::string_view name = "another type";
  for (const auto& [known, type] : kTypes) name = type == given ? known : name;
  const auto sizes = tensor.sizes();
  return {name, const_cast<void*>(tensor.const_data_ptr()), {sizes.begin(), sizes.end()}};
}

stable::Tensor empty(const Sizes& sizes, ScalarType type, const stable::Device& device) {
  return stable::empty({sizes.data(), sizes.size()}, type, std::nullopt, device);
}

// The dispatcher keeps nothing for a node, so they are kept by their text.
const Node& node_for(std::string target, std::string description) {
  static std::mutex mutex;
  static auto& nodes = *new std::map<std::pair<std::string, std::string>, Node>;
  const std::lock_guard lock(mutex);
  const std::pair key(std::move(target), std::move(description));
  return nodes.try_emplace(key, key.first, key.second).first->second;
}

// Looked up, not linked, so that the library also loads beside a libtorch without CUDA.
void* current_stream(int32_t device) {
  static const auto get = reinterpret_cast<AOTITorchError (*)(int32_t, void**)>(dlsym(
      dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD), "aoti_torch_get_current_cuda_stream"));
  STD_TORCH_CHECK(get != nullptr, "xla-ops needs libtorch_cuda.so for tensors on a GPU");
  void* stream;
  TORCH_ERROR_CODE_CHECK(get(device, &stream));
  return stream;
}

Runtime runtime_on(const stable::Device& device) {
  if (device.is_cpu()) {
    return {.threads = static_cast<int>(stable::get_num_threads()),
            .spread = [](int workers, const std::function<void()>& work) {
              stable::parallel_for(0, workers, 1, [&](int64_t, int64_t) { work(); });
            }};
  }
  return {
      .is_cuda = true,
      .device = device.index(),
      .stream = current_stream(device.index()),
      // The allocator reuses memory in the order of the stream, so it may be freed at once.
      .allocate =
          [device](int64_t bytes) {
            const stable::Tensor memory = empty({bytes}, ScalarType::Byte, device);
            return std::shared_ptr<void>(memory.data_ptr(), [memory](void*) {});
          },
      .copy =
          [device](void* to, void* from, int64_t bytes) {
            stable::Tensor target = stable::from_blob(to, {bytes}, {1}, device, ScalarType::Byte);
            stable::copy_(target, stable::from_blob(from, {bytes}, {1}, device, ScalarType::Byte));
          }};
}

std::vector<stable::Tensor> call(std::vector<stable::Tensor> given, std::optional<Sizes> computed,
                                 std::string target, std::string description) {
  const Node& node = node_for(std::move(target), std::move(description));
  const stable::Device device = given.at(0).device();
  std::vector<Tensor> operands, results;
  for (stable::Tensor& tensor : given) {
    STD_TORCH_CHECK(tensor.device() == device, "xla-ops: all tensors must be on the same device");
    if (!tensor.is_contiguous()) tensor = stable::contiguous(tensor);
    operands.push_back(tensor_of(tensor));
  }
  std::vector<stable::Tensor> made;
  for (const Sizes& sizes : node.result_sizes(computed.value_or(Sizes{}))) {
    made.push_back(empty(sizes, type_named(node.results()[made.size()].type), device));
    results.push_back(tensor_of(made.back()));
  }
  std::optional<stable::accelerator::DeviceGuard> current;
  if (!device.is_cpu()) current.emplace(device.index());
  node.run(operands, results, runtime_on(device));
  return made;
}

}  // namespace

STABLE_TORCH_LIBRARY_FRAGMENT(xla_ops_node, library) {
  if (!is_first_to_define_node()) return;
  library.def(
      "call.needs_xla_ops_runtime_library(Tensor[] operands, SymInt[]? sizes, str target,"
      " str description) -> Tensor[]");
}

STABLE_TORCH_LIBRARY_IMPL(xla_ops_node, CPU, library) {
  library.impl("call.needs_xla_ops_runtime_library", TORCH_BOX(&call));
}

STABLE_TORCH_LIBRARY_IMPL(xla_ops_node, CUDA, library) {
  library.impl("call.needs_xla_ops_runtime_library", TORCH_BOX(&call));
}

}  // namespace xla_ops::adapters

// The generic node as a custom operator of ONNX Runtime, on its C interface.
#include <onnxruntime_c_api.h>
#include <sched.h>

#include <stdexcept>
#include <string>

#include "node.h"

namespace xla_ops::adapters {
namespace {

// The first that lends its threads. Any later runtime serves it, whichever headers were used.
constexpr uint32_t kVersion = 17;
const OrtApi* ort = nullptr;

// By the numbers of ONNX.
constexpr std::string_view kTypes[] = {"",
                                       "float32",
                                       "uint8",
                                       "int8",
                                       "uint16",
                                       "int16",
                                       "int32",
                                       "int64",
                                       "string",
                                       "bool",
                                       "float16",
                                       "float64",
                                       "uint32",
                                       "uint64",
                                       "complex64",
                                       "complex128",
                                       "bfloat16",
                                       "float8_e4m3fn",
                                       "float8_e4m3fnuz",
                                       "float8_e5m2",
                                       "float8_e5m2fnuz"};

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const std::runtime_error error(ort->GetErrorMessage(status));
  ort->ReleaseStatus(status);
  throw error;
}

OrtStatus* as_status(const auto& work) try {
  work();
  return nullptr;
} catch (const std::invalid_argument& error) {
  return ort->CreateStatus(ORT_INVALID_ARGUMENT, error.what());
} catch (const std::exception& error) {
  return ort->CreateStatus(ORT_FAIL, error.what());
}

// For the functions that give their answer through their last argument.
template <typename T>
T ask(auto function, auto... args) {
  T answer{};
  check(function(args..., &answer));
  return answer;
}

std::string attribute(const OrtKernelInfo* info, const char* name) {
  size_t size = ask<size_t>(ort->KernelInfoGetAttribute_string, info, name, nullptr);
  std::string text(size, '\0');
  check(ort->KernelInfoGetAttribute_string(info, name, text.data(), &size));
  return text.c_str();
}

Tensor tensor_of(const OrtValue* value) {
  if (value == nullptr) throw std::invalid_argument("a node of xla-ops lacks an input or output");
  const std::unique_ptr<OrtTensorTypeAndShapeInfo, void (*)(OrtTensorTypeAndShapeInfo*)> info(
      ask<OrtTensorTypeAndShapeInfo*>(ort->GetTensorTypeAndShape, value),
      ort->ReleaseTensorTypeAndShapeInfo);
  const size_t type = ask<ONNXTensorElementDataType>(ort->GetTensorElementType, info.get());
  Sizes sizes(ask<size_t>(ort->GetDimensionsCount, info.get()));
  check(ort->GetDimensions(info.get(), sizes.data(), sizes.size()));
  return {type < std::size(kTypes) ? kTypes[type] : "another type",
          ask<void*>(ort->GetTensorMutableData, const_cast<OrtValue*>(value)), std::move(sizes)};
}

// The runtime does not tell the size of its pool. It runs work for more threads on those it has.
int processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

void compute(const Node& node, OrtKernelContext* context) {
  std::vector<Tensor> operands, results;
  for (size_t i = 0; i < node.operands().size() + node.has_computed_sizes(); ++i) {
    operands.push_back(tensor_of(ask<const OrtValue*>(ort->KernelContext_GetInput, context, i)));
  }
  std::span<const int64_t> computed;
  if (node.has_computed_sizes()) {
    const Tensor& last = operands.back();
    if (last.type != "int64" || last.sizes.size() != 1) {
      throw std::invalid_argument("the last input of this node must be a vector of int64");
    }
    computed = {static_cast<int64_t*>(last.data), static_cast<size_t>(last.sizes[0])};
    operands.pop_back();
  }
  for (const Sizes& sizes : node.result_sizes(computed)) {
    results.push_back(tensor_of(ask<OrtValue*>(ort->KernelContext_GetOutput, context,
                                               results.size(), sizes.data(), sizes.size())));
  }
  static const int threads = processors();
  const auto spread = [context](int workers, std::function<void()> work) {
    const auto enter = [](void* work, size_t) { (*static_cast<std::function<void()>*>(work))(); };
    check(ort->KernelContext_ParallelFor(context, enter, workers, 0, &work));
  };
  node.run(operands, results, {.threads = threads, .spread = spread});
}

OrtCustomOp custom_operator() {
  OrtCustomOp op{};
  op.version = kVersion;
  op.GetName = [](auto*) { return kType; };
  op.GetExecutionProviderType = [](auto*) { return "CPUExecutionProvider"; };
  op.GetStartVersion = op.GetEndVersion = [](auto*) { return 1; };
  // Any number of inputs and outputs, of any types.
  op.GetInputTypeCount = op.GetOutputTypeCount = [](auto*) -> size_t { return 1; };
  op.GetInputType =
      op.GetOutputType = [](auto*, size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; };
  op.GetInputCharacteristic =
      op.GetOutputCharacteristic = [](auto*, size_t) { return INPUT_OUTPUT_VARIADIC; };
  op.GetVariadicInputMinArity = op.GetVariadicOutputMinArity = [](auto*) { return 1; };
  op.GetVariadicInputHomogeneity = op.GetVariadicOutputHomogeneity = [](auto*) { return 0; };
  op.GetInputMemoryType = [](auto*, size_t) { return OrtMemTypeDefault; };

  op.CreateKernelV2 = [](auto*, auto*, const OrtKernelInfo* info, void** kernel) {
    return as_status([&] {
      auto node = std::make_unique<Node>(attribute(info, "target"), attribute(info, "description"));
      node->check_counts(ask<size_t>(ort->KernelInfo_GetInputCount, info),
                         ask<size_t>(ort->KernelInfo_GetOutputCount, info));
      *kernel = node.release();
    });
  };
  op.KernelComputeV2 = [](void* kernel, OrtKernelContext* context) {
    return as_status([&] { compute(*static_cast<Node*>(kernel), context); });
  };
  op.KernelDestroy = [](void* kernel) { delete static_cast<Node*>(kernel); };
  return op;
}

// Sessions borrow it, so it lasts as long as the process.
OrtCustomOpDomain* new_domain() {
  static const OrtCustomOp op = custom_operator();
  auto* domain = ask<OrtCustomOpDomain*>(ort->CreateCustomOpDomain, kDomain);
  check(ort->CustomOpDomain_Add(domain, &op));
  return domain;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* base) {
  const OrtApi* api = base->GetApi(kVersion);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "xla-ops needs ONNX Runtime 1.17 or later");
  }
  [[maybe_unused]] static const bool is_set = (ort = api);
  return as_status([&] {
    static OrtCustomOpDomain* const domain = new_domain();
    check(ort->AddCustomOpDomain(options, domain));
  });
}

}  // namespace xla_ops::adapters

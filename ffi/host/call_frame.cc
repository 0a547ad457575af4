#include "host/call_frame.h"

#include <algorithm>
#include <memory>

// The C API leaves these two for the runtime to define.
struct XLA_FFI_Error {
  XLA_FFI_Error_Code code;
  std::string message;
};

// What a call frame's opaque `ctx` points to. XLA's name for that type differs between versions.
struct XlaOpsHostContext {
  void* stream;
  int device;
};

namespace xla_ops::host {
namespace {

// The entries that our handlers use.
XLA_FFI_Api make_api() {
  XLA_FFI_Api api{};
  api.struct_size = XLA_FFI_Api_STRUCT_SIZE;
  api.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR,
                     XLA_FFI_API_MINOR};
  api.XLA_FFI_Error_Create = [](XLA_FFI_Error_Create_Args* args) {
    return new XLA_FFI_Error{args->errc, args->message};
  };
  api.XLA_FFI_Stream_Get = [](XLA_FFI_Stream_Get_Args* args) -> XLA_FFI_Error* {
    args->stream = reinterpret_cast<XlaOpsHostContext*>(args->ctx)->stream;
    return nullptr;
  };
  api.XLA_FFI_DeviceOrdinal_Get = [](XLA_FFI_DeviceOrdinal_Get_Args* args) -> XLA_FFI_Error* {
    args->device_ordinal = std::max(reinterpret_cast<XlaOpsHostContext*>(args->ctx)->device, 0);
    return nullptr;
  };
  return api;
}

const XLA_FFI_Api kApi = make_api();

XLA_FFI_DataType data_type_of(const dlpack::Tensor& tensor) {
  struct Match {
    dlpack::TypeCode code;
    int bits;
    XLA_FFI_DataType type;
  };
  static constexpr Match kMatches[] = {
      {dlpack::kFloat, 32, XLA_FFI_DataType_F32}, {dlpack::kFloat, 64, XLA_FFI_DataType_F64},
      {dlpack::kFloat, 16, XLA_FFI_DataType_F16}, {dlpack::kBFloat, 16, XLA_FFI_DataType_BF16},
      {dlpack::kInt, 64, XLA_FFI_DataType_S64},   {dlpack::kInt, 32, XLA_FFI_DataType_S32},
      {dlpack::kInt, 16, XLA_FFI_DataType_S16},   {dlpack::kInt, 8, XLA_FFI_DataType_S8},
      {dlpack::kUInt, 64, XLA_FFI_DataType_U64},  {dlpack::kUInt, 32, XLA_FFI_DataType_U32},
      {dlpack::kUInt, 16, XLA_FFI_DataType_U16},  {dlpack::kUInt, 8, XLA_FFI_DataType_U8},
      {dlpack::kBool, 8, XLA_FFI_DataType_PRED}};
  for (const Match& match : kMatches) {
    if (tensor.lanes == 1 && match.code == tensor.code && match.bits == tensor.bits) {
      return match.type;
    }
  }
  throw std::invalid_argument("a tensor has a type that no operator takes");
}

bool is_dense(const dlpack::Tensor& tensor) {
  if (tensor.strides == nullptr) return true;
  int64_t expected = 1;
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != expected) return false;
    expected *= tensor.shape[axis];
  }
  return true;
}

// An attribute in the form that a call frame points to.
struct EncodedAttribute {
  XLA_FFI_ByteSpan name;
  XLA_FFI_Scalar scalar;
  XLA_FFI_Array array;

  void* encode(bool& value) { return &(scalar = {XLA_FFI_DataType_PRED, &value}); }
  void* encode(int64_t& value) { return &(scalar = {XLA_FFI_DataType_S64, &value}); }
  void* encode(double& value) { return &(scalar = {XLA_FFI_DataType_F64, &value}); }
  void* encode(std::vector<double>& values) {
    return &(array = {XLA_FFI_DataType_F64, values.size(), values.data()});
  }
};

}  // namespace

CallFrame::CallFrame(const std::vector<const dlpack::Tensor*>& operands,
                     const std::vector<const dlpack::Tensor*>& results,
                     std::vector<Attribute> attributes)
    : operand_count_(operands.size()), attributes_(std::move(attributes)) {
  buffers_.reserve(operands.size() + results.size());
  for (const dlpack::Tensor* tensor : operands) add_buffer(*tensor);
  for (const dlpack::Tensor* tensor : results) add_buffer(*tensor);
  require(std::ranges::is_sorted(attributes_, {}, &Attribute::name),
          "attributes must be sorted by name");
}

void CallFrame::add_buffer(const dlpack::Tensor& tensor) {
  const bool on_host =
      tensor.device_type == dlpack::kCpu || tensor.device_type == dlpack::kCudaHost;
  const int device = on_host ? -1 : tensor.device_id;
  require(buffers_.empty() || device == device_, "all tensors must be on the same device");
  device_ = device;

  const XLA_FFI_DataType type = data_type_of(tensor);
  char* data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  if (Shape(tensor.shape, tensor.rank).elements() > 0) {
    require(data != nullptr, "a tensor has no storage");
    require(is_dense(tensor), "tensors must be contiguous");
    require(reinterpret_cast<uintptr_t>(data) % (tensor.bits / 8) == 0,
            "a tensor's address must be a multiple of its element size; clone it");
  }
  buffers_.push_back({XLA_FFI_Buffer_STRUCT_SIZE, nullptr, type, data, tensor.rank, tensor.shape});
}

void CallFrame::run(Handler* handler, void* stream, const Threads& threads) {
  const int64_t operands = operand_count_, results = buffers_.size() - operands;
  std::vector<void*> buffers(buffers_.size());
  std::ranges::transform(buffers_, buffers.begin(), [](XLA_FFI_Buffer& buffer) { return &buffer; });
  std::vector<XLA_FFI_ArgType> operand_types(operands, XLA_FFI_ArgType_BUFFER);
  std::vector<XLA_FFI_RetType> result_types(results, XLA_FFI_RetType_BUFFER);

  const int64_t attributes = attributes_.size();
  std::vector<EncodedAttribute> encoded(attributes);
  std::vector<XLA_FFI_AttrType> types(attributes);
  std::vector<XLA_FFI_ByteSpan*> names(attributes);
  std::vector<void*> values(attributes);
  for (int64_t i = 0; i < attributes; ++i) {
    auto& [name, value] = attributes_[i];
    names[i] = &(encoded[i].name = {name.data(), name.size()});
    values[i] = std::visit([&](auto& held) { return encoded[i].encode(held); }, value);
    types[i] = values[i] == &encoded[i].array ? XLA_FFI_AttrType_ARRAY : XLA_FFI_AttrType_SCALAR;
  }

  XlaOpsHostContext context{stream, device_};
  XLA_FFI_CallFrame frame{};
  frame.struct_size = XLA_FFI_CallFrame_STRUCT_SIZE;
  frame.api = &kApi;
  frame.ctx = reinterpret_cast<decltype(XLA_FFI_CallFrame::ctx)>(&context);
  frame.stage = XLA_FFI_ExecutionStage_EXECUTE;
  frame.args = {XLA_FFI_Args_STRUCT_SIZE, nullptr, operands, operand_types.data(), buffers.data()};
  frame.rets = {XLA_FFI_Rets_STRUCT_SIZE, nullptr, results, result_types.data(),
                buffers.data() + operands};
  frame.attrs = {
      XLA_FFI_Attrs_STRUCT_SIZE, nullptr, attributes, types.data(), names.data(), values.data()};

  const CallerThreads scope(threads);
  const std::unique_ptr<XLA_FFI_Error> error(handler(&frame));
  if (error == nullptr) return;
  if (error->code == XLA_FFI_Error_Code_INVALID_ARGUMENT) {
    throw std::invalid_argument(error->message);
  }
  throw std::runtime_error(error->message);
}

}  // namespace xla_ops::host

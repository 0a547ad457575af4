#include "host/call_frame.h"

#include <stdexcept>

namespace xla_ops::host {
namespace {

void throw_if_failed(XLA_FFI_Error* owned) {
  const std::unique_ptr<XLA_FFI_Error> error(owned);
  if (error == nullptr || error->code == XLA_FFI_Error_Code_OK) return;
  if (error->code == XLA_FFI_Error_Code_INVALID_ARGUMENT) {
    throw std::invalid_argument(error->message);
  }
  throw std::runtime_error(error->message);
}

XLA_FFI_CallFrame empty_frame() {
  XLA_FFI_CallFrame frame{};
  frame.struct_size = XLA_FFI_CallFrame_STRUCT_SIZE;
  frame.api = api();
  frame.stage = XLA_FFI_ExecutionStage_EXECUTE;
  frame.args.struct_size = XLA_FFI_Args_STRUCT_SIZE;
  frame.rets.struct_size = XLA_FFI_Rets_STRUCT_SIZE;
  frame.attrs.struct_size = XLA_FFI_Attrs_STRUCT_SIZE;
  return frame;
}

}  // namespace

XLA_FFI_Handler_Traits traits_of(XLA_FFI_Handler* handler) {
  XLA_FFI_Metadata metadata{};
  metadata.struct_size = XLA_FFI_Metadata_STRUCT_SIZE;
  XLA_FFI_Metadata_Extension extension{
      {XLA_FFI_Metadata_Extension_STRUCT_SIZE, XLA_FFI_Extension_Metadata, nullptr}, &metadata};
  XLA_FFI_CallFrame frame = empty_frame();
  frame.extension_start = &extension.extension_base;
  throw_if_failed(handler(&frame));

  // A later minor version only adds entries, and api() answers those with an error.
  const int major = metadata.api_version.major_version, minor = metadata.api_version.minor_version;
  if (major != XLA_FFI_API_MAJOR || (major == 0 && minor < 1)) {
    throw std::invalid_argument("the handler was built for version " + std::to_string(major) + "." +
                                std::to_string(minor) + " of XLA's FFI, which is not supported");
  }
  if (metadata.state_type_id.type_id != 0) {
    throw std::invalid_argument("the handler has state, which only XLA keeps");
  }
  return metadata.traits;
}

void call(XLA_FFI_Handler* handler, std::span<XLA_FFI_Buffer> operands,
          std::span<XLA_FFI_Buffer> results, const Attributes& attributes,
          const Resources& resources) {
  std::vector<void*> buffers;
  buffers.reserve(operands.size() + results.size());
  for (XLA_FFI_Buffer& operand : operands) buffers.push_back(&operand);
  for (XLA_FFI_Buffer& result : results) buffers.push_back(&result);
  std::vector<XLA_FFI_ArgType> operand_types(operands.size(), XLA_FFI_ArgType_BUFFER);
  std::vector<XLA_FFI_RetType> result_types(results.size(), XLA_FFI_RetType_BUFFER);

  XLA_FFI_CallFrame frame = empty_frame();
  frame.args.size = operands.size();
  frame.args.types = operand_types.data();
  frame.args.args = buffers.data();
  frame.rets.size = results.size();
  frame.rets.types = result_types.data();
  frame.rets.rets = buffers.data() + operands.size();
  frame.attrs = attributes.encoded();

  Context context(resources);
  frame.ctx = reinterpret_cast<decltype(frame.ctx)>(&context);
  const CallerThreads scope(resources.threads);
  throw_if_failed(handler(&frame));
  if (const std::unique_ptr<XLA_FFI_Future> future{frame.future}) {
    throw_if_failed(future->outcome.get());
  }
}

}  // namespace xla_ops::host

#include "handlers.h"

#include <array>
#include <cstring>
#include <mutex>

#include "grid.h"
#include "xla/ffi/api/ffi.h"

namespace {

std::mutex one_at_a_time;
int calls = 0;

// Neither a plausible index nor 0, and NaN in every floating type. -1 would pass for padding.
void poison(const XLA_FFI_Buffer& buffer) {
  const size_t width = xla::ffi::ByteWidth(static_cast<xla::ffi::DataType>(buffer.dtype));
  const size_t bytes = xla_ops::Shape(buffer.dims, buffer.rank).elements() * width;
  auto* data = static_cast<unsigned char*>(buffer.data);
  for (size_t i = 0; i < bytes; ++i) data[i] = i % 2 ? 0xff : 0xf7;
}

XLA_FFI_Error* run(xla_ops::Handler* handler, XLA_FFI_CallFrame* given) {
  if (given->extension_start != nullptr &&
      given->extension_start->type == XLA_FFI_Extension_Metadata) {
    return handler(given);
  }
  const std::lock_guard lock(one_at_a_time);
  ++calls;
  XLA_FFI_Api api = *given->api;
  api.XLA_FFI_Stream_Get = [](XLA_FFI_Stream_Get_Args* args) -> XLA_FFI_Error* {
    args->stream = cuda_emulator::kHandlersStream;
    return nullptr;
  };
  api.XLA_FFI_DeviceOrdinal_Get = [](XLA_FFI_DeviceOrdinal_Get_Args* args) -> XLA_FFI_Error* {
    args->device_ordinal = cuda_emulator::kHandlersDevice;
    return nullptr;
  };
  XLA_FFI_CallFrame frame = *given;
  frame.api = &api;
  XLA_FFI_Error* error = nullptr;
  cuda_emulator::current_device = 0;
  cuda_emulator::with_each_split([&] {
    for (int64_t i = 0; i < frame.rets.size; ++i)
      poison(*static_cast<XLA_FFI_Buffer*>(frame.rets.rets[i]));
    error = handler(&frame);
    return error == nullptr;
  });
  if (error != nullptr || cuda_emulator::current_device == 0) return error;
  XLA_FFI_Error_Create_Args args{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr,
                                 "the handler left another device current",
                                 XLA_FFI_Error_Code_INTERNAL};
  return api.XLA_FFI_Error_Create(&args);
}

// XLA takes a plain function, so each target needs one of its own.
template <size_t... kIndex>
constexpr std::array<xla_ops::Handler*, sizeof...(kIndex)> wrappers(
    std::index_sequence<kIndex...>) {
  return {[](XLA_FFI_CallFrame* frame) { return run(xla_ops::targets()[kIndex].cuda, frame); }...};
}

}  // namespace

const char* emulated_target(size_t index) {
  std::erase_if(xla_ops::targets(), [](const xla_ops::Target& target) { return !target.cuda; });
  return index < xla_ops::targets().size() ? xla_ops::targets()[index].name : nullptr;
}

xla_ops::Handler* emulated_handler(size_t index) {
  return wrappers(std::make_index_sequence<64>()).at(index);
}

void set_variant(const char* variant) {
  const std::string_view place = std::strchr(variant, '/');
  const size_t colon = place.find(':');
  cuda_emulator::reversed = std::string_view(variant).starts_with("reversed");
  cuda_emulator::weakened_file = place.substr(0, colon);
  cuda_emulator::weakened_line = colon == place.npos ? 0 : std::atoi(&place[colon + 1]);
}

int emulated_calls() { return calls; }

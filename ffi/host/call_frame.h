// Calls any stateless XLA FFI handler without XLA. It knows no framework, and no Python.
// A failure is std::invalid_argument where the handler blames the call, and else
// std::runtime_error.
#pragma once

#include <span>

#include "host/api.h"
#include "host/attributes.h"

namespace xla_ops::host {

// Borrows the memory, which is dense, and the sizes.
inline XLA_FFI_Buffer buffer(XLA_FFI_DataType type, void* data, std::span<int64_t> sizes) {
  return {XLA_FFI_Buffer_STRUCT_SIZE, nullptr, type, data, std::ssize(sizes), sizes.data()};
}

// Asks a handler about itself, as XLA does on registering one. Throws if `call` cannot run it.
XLA_FFI_Handler_Traits traits_of(XLA_FFI_Handler* handler);

// Returns once the handler, its future and its tasks have ended. On a GPU the work is then queued.
void call(XLA_FFI_Handler* handler, std::span<XLA_FFI_Buffer> operands,
          std::span<XLA_FFI_Buffer> results, const Attributes& attributes,
          const Resources& resources);

}  // namespace xla_ops::host

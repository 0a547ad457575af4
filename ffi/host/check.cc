#include "host/check.h"

#include <sstream>
#include <string>

#include "xla/ffi/api/ffi.h"

namespace xla_ops::host {
namespace {

namespace ffi = xla::ffi;

ffi::Error check(ffi::Buffer<ffi::S32> failures, ffi::ResultBuffer<ffi::S32> result,
                 std::string_view messages) {
  for (size_t i = 0; i < failures.element_count(); ++i) {
    int32_t number = result->typed_data()[i] = failures.typed_data()[i];
    if (number == 0) continue;
    std::istringstream lines{std::string(messages)};
    std::string line;
    while (number > 0 && std::getline(lines, line)) --number;
    return ffi::Error::InvalidArgument(line);
  }
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER(kHandler, check,
                       ffi::Ffi::Bind()
                           .Arg<ffi::Buffer<ffi::S32>>()
                           .Ret<ffi::Buffer<ffi::S32>>()
                           .Attr<std::string_view>("messages"));

}  // namespace

Handler* check_handler() { return kHandler; }

}  // namespace xla_ops::host

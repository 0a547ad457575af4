// Turns an operator's parser and kernels into XLA FFI handlers, and lists them by name.
#pragma once

#include <string>
#include <vector>

#include "runtime/call.h"
#include "runtime/kernel.h"

struct XLA_FFI_CallFrame;
struct XLA_FFI_Error;

namespace xla::ffi {
class Ffi;
}

namespace xla_ops {

using Handler = XLA_FFI_Error*(XLA_FFI_CallFrame*);

struct Target {
  const char* name;
  Handler* cpu = nullptr;
  Handler* cuda = nullptr;
};

std::vector<Target>& targets();

// Runs `work` with the device current. Defined beside the CUDA kernels.
void on_cuda_device(int device, const std::function<void()>& work);

// Why the kernels do not load on the device, or nothing if they do. Defined there too.
std::string cuda_load_failure(int device);

namespace detail {

const xla::ffi::Ffi* bind(const char* name, void (*run)(const Call&, const Threads&));
const xla::ffi::Ffi* bind(const char* name, void (*run)(const Call&, Stream));
XLA_FFI_Error* invoke(const xla::ffi::Ffi* bound, XLA_FFI_CallFrame* frame);

template <auto parse>
void parse_and_run_cpu(const Call& call, const Threads& threads) {
  const auto problem = parse(call);
#ifdef __x86_64__
  if (selected_isa() >= Isa::kAvx512) return run_cpu<Isa::kAvx512>(problem, threads);
  if (selected_isa() == Isa::kAvx2) return run_cpu<Isa::kAvx2>(problem, threads);
#endif
  run_cpu<Isa::kBaseline>(problem, threads);
}

template <auto parse>
void parse_and_run_cuda(const Call& call, Stream stream) {
  const auto problem = parse(call);
  on_cuda_device(stream.device, [&] { run_cuda(problem, stream); });
}

// XLA takes a plain function, so each target needs one of its own.
template <auto run>
Handler* handler_for(const char* name) {
  static const xla::ffi::Ffi* const bound = bind(name, run);
  return [](XLA_FFI_CallFrame* frame) { return invoke(bound, frame); };
}

}  // namespace detail

// Exported programs store the name and the attributes that `parse` reads: neither may change.
template <auto parse, bool kHasCuda = true>
bool define_target(const char* name) {
  Target target{name};
#ifdef XLA_OPS_WITH_CPU
  target.cpu = detail::handler_for<detail::parse_and_run_cpu<parse>>(name);
#endif
#ifdef XLA_OPS_WITH_CUDA
  if constexpr (kHasCuda)
    target.cuda = detail::handler_for<detail::parse_and_run_cuda<parse>>(name);
#endif
  targets().push_back(target);
  return true;
}

}  // namespace xla_ops

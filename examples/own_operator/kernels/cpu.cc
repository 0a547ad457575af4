#include <cmath>

#include "rms_norm.h"

namespace {

float inverse_rms(const float* x, size_t width, float eps) {
  double squares = 0;
  for (size_t i = 0; i < width; ++i) squares += x[i] * x[i];
  return 1 / std::sqrt(squares / width + eps);
}

ffi::Error forward(Floats input, Floats weight, Results output, float eps) {
  if (auto error = check_rows(weight, {input, *output}); error.failure()) return error;
  const size_t width = weight.element_count();
  for (size_t row = 0; row < input.element_count(); row += width) {
    const float *x = input.typed_data() + row, *w = weight.typed_data();
    const float scale = inverse_rms(x, width, eps);
    for (size_t i = 0; i < width; ++i) output->typed_data()[row + i] = x[i] * scale * w[i];
  }
  return ffi::Error::Success();
}

// With y = x * scale and u = grad * w, x gets (u - y * mean(u * y)) * scale, and w gets grad * y.
ffi::Error backward(Floats grad, Floats input, Floats weight, Results dx, Results dw, float eps) {
  if (auto error = check_rows(weight, {grad, input, *dx, *dw}); error.failure()) return error;
  const size_t width = weight.element_count();
  for (size_t row = 0; row < input.element_count(); row += width) {
    const float *g = grad.typed_data() + row, *x = input.typed_data() + row,
                *w = weight.typed_data();
    const float scale = inverse_rms(x, width, eps);
    double mean = 0;
    for (size_t i = 0; i < width; ++i) mean += g[i] * w[i] * x[i] * scale / width;
    for (size_t i = 0; i < width; ++i) {
      dx->typed_data()[row + i] = (g[i] * w[i] - x[i] * scale * mean) * scale;
      dw->typed_data()[row + i] = g[i] * x[i] * scale;
    }
  }
  return ffi::Error::Success();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    forward_cpu, forward,
    ffi::Ffi::Bind().Arg<Floats>().Arg<Floats>().Ret<Floats>().Attr<float>("eps"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(backward_cpu, backward,
                              ffi::Ffi::Bind()
                                  .Arg<Floats>()
                                  .Arg<Floats>()
                                  .Arg<Floats>()
                                  .Ret<Floats>()
                                  .Ret<Floats>()
                                  .Attr<float>("eps"));

// A warp takes a row. cpu.cc has the formulas.
#include <cuda_runtime.h>

#include "rms_norm.h"

namespace {

constexpr int kWarp = 32;

__device__ float sum_over_warp(float value) {
  for (int step = kWarp / 2; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
}

__device__ float inverse_rms(const float* x, size_t width, float eps) {
  float squares = 0;
  for (size_t i = threadIdx.x; i < width; i += kWarp) squares += x[i] * x[i];
  return rsqrtf(sum_over_warp(squares) / width + eps);
}

__global__ void forward_rows(const float* x, const float* w, float* y, size_t width, float eps) {
  const size_t row = blockIdx.x * width;
  const float scale = inverse_rms(x + row, width, eps);
  for (size_t i = threadIdx.x; i < width; i += kWarp) y[row + i] = x[row + i] * scale * w[i];
}

__global__ void backward_rows(const float* g, const float* x, const float* w, float* dx, float* dw,
                              size_t width, float eps) {
  const size_t row = blockIdx.x * width;
  const float scale = inverse_rms(x + row, width, eps);
  float mean = 0;
  for (size_t i = threadIdx.x; i < width; i += kWarp) mean += g[row + i] * w[i] * x[row + i];
  mean = sum_over_warp(mean) * scale / width;
  for (size_t i = threadIdx.x; i < width; i += kWarp) {
    dx[row + i] = (g[row + i] * w[i] - x[row + i] * scale * mean) * scale;
    dw[row + i] = g[row + i] * x[row + i] * scale;
  }
}

ffi::Error launch_error() {
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? ffi::Error::Success()
                              : ffi::Error::Internal(cudaGetErrorString(error));
}

ffi::Error forward(cudaStream_t stream, Floats x, Floats weight, Results y, float eps) {
  if (auto error = check_rows(weight, {x, *y}); error.failure() || !x.element_count()) return error;
  const size_t width = weight.element_count();
  forward_rows<<<x.element_count() / width, kWarp, 0, stream>>>(x.typed_data(), weight.typed_data(),
                                                                y->typed_data(), width, eps);
  return launch_error();
}

ffi::Error backward(cudaStream_t stream, Floats grad, Floats x, Floats weight, Results dx,
                    Results dw, float eps) {
  if (auto error = check_rows(weight, {grad, x, *dx, *dw}); error.failure() || !x.element_count())
    return error;
  const size_t width = weight.element_count();
  backward_rows<<<x.element_count() / width, kWarp, 0, stream>>>(
      grad.typed_data(), x.typed_data(), weight.typed_data(), dx->typed_data(), dw->typed_data(),
      width, eps);
  return launch_error();
}

auto on_stream() { return ffi::Ffi::Bind().Ctx<ffi::PlatformStream<cudaStream_t>>(); }

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    forward_cuda, forward,
    on_stream().Arg<Floats>().Arg<Floats>().Ret<Floats>().Attr<float>("eps"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    backward_cuda, backward,
    on_stream().Arg<Floats>().Arg<Floats>().Arg<Floats>().Ret<Floats>().Ret<Floats>().Attr<float>(
        "eps"));

// Stands in for CUDA's header, so that a host compiler builds the real .cu files. It has only what
// they use: anything else, `__shared__` and inline PTX included, fails to compile.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <utility>

#include "grid.h"

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __launch_bounds__(...)
#define __noinline__ __attribute__((noinline))

using dim3 = cuda_emulator::Dim3;
using cuda_emulator::blockDim, cuda_emulator::blockIdx, cuda_emulator::threadIdx,
    cuda_emulator::Site;

enum cudaError_t { cudaSuccess, cudaErrorLaunchFailure };
using cudaStream_t = struct CUstream_st*;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t) { return cuda_emulator::last_failure(); }
inline cudaError_t cudaGetDevice(int* device) {
  *device = cuda_emulator::current_device;
  return cudaSuccess;
}
inline cudaError_t cudaSetDevice(int device) {
  cuda_emulator::current_device = device;
  return cudaSuccess;
}

struct cudaFuncAttributes {
  int ptxVersion = 90;
};
inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, void (*)()) { return cudaSuccess; }

inline cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t stream) {
  if (!cuda_emulator::accepts(stream)) return cudaErrorLaunchFailure;
  std::memset(data, value, bytes);
  return cudaSuccess;
}

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "a kernel's parameters must fit in 4 KB");
  const std::tuple<Parameters...> parameters(arguments...);
  const bool ran =
      cuda_emulator::accepts(config->stream) &&
      cuda_emulator::run_grid(config->gridDim, config->blockDim, config->dynamicSmemBytes,
                              [&] { std::apply(kernel, parameters); });
  return ran ? cudaSuccess : cudaErrorLaunchFailure;
}

// Each takes the line of its call, since all threads must meet at the same one.
inline int __syncthreads_or(int vote, Site site = Site::current()) {
  return cuda_emulator::is_weakened(site) ? vote : cuda_emulator::meet_block(vote, site.line());
}
inline void __syncthreads(Site site = Site::current()) { __syncthreads_or(false, site); }
inline void __syncwarp(unsigned mask = 0xffffffff, Site site = Site::current()) {
  if (!cuda_emulator::is_weakened(site)) cuda_emulator::sync_warp(mask, site.line());
}

inline unsigned __ballot_sync(unsigned mask, int vote, int line = __builtin_LINE()) {
  return cuda_emulator::ballot(mask, vote, line);
}

template <typename T>
T __shfl_sync(unsigned mask, T value, int source, int line = __builtin_LINE()) {
  uint64_t word = 0;
  std::memcpy(&word, &value, sizeof value);
  word = cuda_emulator::shuffle(mask, word, source % 32, line);
  std::memcpy(&value, &word, sizeof value);
  return value;
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int line = __builtin_LINE()) {
  return __shfl_sync(mask, value, threadIdx.x % 32 ^ flip, line);
}

template <typename T>
T __reduce_min_sync(unsigned mask, T value, int line = __builtin_LINE()) {
  for (int flip = 1; flip < 32; flip *= 2)
    value = std::min(value, __shfl_xor_sync(mask, value, flip, line));
  return value;
}

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __dp4a(int a, int b, int sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += int8_t(a >> shift) * int8_t(b >> shift);
  return sum;
}
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }

namespace cuda_emulator {

// Threads never run at once. These are atomic so that ThreadSanitizer knows it.
template <typename T, typename Change>
T update(T* address, Site site, Change change) {
  if (is_weakened(site)) return std::exchange(*address, change(*address));
  T old;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  T changed = change(old);
  __atomic_store(address, &changed, __ATOMIC_RELAXED);
  return old;
}

}  // namespace cuda_emulator

template <typename T>
T atomicAdd(T* address, std::type_identity_t<T> value, Site site = Site::current()) {
  return cuda_emulator::update(address, site, [=](T old) { return old + value; });
}
struct alignas(16) float4 {
  float x, y, z, w;
};
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
// Atomic for each element, as on the device.
inline float4 atomicAdd(float4* address, float4 value, Site site = Site::current()) {
  return {atomicAdd(&address->x, value.x, site), atomicAdd(&address->y, value.y, site),
          atomicAdd(&address->z, value.z, site), atomicAdd(&address->w, value.w, site)};
}
template <typename T>
T atomicOr(T* address, std::type_identity_t<T> value, Site site = Site::current()) {
  return cuda_emulator::update(address, site, [=](T old) { return old | value; });
}
template <typename T>
T atomicMax(T* address, std::type_identity_t<T> value, Site site = Site::current()) {
  return cuda_emulator::update(address, site, [=](T old) { return old < value ? value : old; });
}

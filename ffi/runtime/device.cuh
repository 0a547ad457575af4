// What every CUDA kernel uses. Grids and blocks have one axis.
#pragma once

#include <cuda_runtime.h>

#include "runtime/scalar.h"

namespace xla_ops {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = 0xffffffff;

__device__ inline int block_thread() { return threadIdx.x; }
__device__ inline int lane_index() { return threadIdx.x % kWarpSize; }
__device__ inline int warp_index() { return threadIdx.x / kWarpSize; }
__device__ inline int64_t grid_thread() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// Splits an index into digits, the fastest first.
template <typename Index>
struct Digits {
  Index rest;

  __device__ int next(int base) {
    const Index digit = rest % base;
    rest /= base;
    return static_cast<int>(digit);
  }
};

// The block's shared memory, of which the launch must have asked for sizeof(T). Kernels declare
// none of their own, so that the emulator can bound and poison it.
template <typename T>
__device__ T& shared_memory() {
  static_assert(sizeof(T) <= 48 << 10, "more needs an opt-in, which not every card grants");
#ifdef __CUDACC__
  extern __shared__ __align__(128) unsigned char shared_bytes[];
  return *reinterpret_cast<T*>(shared_bytes);
#else
  return *static_cast<T*>(cuda_emulator::shared_memory(sizeof(T)));
#endif
}

// Neighbouring elements that one instruction loads or stores.
template <typename S, int kCount>
struct alignas(sizeof(S) * kCount) Pack {
  S at[kCount];
};

template <int kCount, typename S>
__device__ Pack<S, kCount> load_pack(const S* from) {
  return *reinterpret_cast<const Pack<S, kCount>*>(from);
}

// Elements that lie `step` apart. With a step of 1 they must be aligned as a pack.
template <int kCount, typename S>
__device__ Pack<S, kCount> load_spaced(const S* from, int step) {
  if (step == 1) return load_pack<kCount>(from);
  Pack<S, kCount> pack;
#pragma unroll
  for (int i = 0; i < kCount; ++i) pack.at[i] = from[i * step];
  return pack;
}

template <int kCount, typename S, typename T>
__device__ void store_pack(S* to, const T (&values)[kCount]) {
  Pack<S, kCount> pack;
#pragma unroll
  for (int i = 0; i < kCount; ++i) pack.at[i] = S(values[i]);
  *reinterpret_cast<Pack<S, kCount>*>(to) = pack;
}

template <typename T>
__device__ void store_float(FloatBuffer to, int64_t index, T value) {
  if (sizeof(T) == 8 || to.dtype == DType::kF32)
    static_cast<T*>(to.data)[index] = value;
  else if (to.dtype == DType::kF16)
    static_cast<Float16*>(to.data)[index] = Float16(value);
  else
    static_cast<BFloat16*>(to.data)[index] = BFloat16(value);
}

// How many of `count` items are `is_leading(i)`, all of which come first. It bisects.
template <typename IsLeading>
__device__ int count_leading(int count, IsLeading is_leading) {
  int low = 0;
  while (count > 0) {
    const int half = count / 2;
    if (is_leading(low + half)) low += count - half;
    count = half;
  }
  return low;
}

// The place of the lowest set bit, which it clears.
__device__ inline int pop_lowest(unsigned& bits) {
  const int place = __ffs(bits) - 1;
  bits &= bits - 1;
  return place;
}

}  // namespace xla_ops

// What every CUDA kernel uses. Grids and blocks have one axis.
#pragma once

#include <cuda_runtime.h>

#include <bit>

#include "runtime/scalar.h"

// What a card has from this generation on. The emulator has all of it.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
#define XLA_OPS_AMPERE  // bfloat16 and TF32 on tensor cores, and a warp's least in one instruction.
#endif
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define XLA_OPS_HOPPER  // An atomic for four floats.
#endif

namespace xla_ops {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = 0xffffffff;

// A count of blocks to a multiprocessor, or of loads on their way, that was fastest on an H100 and
// just fits its registers. Other cards get one fewer, since their code would spill.
XLA_OPS_HOST_DEVICE constexpr int tuned_for_hopper(int count) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 900
  return count - 1;
#else
  return count;
#endif
}

__device__ inline int block_thread() { return threadIdx.x; }
__device__ inline int lane_index() { return threadIdx.x % kWarpSize; }
__device__ inline int warp_index() { return threadIdx.x / kWarpSize; }
__device__ inline int64_t grid_thread() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// A card has no integer division. This multiplies instead, for numbers from 0 to 2^31 - 1.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(int by)
      : by_(greater(by, 1)),
        shift_(31 + std::bit_width(by_ - 1)),
        multiplier_(((uint64_t{1} << shift_) + by_ - 1) / by_) {}

  XLA_OPS_HOST_DEVICE int value() const { return by_; }
  __device__ int quotient(int of) const { return uint64_t{unsigned(of)} * multiplier_ >> shift_; }

 private:
  unsigned by_, shift_, multiplier_;
};

// Splits an index into digits, the fastest first.
template <typename Index>
struct Digits {
  Index rest;

  __device__ int next(int base) {
    const Index digit = rest % base;
    rest /= base;
    return static_cast<int>(digit);
  }

  __device__ int next(const Divisor& base) {
    static_assert(sizeof(Index) == 4);
    const Index all = rest;
    rest = base.quotient(all);
    return all - rest * base.value();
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

// Or zeros. It loads whole words, since nvcc would wait for 16-bit numbers to take them apart at
// once, and the next load would then not start.
template <int kCount, typename S>
__device__ Pack<S, kCount> load_pack_if(bool is_wanted, const S* from) {
  using Word = std::conditional_t<sizeof(S) == 2 && kCount % 2 == 0, uint32_t, S>;
  constexpr int kWords = kCount * sizeof(S) / sizeof(Word);
  Pack<Word, kWords> words{};
  if (is_wanted) words = load_pack<kWords>(reinterpret_cast<const Word*>(from));
  return bits_as<Pack<S, kCount>>(words);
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

// Each group's weight as the right operand of a product, in the input's type.
//
// A weight of another type beside a half input, as under autocast, is multiplied as two half-type
// parts: the nearest, and what that leaves. That keeps both its digits and the tensor cores.
// float16 has too little range for it, so there each column is first scaled by a power of two.
#pragma once

#include "deform_conv2d/columns.cuh"

namespace xla_ops {

// From 2^-126 to 2^127.
__device__ inline float power_of_two(int exponent) {
  return bits_as<float>((127 + exponent) << 23);
}

struct Weights {
  void *nearest, *rest;  // The second is null for one part.
  int8_t* exponents;     // [batches, groups, columns], or null if nothing is scaled.

  template <typename E>
  __device__ int parts() const {
    return sizeof(E) == 2 && rest ? 2 : 1;
  }

  template <typename E>
  __device__ const Stored<E>* part(int number) const {
    return static_cast<const Stored<E>*>(number == 0 ? nearest : rest);
  }

  // By a warp, for a strip of the product that has up to `count` columns from `first` on.
  template <typename E>
  __device__ void unscale(Strip<E>& strip, int64_t first, int count) const {
    if (!std::is_same_v<E, Float16> || exponents == nullptr) return;
    const float factor = power_of_two(lane_index() < count ? -exponents[first + lane_index()] : 0);
    for (int row = 0; row < kWarpRows; ++row) strip.at[row][lane_index()] *= factor;
    __syncwarp();
  }
};

// As [depth, outputs] or, if `by_output`, [outputs, depth]. It lies in the arena.
Weights prepare_weight(const Columns& columns, bool by_output, Arena& arena, Stream stream);

}  // namespace xla_ops

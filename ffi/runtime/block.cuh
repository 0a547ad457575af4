// The least of what a block's threads propose.
#pragma once

#include "runtime/device.cuh"

namespace xla_ops {

// In the order of the keys, and then of the indices.
template <typename Key>
struct Ranked {
  Key key;
  int index;

  __device__ bool operator<(const Ranked& other) const {
    return key < other.key || (key == other.key && index < other.index);
  }
  __device__ void consider(const Ranked& other) {
    if (other < *this) *this = other;
  }
};

// Of each run of `lanes` neighbouring lanes, a power of two.
template <typename Key>
__device__ Ranked<Key> least_of_lanes(Ranked<Key> least, int lanes) {
  for (int flip = lanes / 2; flip > 0; flip /= 2) {
    const Key key = __shfl_xor_sync(kAllLanes, least.key, flip);
    least.consider({key, __shfl_xor_sync(kAllLanes, least.index, flip)});
  }
  return least;
}

// Shared memory. Rounds take the two in turn, which saves a barrier.
template <typename Key>
using LeastOfWarps = Ranked<Key>[2][kWarpSize];

template <typename Key>
__device__ Ranked<Key> least_of_block(Ranked<Key> least, LeastOfWarps<Key>& shared, int round) {
  Ranked<Key>* of_warps = shared[round & 1];
  least = least_of_lanes(least, kWarpSize);
  if (lane_index() == 0) of_warps[warp_index()] = least;
  __syncthreads();
  for (unsigned i = 0; i < blockDim.x / kWarpSize; ++i) least.consider(of_warps[i]);
  return least;
}

}  // namespace xla_ops

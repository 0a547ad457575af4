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

// For integer keys.
template <typename Key>
__device__ Ranked<Key> least_of_warp(Ranked<Key> mine) {
#ifdef XLA_OPS_AMPERE
  Key least;
  if constexpr (sizeof(Key) == 8) {
    static_assert(std::is_unsigned_v<Key>);
    const unsigned high = __reduce_min_sync(kAllLanes, unsigned(mine.key >> 32));
    const unsigned low = mine.key >> 32 == high ? unsigned(mine.key) : ~0u;
    least = Key{high} << 32 | __reduce_min_sync(kAllLanes, low);
  } else {
    least = __reduce_min_sync(kAllLanes, mine.key);
  }
  const int index = mine.key == least ? mine.index : std::numeric_limits<int>::max();
  return {least, __reduce_min_sync(kAllLanes, index)};
#else
  return least_of_lanes(mine, kWarpSize);
#endif
}

// Shared memory. Rounds take the two in turn, which saves a barrier.
template <typename Key>
using LeastOfWarps = Ranked<Key>[2][kWarpSize];

template <typename Key>
__device__ Ranked<Key> least_of_block(Ranked<Key> least, LeastOfWarps<Key>& shared, int round) {
  Ranked<Key>* of_warps = shared[round & 1];
  least = least_of_warp(least);
  if (lane_index() == 0) of_warps[warp_index()] = least;
  __syncthreads();
  return least_of_warp(of_warps[lesser<int>(lane_index(), blockDim.x / kWarpSize - 1)]);
}

}  // namespace xla_ops

// The index on CUDA: a cloud's points in their order along a Z-curve, so that any run of them is
// compact. As in the CPU's tree, the distance to a run's bounds is at most that to any of its
// points.
#pragma once

#include "points/clouds.h"
#include "runtime/block.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace neighbours_cuda {

inline constexpr int kNone = std::numeric_limits<int>::max();

// The bits of a squared distance, which are in its order.
template <typename T>
using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <typename T>
struct alignas(16) Filed {
  Point<T> at;
  int index;  // kNone for a point that takes no part.

  __device__ T squared_distance(const Point<T>& to) const {
    return squared_length(at.x - to.x, at.y - to.y, at.z - to.z);
  }
};

template <typename T>
struct alignas(16) Bounds {
  T low[3] = {kInfinity<T>, kInfinity<T>, kInfinity<T>};
  T high[3] = {-kInfinity<T>, -kInfinity<T>, -kInfinity<T>};
  int first = kNone;  // The lowest index.

  // For a whole warp.
  __device__ static Bounds of(const Filed<T>* points, int begin, int end) {
    Bounds all;
    for (int i = begin + lane_index(); i < end; i += kWarpSize) {
      const auto [at, index] = points[i];
      if (index != kNone) all.add({{at.x, at.y, at.z}, {at.x, at.y, at.z}, index});
    }
    for (int flip = 1; flip < kWarpSize; flip *= 2) {
      Bounds other;
#pragma unroll
      for (int axis = 0; axis < 3; ++axis) {
        other.low[axis] = __shfl_xor_sync(kAllLanes, all.low[axis], flip);
        other.high[axis] = __shfl_xor_sync(kAllLanes, all.high[axis], flip);
      }
      other.first = __shfl_xor_sync(kAllLanes, all.first, flip);
      all.add(other);
    }
    return all;
  }

  __device__ void add(const Bounds& other) {
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = lesser(low[axis], other.low[axis]);
      high[axis] = greater(high[axis], other.high[axis]);
    }
    first = lesser(first, other.first);
  }

  __device__ T least_squared_distance(const Point<T>& to) const {
    const auto beyond = [&](int axis, T at) {
      return greater(greater(low[axis] - at, at - high[axis]), T(0));
    };
    return squared_length(beyond(0, to.x), beyond(1, to.y), beyond(2, to.z));
  }
};

// [clouds, size]
template <typename T>
const Filed<T>* along_the_curve(const Clouds& clouds, Arena& arena, Stream stream);

}  // namespace neighbours_cuda
}  // namespace xla_ops

// Each round depends on the one before, so one block takes a cloud. A thread keeps the bounds and
// the furthest point of one run, and its warp goes through that run when a sample may change it.
#include "neighbours/curve.cuh"
#include "neighbours/problem.h"

namespace xla_ops {
namespace neighbours_cuda {

constexpr int kMostRuns = 512;

// The key of a sample and of a point that takes no part. It follows that of every gap.
template <typename T>
constexpr Bits<T> kOut = ~Bits<T>{0};

// The widest gap has the least key.
template <typename T>
__device__ Bits<T> key_of_gap(T squared) {
  return kOut<T> - 1 - bits_as<Bits<T>>(squared);
}

template <typename T>
__global__ void __launch_bounds__(kMostRuns, 1)
    sample_furthest(FurthestPoints problem, const Filed<T>* all_points, Bits<T>* all_keys) {
  using Best = Ranked<Bits<T>>;
  const int64_t cloud = blockIdx.x;
  const int size = problem.clouds.size, lane = lane_index(), warps = blockDim.x / kWarpSize;
  const Filed<T>* points = all_points + cloud * size;
  Bits<T>* keys = all_keys + cloud * size;
  // Neighbouring runs belong to different warps, since one sample changes them together.
  const int length = round_up(ceil_div(size, blockDim.x), kWarpSize);
  const auto start_of = [&](int owner) { return (owner * warps + warp_index()) * length; };

  Bounds<T> bounds;
  for (int owner = 0; owner < kWarpSize && start_of(owner) < size; ++owner) {
    const int start = start_of(owner), end = lesser(start + length, size);
    const Bounds<T> found = Bounds<T>::of(points, start, end);
    if (lane == owner) bounds = found;
    for (int i = start + lane; i < end; i += kWarpSize)
      keys[i] = points[i].index == kNone ? kOut<T> : key_of_gap(kInfinity<T>);
  }
  Best mine{bounds.first == kNone ? kOut<T> : key_of_gap(kInfinity<T>), bounds.first};

  for (int round = 0; round < problem.samples; ++round) {
    const Best taken = least_of_block(mine, shared_memory<LeastOfWarps<Bits<T>>>(), round);
    if (taken.key == kOut<T>) break;
    if (block_thread() == 0) problem.indices.set(cloud * problem.samples + round, taken.index);
    const Point<T> sample = problem.clouds.point<T>(cloud, taken.index);
    const bool changes =
        mine.index == taken.index || key_of_gap(bounds.least_squared_distance(sample)) > mine.key;
    for (unsigned owners = __ballot_sync(kAllLanes, changes); owners != 0;) {
      const int owner = pop_lowest(owners), end = lesser(start_of(owner) + length, size);
      Best best{kOut<T>, kNone};
#pragma unroll 4
      for (int i = start_of(owner) + lane; i < end; i += kWarpSize) {
        const Filed<T> point = points[i];
        const Bits<T> key = greater(keys[i], key_of_gap(point.squared_distance(sample)));
        best.consider({keys[i] = point.index == taken.index ? kOut<T> : key, point.index});
      }
      best = least_of_warp(best);
      if (lane == owner) mine = best;
    }
  }
}

}  // namespace neighbours_cuda

template <>
void run_cuda(const FurthestPoints& problem, Stream stream) {
  using namespace neighbours_cuda;
  const Clouds& clouds = problem.clouds;
  if (problem.samples == 0) return;
  fill_bytes(problem.indices.data, 0xff, clouds.count * problem.samples * problem.indices.bytes,
             stream);
  with_compute_type(clouds.points.dtype, [&]<typename T>() {
    Arena arena(problem.workspace);
    const Filed<T>* points = along_the_curve<T>(clouds, arena, stream);
    Bits<T>* keys = arena.take<Bits<T>>(clouds.count * clouds.size);
    const int threads = lesser<int64_t>(round_up(clouds.size / 4 + 1, kWarpSize), kMostRuns);
    launch(sample_furthest<T>, {clouds.count, threads, sizeof(LeastOfWarps<Bits<T>>)}, stream,
           problem, points, keys);
  });
}

}  // namespace xla_ops

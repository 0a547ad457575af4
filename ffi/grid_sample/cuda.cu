// A few threads share one point, and each takes every few of its channels. Neighbouring threads
// have neighbouring points, or neighbouring channels where those lie last, so that loads coalesce.
#include <bit>

#include "grid_sample/problem.h"
#include "runtime/scatter.cuh"

namespace xla_ops {
namespace grid_sample_cuda {

constexpr int kThreads = 256;

// A thread's point, and its corners, which go x first.
template <Interpolation kMode, int kRank, typename T>
struct Point {
  static constexpr int kTaps = taps_of(kMode);
  static constexpr int kCorners = kRank == 2 ? kTaps * kTaps : kTaps * kTaps * kTaps;

  bool exists, is_nan = false;
  int64_t image, number;
  int first_channel;
  GridTaps<kMode, T> axes[kRank];
  int places[kCorners];  // -1 for one that is off the map.

  __device__ Point(const GridProblem& problem, int sharers) {
    exists = grid_thread() < problem.images * problem.points * sharers;
    const int64_t thread = exists ? grid_thread() : 0;
    image = thread / (problem.points * sharers);
    const int64_t within = thread - image * problem.points * sharers;
    const int64_t fastest = problem.channels_last ? sharers : problem.points;
    const int64_t slow = sharers == 1 ? (problem.channels_last ? within : 0) : within / fastest;
    const int64_t fast = within - slow * fastest;
    number = problem.channels_last ? slow : fast;
    first_channel = problem.channels_last ? fast : slow;
#pragma unroll
    for (int axis = 0; axis < kRank; ++axis) {
      const T coordinate = problem.grid.floats().get<T>(coordinates(problem) + axis);
      axes[axis] = GridTaps<kMode, T>(coordinate, problem.axis<T>(axis),
                                      problem.padding == Padding::kReflection);
      is_nan |= axes[axis].is_nan;
    }
#pragma unroll
    for (int corner = 0; corner < kCorners; ++corner) {
      unsigned place = 0;
      bool on_map = true;
#pragma unroll
      for (int axis = kRank - 1; axis >= 0; --axis) {
        place = place * problem.sides[axis] + axes[axis].pixels[tap(corner, axis)];
        on_map &= axes[axis].is_on_map(tap(corner, axis), problem.sides[axis]);
      }
      places[corner] = on_map ? int(place) : -1;
    }
  }

  __device__ int64_t coordinates(const GridProblem& problem) const {
    return (image * problem.points + number) * kRank;
  }

  __device__ static constexpr int tap(int corner, int axis) {
    return (axis == 0 ? corner : axis == 1 ? corner / kTaps : corner / kTaps / kTaps) % kTaps;
  }

  // A corner's weight, or the slope of that along one coordinate.
  __device__ T weight(int corner, int sloped = -1) const {
    T product = 1;
#pragma unroll
    for (int axis = 0; axis < kRank; ++axis) {
      const int own = tap(corner, axis);
      product *= axis == sloped ? axes[axis].slopes[own] : axes[axis].shares[own];
    }
    return product;
  }
};

template <typename S, Interpolation kMode, int kRank>
__global__ void __launch_bounds__(kThreads)
    sample(const __grid_constant__ GridProblem problem, int sharers) {
  using T = Compute<S>;
  const Point<kMode, kRank, T> point(problem, sharers);
  if (!point.exists) return;
  const int64_t step = problem.channels_last ? problem.channels : 1;
#pragma unroll 1
  for (int64_t channel = point.first_channel; channel < problem.channels; channel += sharers) {
    const S* plane = static_cast<const S*>(problem.input.data) +
                     problem.index(point.image, channel, 0, problem.pixels);
    T total = point.is_nan ? kNaN<T> : 0;
#pragma unroll
    for (int corner = 0; corner < point.kCorners; ++corner) {
      const int place = point.places[corner];
      total += point.weight(corner) * (place < 0 ? 0 : static_cast<T>(plane[place * step]));
    }
    const int64_t at = problem.index(point.image, channel, point.number, problem.points);
    static_cast<S*>(problem.output.data)[at] = S(total);
  }
}

// cpu_backward.cc has the formulas. Atomics bound it, so one kernel serves every stored type.
template <typename T, Interpolation kMode, int kRank>
__global__ void __launch_bounds__(kThreads, 1)
    pull_back(const __grid_constant__ GridSampleBackward problem, int sharers,
              Scatter<T> of_input) {
  const Point<kMode, kRank, T> point(problem, sharers);
  const int64_t step = problem.channels_last ? problem.channels : 1;
  // Threads past the end go along, since the whole warp shuffles.
  const int channels = point.exists ? problem.channels : 0;
  const bool has_slopes = problem.of_grid && of_input.is_last_pass();
  T products[point.kCorners] = {};
#pragma unroll 1
  for (int64_t channel = point.first_channel; channel < channels; channel += sharers) {
    const int64_t plane = problem.index(point.image, channel, 0, problem.pixels);
    const int64_t at = problem.index(point.image, channel, point.number, problem.points);
    const T pull = problem.output.floats().get<T>(at);
#pragma unroll
    for (int corner = 0; corner < point.kCorners; ++corner) {
      if (point.places[corner] < 0) continue;
      const int64_t pixel = plane + point.places[corner] * step;
      if (of_input.is_wanted()) of_input.add(pixel, pull * point.weight(corner));
      if (kMode != Interpolation::kNearest && has_slopes)
        products[corner] += pull * problem.input.floats().get<T>(pixel);
    }
  }
  if (!has_slopes) return;
#pragma unroll
  for (int axis = 0; axis < kRank; ++axis) {
    T slope = 0;
#pragma unroll
    for (int corner = 0; corner < point.kCorners; ++corner)
      slope += products[corner] * point.weight(corner, axis);
    for (int flip = sharers / 2; flip > 0; flip /= 2)
      slope += __shfl_xor_sync(kAllLanes, slope, flip);
    if (point.exists && point.first_channel == 0)
      store_float(problem.of_grid, point.coordinates(problem) + axis, slope);
  }
}

template <typename Body>
void with_mode(const GridProblem& problem, Body body) {
  using enum Interpolation;
  if (problem.mode == kBicubic) return body.template operator()<kBicubic, 2>();
  if (problem.mode == kNearest && problem.rank == 2) return body.template operator()<kNearest, 2>();
  if (problem.mode == kNearest) return body.template operator()<kNearest, 3>();
  if (problem.rank == 2) return body.template operator()<kBilinear, 2>();
  body.template operator()<kBilinear, 3>();
}

// A power of two, so that a warp holds whole points. Each has some channels to repay its geometry.
int sharers_of_last_channels(const GridProblem& problem) {
  return std::bit_floor<unsigned>(greater(lesser(problem.channels / 4, kWarpSize), 1));
}

}  // namespace grid_sample_cuda

template <>
void run_cuda(const GridSample& problem, Stream stream) {
  using namespace grid_sample_cuda;
  require(!problem.is_view, "input must be dense on a GPU");
  if (problem.channels == 0) return;
  const int sharers =
      problem.channels_last ? sharers_of_last_channels(problem) : ceil_div(problem.channels, 16);
  const Grid grid = thread_each(problem.images * problem.points * sharers);
  with_float_type(problem.input.dtype, [&]<typename S>() {
    with_mode(problem, [&]<Interpolation kMode, int kRank>() {
      launch(sample<S, kMode, kRank>, grid, stream, static_cast<const GridProblem&>(problem),
             sharers);
    });
  });
}

template <>
void run_cuda(const GridSampleBackward& problem, Stream stream) {
  using namespace grid_sample_cuda;
  require(!problem.is_view, "input must be dense on a GPU");
  const int64_t points = problem.images * problem.points;
  if (problem.channels == 0) {
    const int64_t bytes = points * problem.rank * problem.of_grid.element_bytes();
    return fill_bytes(problem.of_grid.data, 0, problem.of_grid ? bytes : 0, stream);
  }
  const int sharers = problem.channels_last ? sharers_of_last_channels(problem) : 1;
  const ScatterTarget target{problem.of_input.dtype, problem.of_input.data,
                             problem.images * problem.channels * problem.pixels,
                             problem.deterministic, problem.points * problem.corners()};
  Arena arena(problem.workspace);
  with_compute_type(problem.input.dtype, [&]<typename T>() {
    scatter_sums<T>(target, arena, stream, [&](const Scatter<T>& sums) {
      with_mode(problem, [&]<Interpolation kMode, int kRank>() {
        launch(pull_back<T, kMode, kRank>, thread_each(points * sharers), stream, problem, sharers,
               sums);
      });
    });
  });
}

}  // namespace xla_ops

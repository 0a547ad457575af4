// A few threads share one point, and each takes every few of its channels. Neighbouring threads
// have neighbouring points, or neighbouring channels where those lie last, so that loads coalesce.
#include <bit>

#include "grid_sample/problem.h"
#include "runtime/scatter.cuh"

namespace xla_ops {
namespace grid_sample_cuda {

constexpr int kThreads = 256;
// The channels that a thread reads at once, and that one atomic adds to from Hopper on.
constexpr int kRun = 4;

// The threads of one point. As lanes they are a power of two, so that a warp holds whole points.
struct Sharers {
  int count;
  bool are_lanes;
};

// The larger a block, the fewer planes are read at once on a multiprocessor, and stay in its cache.
template <typename S, Interpolation kMode>
constexpr int sampling_threads() {
  return sizeof(S) == 8 || kMode == Interpolation::kBicubic ? kThreads : 1024;
}

// A thread's point, and its corners, which go x first.
template <Interpolation kMode, int kRank, typename T>
struct Point {
  static constexpr int kTaps = taps_of(kMode);
  static constexpr int kCorners = kRank == 2 ? kTaps * kTaps : kTaps * kTaps * kTaps;

  bool exists, is_nan = false;
  int64_t image, number;
  int sharer;
  GridTaps<kMode, T> axes[kRank];
  int places[kCorners];  // -1 for one that is off the map.

  __device__ Point(const GridProblem& problem, Sharers sharers) {
    exists = grid_thread() < problem.images * problem.points * sharers.count;
    uint64_t rest = exists ? grid_thread() : 0;
    sharer = 0;
    if (sharers.are_lanes) sharer = rest & (sharers.count - 1), rest >>= __ffs(sharers.count) - 1;
    image = rest / problem.points, number = rest - image * problem.points;
    if (!sharers.are_lanes && sharers.count > 1)
      sharer = uint64_t(image) % sharers.count, image = uint64_t(image) / sharers.count;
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
__global__ void __launch_bounds__((sampling_threads<S, kMode>()))
    sample(const __grid_constant__ GridProblem problem, Sharers sharers) {
  using T = Compute<S>;
  using Own = Point<kMode, kRank, T>;
  constexpr int kLoads = 8;  // In flight in each thread.
  constexpr int kAtOnce = greater(lesser<int>(kRun, kLoads / Own::kCorners), 1);
  const Own point(problem, sharers);
  if (!point.exists) return;
  const int step = problem.channels_last ? problem.channels : 1;
  const S* plane = static_cast<const S*>(problem.input.data) +
                   problem.index(point.image, point.sharer, 0, problem.pixels);
  S* result = static_cast<S*>(problem.output.data) +
              problem.index(point.image, point.sharer, point.number, problem.points);
  const int64_t to_next_plane = problem.index(0, sharers.count, 0, problem.pixels);
  const int64_t to_next_result = problem.index(0, sharers.count, 0, problem.points);
#pragma unroll 1
  for (int left = problem.channels - point.sharer; left > 0; left -= kAtOnce * sharers.count) {
    S pixels[kAtOnce][Own::kCorners];
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i, plane += to_next_plane) {
#pragma unroll
      for (int corner = 0; corner < Own::kCorners; ++corner) {
        const int place = point.places[corner];
        const bool exists = i * sharers.count < left && place >= 0;
        pixels[i][corner] = load_pack_if<1>(exists, plane + int64_t{place} * step).at[0];
      }
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i, result += to_next_result) {
      T total = point.is_nan ? kNaN<T> : 0;
#pragma unroll
      for (int corner = 0; corner < Own::kCorners; ++corner)
        total += point.weight(corner) * static_cast<T>(pixels[i][corner]);
      if (i * sharers.count < left) *result = S(total);
    }
  }
}

// cpu_backward.cc has the formulas. With a kWidth of kRun, the input has channels first, and the
// sums are [images, runs of channels, pixels, kRun].
template <typename S, Interpolation kMode, int kRank, int kWidth>
__global__ void __launch_bounds__(
    kThreads, kWidth == 1 ? 1 : tuned_for_hopper(kRank == 2 && sizeof(S) == 4 ? 3 : 2))
    pull_back(const __grid_constant__ GridSampleBackward problem, Sharers sharers,
              Scatter<Compute<S>> of_input) {
  using T = Compute<S>;
  using Own = Point<kMode, kRank, T>;
  const Own point(problem, sharers);
  const int64_t step = problem.channels_last ? problem.channels : 1;
  // Threads past the end go along, since the whole warp shuffles.
  const int runs = point.exists ? (problem.channels - 1) / kWidth + 1 : 0;
  const bool has_slopes = problem.of_grid && of_input.is_last_pass();
  // One kernel serves every stored type, unless it adds runs.
  const auto read = [&](FloatBuffer array, int64_t at, bool exists) -> T {
    if constexpr (kWidth == 1)
      return exists ? array.floats().get<T>(at) : 0;
    else
      return load_pack_if<1>(exists, static_cast<const S*>(array.data) + at).at[0];
  };
  T products[Own::kCorners] = {};
#pragma unroll 1
  for (int64_t run = point.sharer; run < runs; run += sharers.count) {
    const int channel = run * kWidth, width = problem.channels - channel;
    const int64_t plane = problem.index(point.image, channel, 0, problem.pixels);
    const int64_t at = problem.index(point.image, channel, point.number, problem.points);
    T pulls[kWidth];
#pragma unroll
    for (int i = 0; i < kWidth; ++i)
      pulls[i] = read(problem.output, at + i * problem.points, i < width);
    if (kMode != Interpolation::kNearest && has_slopes) {
#pragma unroll
      for (int corner = 0; corner < Own::kCorners; ++corner) {
        const int place = point.places[corner];
        int64_t pixel = plane + place * step;
#pragma unroll
        for (int i = 0; i < kWidth; ++i, pixel += problem.pixels) {
          const T value = read(problem.input, pixel, i < width && place >= 0);
          if (place >= 0) products[corner] += pulls[i] * value;
        }
      }
    }
    if (!of_input.is_wanted()) continue;
#pragma unroll
    for (int corner = 0; corner < Own::kCorners; ++corner) {
      const int place = point.places[corner];
      if (place < 0) continue;
      T terms[kWidth];
#pragma unroll
      for (int i = 0; i < kWidth; ++i) terms[i] = pulls[i] * point.weight(corner);
      if constexpr (kWidth == 1)
        of_input.add(plane + place * step, terms[0]);
      else
        add_four(of_input.sums + ((point.image * runs + run) * problem.pixels + place) * kRun,
                 terms);
    }
  }
  if (!has_slopes) return;
#pragma unroll
  for (int axis = 0; axis < kRank; ++axis) {
    T slope = 0;
#pragma unroll
    for (int corner = 0; corner < point.kCorners; ++corner)
      slope += products[corner] * point.weight(corner, axis);
    for (int flip = sharers.count / 2; flip > 0; flip /= 2)
      slope += __shfl_xor_sync(kAllLanes, slope, flip);
    if (point.exists && point.sharer == 0)
      store_float(problem.of_grid, point.coordinates(problem) + axis, slope);
  }
}

// From the sums of runs to channels first.
__global__ void part_runs(const __grid_constant__ GridSampleBackward problem, const float* sums) {
  Digits<uint64_t> index{static_cast<uint64_t>(grid_thread())};
  const int pixel = index.next(problem.pixels);
  const int channel = kRun * index.next((problem.channels - 1) / kRun + 1);
  if (static_cast<int64_t>(index.rest) >= problem.images) return;
  const auto run = load_pack<kRun>(sums + grid_thread() * kRun);
  const int64_t at = problem.index(index.rest, channel, pixel, problem.pixels);
#pragma unroll
  for (int i = 0; i < kRun; ++i) {
    if (i < problem.channels - channel)
      store_float(problem.of_input, at + int64_t{i} * problem.pixels, run.at[i]);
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

// Each has some channels to repay its geometry.
Sharers lanes_up_to(int64_t most, const GridProblem& problem) {
  const int64_t wanted = lesser<int64_t>(lesser(problem.channels / kRun, kWarpSize), most);
  return {static_cast<int>(std::bit_floor<unsigned>(greater<int64_t>(wanted, 1))), true};
}

// An atomic costs a card the same for a whole sector as for one number in it. Where points scatter,
// sums with channels first would share no sector.
bool try_adding_runs(const GridSampleBackward& problem, Sharers sharers, Stream stream) {
  const int64_t elements = problem.images * round_up(problem.channels, kRun) * problem.pixels;
  Arena arena(problem.workspace);
  if (!problem.of_input || problem.channels_last || problem.deterministic || problem.channels < 3 ||
      problem.mode != Interpolation::kBilinear || problem.input.dtype == DType::kF64 ||
      problem.points * problem.corners() < problem.pixels ||
      !arena.has_room(elements * sizeof(float), 1) || !adds_four_at_once()) {
    return false;
  }
  float* sums = arena.take<float>(elements);
  const auto scatter = begin_scatter<float>({DType::kF32, sums, elements}, arena, stream);
  with_float_type(problem.input.dtype, [&]<typename S>() {
    if constexpr (sizeof(S) < 8) {
      constexpr Interpolation kMode = Interpolation::kBilinear;
      launch(problem.rank == 2 ? pull_back<S, kMode, 2, kRun> : pull_back<S, kMode, 3, kRun>,
             thread_each(problem.images * problem.points * sharers.count), stream, problem, sharers,
             scatter);
    }
  });
  launch(part_runs, thread_each(elements / kRun), stream, problem, sums);
  return true;
}

}  // namespace grid_sample_cuda

template <>
void run_cuda(const GridSample& problem, Stream stream) {
  using namespace grid_sample_cuda;
  require(!problem.is_view, "input must be dense on a GPU");
  if (problem.channels == 0) return;
  const Sharers sharers = problem.channels_last
                              ? lanes_up_to(kWarpSize, problem)
                              : Sharers{static_cast<int>(ceil_div(problem.channels, 16)), false};
  const int64_t all = problem.images * problem.points * sharers.count;
  with_float_type(problem.input.dtype, [&]<typename S>() {
    with_mode(problem, [&]<Interpolation kMode, int kRank>() {
      const int threads = sampling_threads<S, kMode>();
      launch(sample<S, kMode, kRank>, {ceil_div(all, threads), threads}, stream,
             static_cast<const GridProblem&>(problem), sharers);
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
  constexpr int64_t kThreadsToFillCard = 1 << 17;
  const Sharers sharers =
      lanes_up_to(problem.channels_last ? kWarpSize : kThreadsToFillCard / (points | 1), problem);
  if (try_adding_runs(problem, sharers, stream)) return;
  const ScatterTarget target{problem.of_input.dtype, problem.of_input.data,
                             problem.images * problem.channels * problem.pixels,
                             problem.deterministic, problem.points * problem.corners()};
  Arena arena(problem.workspace);
  with_compute_type(problem.input.dtype, [&]<typename T>() {
    scatter_sums<T>(target, arena, stream, [&](const Scatter<T>& sums) {
      with_mode(problem, [&]<Interpolation kMode, int kRank>() {
        launch(pull_back<T, kMode, kRank, 1>, thread_each(points * sharers.count), stream, problem,
               sharers, sums);
      });
    });
  });
}

}  // namespace xla_ops

// Each box gets a table for each axis, with the weight of every pixel in every bin. Both directions
// then gather, so that backward needs no atomics and is always repeatable.
#include "roi_align_volumetric/problem.h"
#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace volume_align_cuda {

constexpr int kThreads = 256, kChannels = 8;

// Outside it, all weights are 0.
struct alignas(8) Span {
  int begin, end;
};

// xla_ops/_ops/roi_align_volumetric sizes the workspace by this.
template <typename T>
struct Tables {
  VolumeBox* boxes;
  T* weights[3];      // [boxes, bins, side]
  Span* of_bin[3];    // [boxes, bins]: its pixels.
  Span* of_pixel[3];  // [boxes, side]: its bins. Only backward has them.
};

// Gives each thread one of a box's items along an axis. It may be past the last box.
struct AxisItem {
  int64_t box;
  int axis, number;

  __device__ AxisItem(const int (&counts)[3]) : axis(blockIdx.x % 3) {
    const int64_t index = int64_t{blockIdx.x / 3} * kThreads + block_thread();
    box = index / counts[axis], number = index - box * counts[axis];
  }

  static Grid grid(int64_t boxes, const int (&counts)[3]) {
    return {3 * ceil_div(boxes * greater(counts[0], greater(counts[1], counts[2])), kThreads),
            kThreads};
  }
};

// The weights start as zeros.
template <typename T>
__global__ void __launch_bounds__(kThreads, 2)
    weigh_bins(const __grid_constant__ VolumeProblem problem,
               const __grid_constant__ Tables<T> tables) {
  const auto [box, axis, bin] = AxisItem(problem.bins);
  if (box >= problem.boxes()) return;
  const VolumeBox place = read_volume_box<T>(problem, box);
  if (axis == 0 && bin == 0) tables.boxes[box] = place;
  const int64_t line = box * problem.bins[axis] + bin;
  Span span{problem.sides[axis], 0};
  if (place.image >= 0) {
    T* weights = tables.weights[axis] + line * problem.sides[axis];
    const AxisSamples<T> samples = samples_along<T>(problem, box, axis);
    const SampleRange range = samples.samples_to_visit(bin);
    const T share = T(1) / T(greater(samples.grid, 1));
    for (int i = range.begin; i < range.end; ++i) {
      const T at = samples.position(bin, i);
      if (!samples.on_map(at)) continue;
      const auto [pixel, fraction] = samples.sample_at(at);
      weights[pixel] += (1 - fraction) * share;
      if (fraction > 0) weights[pixel + 1] += fraction * share;
      span = {lesser(span.begin, pixel), greater(span.end, pixel + 1 + (fraction > 0))};
    }
  }
  tables.of_bin[axis][line] = span;
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 2)
    find_bins(const __grid_constant__ VolumeProblem problem,
              const __grid_constant__ Tables<T> tables) {
  const auto [box, axis, pixel] = AxisItem(problem.sides);
  if (box >= problem.boxes()) return;
  const int bins = problem.bins[axis], side = problem.sides[axis];
  Span span{bins, 0};
#pragma unroll 8
  for (int bin = 0; bin < bins; ++bin) {
    if (tables.weights[axis][(box * bins + bin) * side + pixel] != 0)
      span = {lesser(span.begin, bin), bin + 1};
  }
  tables.of_pixel[axis][box * side + pixel] = span;
}

// Along one axis: the places that a thread reads, and their weights, which lie `step` apart.
template <typename T>
struct Reach {
  Span span;
  const T* weights;
  int64_t step;
};

// How the elements of an image, or of a box's result, lie.
struct Strides {
  int64_t place, channel;

  __device__ Strides(const VolumeProblem& problem, int places)
      : place(problem.channels_last ? problem.channels : 1),
        channel(problem.channels_last ? 1 : places) {}
};

// Adds the weighted elements of `count` channels. One of weight 0 is not read.
template <typename S, typename T>
__device__ void add_block(const S* from, const int (&sides)[3], Strides strides, int count,
                          Reach<T> z, Reach<T> y, Reach<T> x, T (&sums)[kChannels]) {
  for (int i = z.span.begin; i < z.span.end; ++i) {
    const T deep = z.weights[i * z.step];
    for (int j = y.span.begin; deep != 0 && j < y.span.end; ++j) {
      const T down = y.weights[j * y.step];
      const int row = (i * sides[1] + j) * sides[2];
#pragma unroll 1
      for (int k = x.span.begin; down != 0 && k < x.span.end; ++k) {
        const T across = x.weights[k * x.step], weight = deep * down * across;
        if (across == 0) continue;
        const S* first = from + (row + k) * strides.place;
        S values[kChannels];
#pragma unroll
        for (int c = 0; c < kChannels; ++c)
          values[c] = first[lesser(c, count - 1) * strides.channel];
#pragma unroll
        for (int c = 0; c < kChannels; ++c) sums[c] += weight * static_cast<T>(values[c]);
      }
    }
  }
}

template <typename S, typename T>
__device__ void write_sums(S* to, Strides strides, int count, const T (&sums)[kChannels]) {
#pragma unroll
  for (int c = 0; c < kChannels; ++c) {
    if (c < count) to[c * strides.channel] = S(sums[c]);
  }
}

// A thread has a few channels of one bin.
template <typename S, typename T = Compute<S>>
__global__ void __launch_bounds__(kThreads, 2)
    pool(const __grid_constant__ VolumeProblem problem, const __grid_constant__ Tables<T> tables,
         int blocks_each) {
  const int bins = problem.all_bins(), parts = ceil_div(problem.channels, kChannels);
  Digits<unsigned> block{blockIdx.x};
  Digits<unsigned> item{unsigned(kThreads * block.next(blocks_each) + block_thread())};
  if (item.rest >= unsigned(bins * parts)) return;
  const int64_t box = block.rest;
  int part = problem.channels_last ? item.next(parts) : 0;
  const int x = item.next(problem.bins[2]), y = item.next(problem.bins[1]),
            z = item.next(problem.bins[0]);
  part += item.rest;
  const int channel = part * kChannels, count = lesser(problem.channels - channel, kChannels);
  const auto reach = [&](int axis, int bin) {
    const int64_t line = box * problem.bins[axis] + bin;
    return Reach<T>{tables.of_bin[axis][line], tables.weights[axis] + line * problem.sides[axis],
                    1};
  };
  const VolumeBox place = tables.boxes[box];
  T sums[kChannels];
#pragma unroll
  for (T& sum : sums) sum = place.fill<T>();
  if (place.image >= 0) {
    const int64_t image =
        block.rest / unsigned(problem.boxes_per_group) * problem.images + place.image;
    const Strides strides(problem, problem.voxels());
    const S* input =
        static_cast<const S*>(problem.input) + image * problem.channels * problem.voxels();
    add_block(input + channel * strides.channel, problem.sides, strides, count, reach(0, z),
              reach(1, y), reach(2, x), sums);
  }
  const Strides strides(problem, bins);
  const int bin = (z * problem.bins[1] + y) * problem.bins[2] + x;
  S* pooled = static_cast<S*>(problem.pooled) + box * problem.channels * bins;
  write_sums(pooled + bin * strides.place + channel * strides.channel, strides, count, sums);
}

// A thread has a few channels of one voxel, and a warp a piece of a row. Its lanes look for the
// boxes that touch that row.
template <typename S, typename T = Compute<S>>
__global__ void __launch_bounds__(kThreads, 2)
    spread(const __grid_constant__ VolumeProblem problem, const __grid_constant__ Tables<T> tables,
           int blocks_each) {
  Digits<unsigned> block{blockIdx.x};
  const int channel = kChannels * block.next(ceil_div(problem.channels, kChannels));
  Digits<unsigned> piece{unsigned(kThreads / kWarpSize * block.next(blocks_each) + warp_index())};
  const int x = kWarpSize * piece.next(ceil_div(problem.sides[2], kWarpSize)) + lane_index();
  const int y = piece.next(problem.sides[1]), z = piece.rest;
  if (z >= problem.sides[0]) return;
  const int64_t image = block.rest;
  const int own_image = block.next(problem.images),
            count = lesser(problem.channels - channel, kChannels);
  const int64_t end = (block.rest + int64_t{1}) * problem.boxes_per_group;
  const auto reach = [&](int64_t box, int axis, int pixel) {
    const int side = problem.sides[axis];
    return Reach<T>{tables.of_pixel[axis][box * side + pixel],
                    tables.weights[axis] + box * problem.bins[axis] * side + pixel, side};
  };
  T sums[kChannels] = {};
  for (int64_t first = end - problem.boxes_per_group; first < end; first += kWarpSize) {
    const int64_t tried = first + lane_index();
    const bool touches = tried < end && tables.boxes[tried].image == own_image &&
                         (reach(tried, 0, z).span.end > 0) & (reach(tried, 1, y).span.end > 0);
    for (unsigned found = __ballot_sync(kAllLanes, touches); found != 0 && x < problem.sides[2];) {
      const int64_t box = first + pop_lowest(found);
      const Strides strides(problem, problem.all_bins());
      const S* grad =
          static_cast<const S*>(problem.pooled) + box * problem.channels * problem.all_bins();
      add_block(grad + channel * strides.channel, problem.bins, strides, count, reach(box, 0, z),
                reach(box, 1, y), reach(box, 2, x), sums);
    }
  }
  if (x >= problem.sides[2]) return;
  const Strides strides(problem, problem.voxels());
  const int voxel = (z * problem.sides[1] + y) * problem.sides[2] + x;
  S* gradient = static_cast<S*>(problem.input) + image * problem.channels * problem.voxels();
  write_sums(gradient + voxel * strides.place + channel * strides.channel, strides, count, sums);
}

template <typename T>
Tables<T> make_tables(const VolumeProblem& problem, bool is_backward, Stream stream) {
  Arena arena(problem.workspace);
  const int64_t boxes = problem.boxes();
  Tables<T> tables{arena.take<VolumeBox>(boxes)};
  if (boxes == 0) return tables;
  int64_t starts[4] = {};
  for (int axis = 0; axis < 3; ++axis)
    starts[axis + 1] = starts[axis] + boxes * problem.bins[axis] * problem.sides[axis];
  T* weights = arena.take<T>(starts[3]);
  fill_bytes(weights, 0, starts[3] * sizeof(T), stream);
  for (int axis = 0; axis < 3; ++axis) {
    tables.weights[axis] = weights + starts[axis];
    tables.of_bin[axis] = arena.take<Span>(boxes * problem.bins[axis]);
    tables.of_pixel[axis] = arena.take<Span>(is_backward * boxes * problem.sides[axis]);
  }
  launch(weigh_bins<T>, AxisItem::grid(boxes, problem.bins), stream, problem, tables);
  if (is_backward)
    launch(find_bins<T>, AxisItem::grid(boxes, problem.sides), stream, problem, tables);
  return tables;
}

}  // namespace volume_align_cuda

template <>
void run_cuda(const VolumeAlign& call, Stream stream) {
  using namespace volume_align_cuda;
  const VolumeProblem& problem = call;
  const int blocks_each =
      ceil_div(problem.all_bins() * ceil_div(problem.channels, kChannels), kThreads);
  with_float_type(problem.dtype, [&]<typename S>() {
    launch(pool<S>, {problem.boxes() * blocks_each, kThreads}, stream, problem,
           make_tables<Compute<S>>(problem, false, stream), blocks_each);
  });
}

template <>
void run_cuda(const VolumeAlignBackward& call, Stream stream) {
  using namespace volume_align_cuda;
  const VolumeProblem& problem = call;
  const int64_t pieces =
      problem.sides[0] * problem.sides[1] * ceil_div(problem.sides[2], kWarpSize);
  const int blocks_each = ceil_div(pieces, kThreads / kWarpSize);
  const int64_t parts = problem.groups * problem.images * ceil_div(problem.channels, kChannels);
  with_float_type(problem.dtype, [&]<typename S>() {
    launch(spread<S>, {parts * blocks_each, kThreads}, stream, problem,
           make_tables<Compute<S>>(problem, true, stream), blocks_each);
  });
}

}  // namespace xla_ops

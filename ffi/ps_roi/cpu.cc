// The channels that one bin reads share their geometry but lie far apart. So each bin's are
// gathered into a slab with channels along vectors, and all boxes then visit that slab. Where
// that would not pay, windows.h reads the maps as they lie.
#include "ps_roi/windows.h"
#include "roi/typical_boxes.h"
#include "roi_align/plan.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA
namespace {

// Some bins and some result channels of one image.
template <typename S>
struct Block {
  using T = Compute<S>;
  static constexpr int lanes = kLanes<T>;

  const PsRoiProblem& problem;
  const WeightPlan<T>& plan;
  const Plane& plane;
  int first_channel, channels, first_bin, end_bin;

  int64_t pixels() const { return plane.map->pixels(); }
  int depth() const { return round_up(channels, lanes); }
  // An NHWC pixel holds a channel's bins side by side, so one pass fills a slab for each.
  int slabs() const { return problem.channels_last ? end_bin - first_bin : 1; }
  int64_t slab_stride() const { return pixels() * depth() | lanes; }

  S* source(int channel, int bin) const {
    return channel_start<S>(problem, plane,
                            int64_t{first_channel + channel} * problem.bins() + bin);
  }

  // The first of a box's results for a bin. The next channel's is result_step() on.
  S* result(int box, int bin) const {
    return static_cast<S*>(problem.pooled) + pooled_offset(problem, box, first_channel) +
           int64_t{bin} * (problem.channels_last ? problem.pooled_channels : 1);
  }
  int64_t result_step() const { return problem.channels_last ? 1 : problem.bins(); }

  // Calls visit(box, bin, for_each_tap), where for_each_tap(f) calls f(pixel, weight).
  template <typename Visit>
  XLA_OPS_INLINE void for_each_result(int begin, int end, Visit visit) const {
    WeightStore<T> spare;
    const int first_p = begin / problem.pooled_width, first_q = begin % problem.pooled_width;
    const int64_t width = plane.map->width;
    for (const PlacedBox& entry : plane.boxes) {
      const BoxWeights<T> weights = plan.weights(entry.box, spare);
      for (int bin = begin, p = first_p, q = first_q; bin < end; ++bin) {
        const Taps<T> rows = weights.rows.line(p), columns = weights.columns.line(q);
        visit(entry.box, bin, [&](auto use) __attribute__((always_inline)) {
          for (int i = 0; i < rows.count; ++i) {
            const int64_t row = weights.rows.pixels[rows.indices[i]] * width;
            for (int j = 0; j < columns.count; ++j) {
              use(row + weights.columns.pixels[columns.indices[j]],
                  rows.weights[i] * columns.weights[j]);
            }
          }
        });
        if (++q == problem.pooled_width) q = 0, ++p;
      }
    }
  }

  template <bool Pack>
  void move_slabs(T* slab, int bin) const {
    const int64_t bins = problem.bins(), stride = slab_stride(), step = depth();
    if (!problem.channels_last) {
      for (int c = 0; c < channels; c += lanes) {
        const int count = lesser(lanes, channels - c);
        if (Pack)
          pack_planes(source(c, bin), bins * pixels(), count, pixels(), slab + c, step);
        else
          unpack_planes(source(c, bin), bins * pixels(), count, pixels(), slab + c, step);
      }
      return;
    }
    S* pixel = source(0, bin);
    for (int64_t i = 0; i < pixels(); ++i, pixel += problem.channels, slab += step) {
      // Each pixel is a page or so from the last, which is too far for the hardware to follow.
      for (int c = 0; c < channels; ++c) {
        for (const int b : {0, slabs() - 1})
          prefetch(pixel + c * bins + b, 2 * problem.channels * sizeof(S));
      }
      for (int c = 0; c < channels; c += lanes) {
        const int count = lesser(lanes, channels - c);
        if (Pack)
          transpose_tile<Padded::kTo>(pixel + c * bins, bins, slab + c, stride, count, slabs());
        else
          transpose_tile<Padded::kFrom>(slab + c, stride, pixel + c * bins, bins, slabs(), count);
      }
    }
  }

  template <int Vectors>
  void forward() const {
    const int64_t stride = slab_stride(), step = result_step();
    const Scratch<T> memory(slabs() * stride);
    for (int begin = first_bin; begin < end_bin; begin += slabs()) {
      move_slabs<true>(memory.data(), begin);
      for_each_result(begin, begin + slabs(), [&](int box, int bin, auto for_each_tap) {
        const T* slab = memory.data() + (bin - begin) * stride;
        Vec<T> sums[Vectors] = {};
        for_each_tap([&](int64_t pixel, T weight) __attribute__((always_inline)) {
          for (int v = 0; v < Vectors; ++v) {
            sums[v] = mul_add(splat(weight), load(slab + (pixel * Vectors + v) * lanes), sums[v]);
          }
        });
        S values[Vectors * lanes], *to = result(box, bin);
        for (int v = 0; v < Vectors; ++v) {
          if (step == 1)
            store(to + v * lanes, sums[v], lesser(lanes, channels - v * lanes));
          else
            store(values + v * lanes, sums[v]);
        }
        for (int c = 0; step != 1 && c < channels; ++c) to[c * step] = values[c];
      });
    }
  }

  // Each slab has this one owner, which adds its boxes in the plan's order.
  template <int Vectors>
  void backward() const {
    const int64_t stride = slab_stride(), step = result_step();
    const Scratch<T> memory(slabs() * stride);
    for (int begin = first_bin; begin < end_bin; begin += slabs()) {
      std::fill_n(memory.data(), slabs() * stride, T(0));
      for_each_result(begin, begin + slabs(), [&](int box, int bin, auto for_each_tap) {
        T* slab = memory.data() + (bin - begin) * stride;
        const S* from = result(box, bin);
        S values[Vectors * lanes] = {};
        for (int c = 0; c < channels; ++c) values[c] = from[c * step];
        Vec<T> grads[Vectors];
        for (int v = 0; v < Vectors; ++v) grads[v] = load(values + v * lanes);
        for_each_tap([&](int64_t pixel, T weight) __attribute__((always_inline)) {
          for (int v = 0; v < Vectors; ++v) {
            T* sum = slab + (pixel * Vectors + v) * lanes;
            store(sum, mul_add(splat(weight), grads[v], load(sum)));
          }
        });
      });
      move_slabs<false>(memory.data(), begin);
    }
  }
};

// Estimates in nanoseconds.
template <typename T>
std::pair<double, double> costs_by_box_and_in_slabs(const PsRoiProblem& problem, bool forward) {
  const TypicalBoxes boxes(problem, problem.sampled ? problem.sampling_ratio : 0);
  const double weights = boxes.total([&](AxisLoad rows, AxisLoad columns) {
    return 40 + 3 * (rows.per_bin * problem.pooled_height + columns.per_bin * problem.pooled_width);
  });
  const double image_bytes = double(problem.channels) * problem.maps[0].pixels() * sizeof(T);
  const double miss = image_bytes * (forward ? problem.all_images() : 1) > 0x1p20 ? 3 : 0;
  const double windows = boxes.total([&](AxisLoad rows, AxisLoad columns) {
    const bool is_run =
        !problem.channels_last && columns.per_bin >= 4 && columns.touched == columns.span;
    return 2 + rows.per_bin * (miss + (is_run ? 1.5 + columns.per_bin / kLanes<T>
                                              : 0.5 + 0.6 * columns.per_bin));
  });
  const double vectors = ceil_div(problem.pooled_channels, kLanes<T>);
  const double visits = boxes.total([&](AxisLoad rows, AxisLoad columns) {
    return vectors * (8 + rows.per_bin * columns.per_bin) + problem.pooled_channels;
  });
  const double images =
      forward ? lesser(problem.all_images(), problem.boxes()) : problem.all_images();
  const double slabs = images * vectors * (60 + problem.maps[0].pixels() * (forward ? 2. : 2.5));
  return {weights + windows * problem.pooled_per_box(),
          1500 + 2 * weights + 60. * problem.boxes() + problem.bins() * (visits + slabs)};
}

template <typename S>
void run(const PsRoiProblem& problem, Direction direction, const Threads& all_threads) {
  using T = Compute<S>;
  check_batch_indices<T>(problem);
  if (problem.channels == 0) return;
  const bool forward = direction == Direction::kForward;
  const auto [by_box, in_slabs] = costs_by_box_and_in_slabs<T>(problem, forward);
  const Threads threads = threads_for(all_threads, problem, direction, lesser(by_box, in_slabs));
  if (by_box < in_slabs) {
    if (forward) return pool_by_box<S, PsByWindows<S>>(problem, threads);
    return spread_by_box<S, PsByWindows<S>>(problem, threads);
  }
  const WeightPlan<T> plan(problem, direction,
                           problem.sampled ? WeightForm::kByBin : WeightForm::kBinMeans, threads);
  const Planes& planes = plan.planes();
  if (forward) planes.fill_unplaced(problem, threads);

  constexpr int depth = 2 * kLanes<T>;
  const int64_t pixels = problem.maps[0].pixels(),
                blocks = ceil_div(problem.pooled_channels, depth);
  const double slab_bytes = double(pixels) * depth * sizeof(T);
  // A piece has at most one vector of bins, and fewer if their slabs would not fit.
  const double fitting = problem.channels_last ? scratch_budget(problem) / slab_bytes : kLanes<T>;
  const int most_bins = static_cast<int>(std::clamp<double>(fitting, 1, kLanes<T>));
  const int64_t pieces = std::clamp<int64_t>(planes.pieces_for(threads, blocks, 2),
                                             ceil_div(problem.bins(), most_bins), problem.bins());
  const int64_t slabs = problem.channels_last ? ceil_div(problem.bins(), pieces) : 1;
  const Threads workers = threads_within_budget(threads, problem, slabs * slab_bytes);
  planes.for_each_piece(workers, blocks, pieces, [&](int64_t i, int block, Piece piece) {
    const int first = block * depth, channels = lesser(depth, problem.pooled_channels - first);
    const Block<S> work{problem,
                        plan,
                        planes[i],
                        first,
                        channels,
                        static_cast<int>(piece.begin(problem.bins())),
                        static_cast<int>(piece.end(problem.bins()))};
    if (!forward)
      return channels > kLanes<T> ? work.template backward<2>() : work.template backward<1>();
    return channels > kLanes<T> ? work.template forward<2>() : work.template forward<1>();
  });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const PsRoi& problem, const Threads& threads) {
  with_float_type(problem.dtype,
                  [&]<typename S>() { run<S>(problem, Direction::kForward, threads); });
}

template <>
void run_cpu<kIsa>(const PsRoiBackward& problem, const Threads& threads) {
  with_float_type(problem.dtype,
                  [&]<typename S>() { run<S>(problem, Direction::kBackward, threads); });
}

}  // namespace xla_ops

#include "roi/ring.h"
#include "roi_pool/lines.h"
#include "roi_pool/maxima.h"
#include "roi_pool/problem.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

// The rows and columns of all bins of a box together.
template <typename T>
std::pair<PixelRange, PixelRange> hull(const RoiProblem& problem, const Box<T>& box) {
  const AxisBins<T> ys = row_bins(problem, box, false), xs = column_bins(problem, box, false);
  return {{ys.pixels(0).begin, ys.pixels(problem.pooled_height - 1).end},
          {xs.pixels(0).begin, xs.pixels(problem.pooled_width - 1).end}};
}

template <typename T>
std::vector<PlacedBox> place_boxes(const RoiProblem& problem) {
  std::vector<PlacedBox> placed(problem.boxes());
  for (int i = 0; i < problem.boxes(); ++i) {
    const Box<T> box = read_box<T>(problem, i);
    placed[i].box = i;
    if (box.kind != BoxKind::kOnMap) continue;
    const auto [ys, xs] = hull(problem, box);
    if (ys.size() > 0 && xs.size() > 0) {
      placed[i] = PlacedBox::on(problem, box, i, ys.begin, ys.end - 1);
    }
  }
  return placed;
}

template <typename T>
class Forward {
 public:
  explicit Forward(const RoiPool& problem)
      : problem_(problem),
        map_(problem.maps[0]),
        planes_(problem, Direction::kForward, place_boxes<T>(problem)) {}

  void run(const Threads& threads) const {
    planes_.fill_unplaced(problem_, threads, problem_.argmax);
    int tallest = 0;
    for (const Plane& plane : planes_) tallest = greater(tallest, plane.tallest);
    // More channels at once share a bin's branches, while the ring stays in L2.
    const bool deep = Ring<T>::bytes(tallest, map_.width, 4 * kLanes<T>) < (640 << 10);
    const int depth = (deep && problem_.channels >= 4 * kLanes<T> ? 4 : 1) * kLanes<T>;
    const double bytes = Ring<T>::bytes(tallest, map_.width, depth) + 12. * problem_.bins() * depth;
    if (problem_.channels_last || bytes > scratch_budget(problem_)) {
      with_elements<T>({problem_.pooled, problem_.dtype},
                       [&](auto* pooled) { run_in_place(pooled, threads); });
    } else {
      run_sweeps(threads_within_budget(threads, problem_, bytes), depth);
    }
  }

 private:
  // Calls pool(box, pixels, row bins, column bins) for each box, after prepare(box).
  template <typename Prepare, typename Row, typename Pool>
  void for_each_box(const Plane& plane, Piece piece, int64_t stride, Prepare prepare, Row row,
                    Pool pool) const {
    const size_t height = problem_.pooled_height, width = problem_.pooled_width;
    const Scratch<PixelRange> bins(height + width);
    const Scratch<decltype(row(0))> rows(plane.tallest);
    for (const PlacedBox& entry : piece.of(plane.boxes)) {
      prepare(entry);
      const Box<T> box = read_box<T>(problem_, entry.box);
      const AxisBins<T> ys = row_bins(problem_, box, false), xs = column_bins(problem_, box, false);
      for (int p = 0; p < problem_.pooled_height; ++p) bins[p] = ys.pixels(p);
      for (int q = 0; q < problem_.pooled_width; ++q) bins[height + q] = xs.pixels(q);
      for (int y = entry.top; y <= entry.bottom; ++y) rows[y - entry.top] = row(y);
      using Element = std::remove_cvref_t<decltype(*row(0))>;
      pool(entry.box, PixelRows<Element>{rows.data(), entry.top, map_.width, stride},
           std::span<const PixelRange>(bins.data(), height),
           std::span<const PixelRange>(bins.data() + height, width));
    }
  }

  template <typename... Arguments>
  void maxima(int32_t* argmax, Arguments... arguments) const {
    if (problem_.argmax != nullptr)
      box_maxima<true>(arguments..., argmax);
    else
      box_maxima<false>(arguments..., nullptr);
  }

  // NHWC, or NCHW as one image of one channel for each plane.
  template <typename S>
  void run_in_place(S* pooled, const Threads& threads) const {
    const int blocks = problem_.channels_last ? 1 : problem_.channels;
    const int64_t depth = problem_.channels / blocks;
    const int64_t pieces = planes_.pieces_for(threads, blocks, 16);
    planes_.for_each_piece(threads, blocks, pieces, [&](int64_t i, int channel, Piece piece) {
      const S* pixels = channel_start<S>(problem_, planes_[i], channel);
      for_each_box(
          planes_[i], piece, depth, [](const PlacedBox&) {},
          [&](int y) { return pixels + y * depth * map_.width; },
          [&](int box, auto rows, auto ys, auto xs) {
            const int64_t offset = pooled_offset(problem_, box, channel);
            maxima(problem_.argmax ? problem_.argmax + offset : nullptr, rows, ys, xs, depth, depth,
                   pooled + offset);
          });
    });
  }

  Footprint<T> footprint_of(const Plane& plane) const {
    Footprint<T> footprint(map_);
    for (const PlacedBox& entry : plane.boxes) {
      const auto [ys, xs] = hull(problem_, read_box<T>(problem_, entry.box));
      for (int tile = xs.begin / kLanes<T>; tile <= (xs.end - 1) / kLanes<T>; ++tile) {
        for (int y = ys.begin; y < ys.end; ++y) footprint.mark(y, tile);
      }
    }
    return footprint;
  }

  void run_sweeps(const Threads& threads, int depth) const {
    std::vector<Footprint<T>> footprints(planes_.size());
    for (int64_t i = 0; i < planes_.size(); ++i) footprints[i] = footprint_of(planes_[i]);
    const int64_t blocks = ceil_div(problem_.channels, depth), bins = problem_.bins();
    const int64_t pieces = planes_.pieces_for(threads, blocks, 3);
    planes_.for_each_piece(threads, blocks, pieces, [&](int64_t i, int block, Piece piece) {
      const int first = block * depth, channels = lesser(depth, problem_.channels - first);
      const FloatBuffer planes = channel_buffer(problem_, planes_[i], first);
      const FloatBuffer pooled{problem_.pooled, problem_.dtype};
      Ring<T> ring(planes_[i].tallest, map_.width, depth);
      const Scratch<T> values(bins * depth);
      const Scratch<int32_t> argmax(problem_.argmax ? bins * depth : 0);
      for_each_box(
          planes_[i], piece, depth,
          [&](const PlacedBox& entry) {
            ring.load_until(entry.bottom, planes, map_, channels, footprints[i]);
          },
          [&](int y) -> const T* { return ring.row(y); },
          [&](int box, auto rows, auto ys, auto xs) {
            const int64_t offset = pooled_offset(problem_, box, first);
            prefetch_results((pooled + offset).data, channels * bins * pooled.element_bytes());
            maxima(argmax.data(), rows, ys, xs, round_up(channels, kLanes<T>), depth,
                   values.data());
            for (int c = 0; c < channels; c += kLanes<T>) {
              unpack_planes(pooled + (offset + c * bins), bins, lesser(kLanes<T>, channels - c),
                            bins, values.data() + c, depth);
            }
            if (problem_.argmax == nullptr) return;
            transpose_matrix(argmax.data(), depth, problem_.argmax + offset, bins, bins, channels);
          });
    });
  }

  const RoiPool& problem_;
  const FeatureMap& map_;
  Planes planes_;
};

// Estimates in nanoseconds.
template <typename T>
std::pair<double, double> costs_by_box_and_in_sweeps(const RoiPool& problem) {
  const TypicalBoxes boxes(problem, 0);
  const double ranges = 20 + 2. * problem.pooled_height + 2. * problem.pooled_width;
  const double by_box = boxes.total([&](AxisLoad rows, AxisLoad columns) {
    const MaximaCosts<T> costs(problem, rows, columns);
    return ranges + lesser(costs.scalars, costs.vectors);
  });
  if (problem.channels_last) {
    return {by_box, 1000 + boxes.total([&](AxisLoad rows, AxisLoad columns) {
              const double per_bin = 2 + 0.4 * rows.per_bin * columns.per_bin;
              return 80 + ranges + problem.bins() * per_bin * ceil_div(problem.channels, kLanes<T>);
            })};
  }
  const double transposed = lesser(map_elements(problem) / problem.channels,
                                   boxes.total([](AxisLoad rows, AxisLoad columns) {
                                     return rows.span * (columns.span + kLanes<T>);
                                   }));
  const double sweep = 1.5 * transposed + boxes.total([&](AxisLoad rows, AxisLoad columns) {
    const double per_bin = 2 + 0.3 * rows.per_bin * columns.per_bin;
    return ranges + 2 * rows.span + problem.bins() * per_bin * (problem.argmax ? 1.7 : 1);
  });
  return {by_box, 1000 + 80. * problem.boxes() + ceil_div(problem.channels, kLanes<T>) * sweep};
}

void forward(const RoiPool& problem, const Threads& threads) {
  with_compute_type(problem.dtype, [&]<typename T>() {
    check_batch_indices<T>(problem);
    if (problem.channels == 0) return;
    const auto [by_box, in_sweeps] = costs_by_box_and_in_sweeps<T>(problem);
    const Threads workers =
        threads_for(threads, problem, Direction::kForward, lesser(by_box, in_sweeps));
    if (in_sweeps < by_box) return Forward<T>(problem).run(workers);
    with_elements<T>({nullptr, problem.dtype}, [&]<typename S>(S*) {
      pool_by_box<S, PoolByLines<S>>(problem, workers, problem.argmax);
    });
  });
}

// Each block of channels of each image has one owner, which adds its boxes in a fixed order.
template <typename S>
void backward(const RoiPoolBackward& problem, const Threads& threads) {
  using T = Compute<S>;
  const Planes planes(problem, Direction::kBackward, in_call_order(problem));
  const int64_t pixels = problem.maps[0].pixels(), bins = problem.bins();
  const bool last = problem.channels_last;
  const bool in_place = std::is_same_v<S, T> && !last;
  const int64_t depth =
      lesser<int64_t>(ceil_div(problem.channels, last ? 1 : planes.pieces_for(threads, 1, 2)),
                      std::clamp<int64_t>((512 << 10) / (pixels * sizeof(T)), last ? 16 : 1, 64));
  const int64_t blocks = ceil_div(problem.channels, depth);
  const Threads workers =
      in_place ? threads
               : threads_within_budget(threads, problem, (pixels + bins) * depth * sizeof(T));
  planes.for_each_piece(workers, blocks, 1, [&](int64_t i, int64_t block, Piece) {
    const int64_t first = block * depth, channels = lesser(depth, problem.channels - first);
    S* const gradient = channel_start<S>(problem, planes[i], first);
    const Scratch<T> sum_memory(in_place ? 0 : pixels * channels),
        wide(in_place ? 0 : greater(bins, channels));
    T* const sums = in_place ? reinterpret_cast<T*>(gradient) : sum_memory.data();
    std::fill_n(sums, pixels * channels, T(0));
    // Adds a run of results: the bins of a channel, or the channels of a bin.
    const auto add = [&](int64_t offset, int64_t count, T* to, int64_t pixel_step, int64_t step) {
      const S* grad = static_cast<const S*>(problem.pooled) + offset;
      const T* terms;
      if constexpr (std::is_same_v<S, T>)
        terms = grad;
      else
        convert(grad, wide.data(), count), terms = wide.data();
      const int32_t* argmax = problem.argmax + offset;
      for (int64_t j = 0; j < count; ++j) {
        if (uint32_t(argmax[j]) < pixels) to[argmax[j] * pixel_step + j * step] += terms[j];
      }
    };
    for (const PlacedBox& entry : planes[i].boxes) {
      const int64_t offset = pooled_offset(problem, entry.box, first);
      if (last) {
        for (int64_t b = 0; b < bins; ++b)
          add(offset + b * problem.channels, channels, sums, channels, 1);
      } else {
        for (int64_t c = 0; c < channels; ++c)
          add(offset + c * bins, bins, sums + c * pixels, 1, 0);
      }
    }
    if (in_place) return;
    if (!last) return convert(sums, gradient, pixels * channels);
    for (int64_t p = 0; p < pixels; ++p) {
      convert(sums + p * channels, gradient + p * problem.channels, channels);
    }
  });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const RoiPool& problem, const Threads& threads) {
  forward(problem, threads);
}

template <>
void run_cpu<kIsa>(const RoiPoolBackward& problem, const Threads& threads) {
  with_float_type(problem.dtype, [&]<typename S>() {
    check_batch_indices<Compute<S>>(problem);
    if (problem.channels == 0) return;
    backward<S>(problem, threads_worth_waking(threads, problem, Direction::kBackward));
  });
}

}  // namespace xla_ops

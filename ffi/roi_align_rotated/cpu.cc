// Vectors run along a window's channels. The samples are not separable, so each is visited.
#include <vector>

#include "roi_align_rotated/geometry.h"
#include "roi_align_rotated/problem.h"
#include "roi_align_rotated/window.h"
#include "runtime/gather.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

// The boxes by image, and the pixels that each can touch.
template <typename T>
struct Plan {
  std::vector<RotatedSamples<T>> samples;
  std::vector<Rectangle> bounds;
  Planes planes;

  Plan(const RoiProblem& problem, Direction direction)
      : samples(problem.boxes()),
        bounds(problem.boxes()),
        planes(problem, direction, place(problem)) {}

 private:
  std::vector<PlacedBox> place(const RoiProblem& problem) {
    std::vector<PlacedBox> placed(problem.boxes());
    for (int i = 0; i < problem.boxes(); ++i) {
      placed[i].box = i;
      const Box<T> box = read_box<T>(problem, i);
      if (box.kind != BoxKind::kOnMap) continue;
      const RotatedSamples<T>& at = samples[i] = {problem, box, i};
      const double cos = std::abs(at.rotation.cos), sin = std::abs(at.rotation.sin);
      const double w = std::abs(box.x2) / 2., h = std::abs(box.y2) / 2.;
      const double rounding = (std::abs(at.x) + std::abs(at.y) + w + h) * 0x1p-19;
      const double dx = w * cos + h * sin + rounding, dy = w * sin + h * cos + rounding;
      const auto pixel = [](double position, int extent) {
        return static_cast<int>(std::clamp<double>(position, 0, extent - 1));
      };
      bounds[i] = {pixel(at.y - dy, at.down.extent), pixel(at.x - dx, at.across.extent),
                   pixel(greater(at.y + dy, 0.) + 1, at.down.extent),
                   pixel(greater(at.x + dx, 0.) + 1, at.across.extent)};
      placed[i] = PlacedBox::on(problem, box, i, bounds[i].top, bounds[i].bottom);
    }
    return placed;
  }
};

// Calls visit(y, pixel in the window, weight) for each corner of each sample of a bin.
template <typename T, typename Visit>
XLA_OPS_INLINE void for_each_tap(const RotatedSamples<T>& at, int row, int column,
                                 const Rectangle& window, Visit visit) {
  const auto taps = [&](Sample<T> down, Sample<T> across) {
    const int64_t first = (down.low - window.top) * window.columns() + (across.low - window.left);
    const int below = down.fraction > 0, right = across.fraction > 0;
    const int64_t second = first + below * window.columns();
    visit(down.low, first, (1 - down.fraction) * (1 - across.fraction));
    visit(down.low, first + right, (1 - down.fraction) * across.fraction);
    visit(down.low + below, second, down.fraction * (1 - across.fraction));
    visit(down.low + below, second + right, down.fraction * across.fraction);
  };
  at.for_each_sample(row, column, taps);
}

// Calls copy(pooled, ...) with the arguments of gather_channels, for a box's bins.
template <typename T, typename Copy>
void with_bins(const RoiProblem& problem, int box, int channel, int channels, T* bins, Copy copy) {
  with_elements<T>({problem.pooled, problem.dtype}, [&](auto* pooled) {
    copy(pooled + pooled_offset(problem, box, channel),
         problem.channels_last ? problem.channels : 1, problem.channels_last ? 1 : problem.bins(),
         problem.bins(), channels, bins, Window<T>::kChannels);
  });
}

// read(pixel of `bounds`, v) gives a vector of channels.
template <int kVectors, typename T, typename Read>
XLA_OPS_INLINE void pool_bins(const RoiProblem& problem, const RotatedSamples<T>& at,
                              const Rectangle bounds, T* bins, Read read) {
  const T share = at.share();
  for (int row = 0; row < problem.pooled_height; ++row) {
    for (int column = 0; column < problem.pooled_width; ++column, bins += Window<T>::kChannels) {
      Vec<T> sums[kVectors] = {};
      for_each_tap(at, row, column, bounds,
                   [&](int, int64_t pixel, T weight) __attribute__((always_inline)) {
                     XLA_OPS_UNROLL
                     for (int v = 0; v < kVectors; ++v)
                       sums[v] = mul_add(read(pixel, v), splat(weight), sums[v]);
                   });
      XLA_OPS_UNROLL
      for (int v = 0; v < kVectors; ++v) store(bins + v * kLanes<T>, sums[v] * share);
    }
  }
}

template <int kVectors, typename T>
void pool_box(const RoiProblem& problem, const RotatedSamples<T> at, const Window<T>& window,
              T* bins) {
  const T* pixels = window.data();
  const int channels = window.channels;
  pool_bins<kVectors>(problem, at, window.bounds, bins,
                      [=](int64_t pixel, int v) __attribute__((always_inline)) {
                        return load(pixels + pixel * channels + v * kLanes<T>);
                      });
}

// The same bits with no window, for samples too few to repay one.
template <typename S, typename T>
void pool_in_place(const RoiProblem& problem, const RotatedSamples<T> at, const S* map,
                   int channels, T* bins) {
  const FeatureMap& all = problem.maps[0];
  const int64_t item_step = problem.channels_last ? problem.channels : 1;
  const int64_t channel_step = problem.channels_last ? 1 : all.pixels();
  for (int first = 0; first < channels; first += kLanes<T>) {
    const int count = lesser(channels - first, kLanes<T>);
    int64_t places[kLanes<T>];
    for (int c = 0; c < kLanes<T>; ++c) places[c] = lesser(c, count - 1) * channel_step;
    pool_bins<1>(problem, at, {0, 0, all.height - 1, all.width - 1}, bins + first,
                 [&](int64_t pixel, int) __attribute__((always_inline)) {
                   const S* from = map + first * channel_step + pixel * item_step;
                   return channel_step == 1 ? load(from, count) : gather(from, places);
                 });
  }
}

// The lanes of `bins` past the window's channels must be 0.
template <int kVectors, typename T>
void spread_box(const RoiProblem& problem, const RotatedSamples<T> at, const Window<T>& window,
                const T* bins) {
  T *pixels = window.data(), share = at.share();
  const Rectangle bounds = window.bounds;
  const int channels = window.channels;
  for (int row = 0; row < problem.pooled_height; ++row) {
    for (int column = 0; column < problem.pooled_width; ++column, bins += Window<T>::kChannels) {
      Vec<T> grad[kVectors];
      XLA_OPS_UNROLL
      for (int v = 0; v < kVectors; ++v) grad[v] = load(bins + v * kLanes<T>) * share;
      for_each_tap(at, row, column, bounds,
                   [&](int y, int64_t pixel, T weight) __attribute__((always_inline)) {
                     if (y < bounds.top || y > bounds.bottom) return;
                     XLA_OPS_UNROLL
                     for (int v = 0; v < kVectors; ++v) {
                       T* sums = pixels + pixel * channels + v * kLanes<T>;
                       store(sums, mul_add(grad[v], splat(weight), load(sums)));
                     }
                   });
    }
  }
}

template <typename T>
double window_bytes(const RoiProblem& problem) {
  return double(problem.maps[0].pixels()) * lesser(problem.channels, Window<T>::kChannels) *
         sizeof(T);
}

template <typename T>
void pool_boxes(const RoiProblem& problem, const Plan<T>& plan, const Plane& plane, int channel,
                std::span<const PlacedBox> boxes, T* bins) {
  Rectangle all = plan.bounds[boxes[0].box];
  double apart = 0, taps = 0;
  for (const PlacedBox& placed : boxes) {
    all = all.joined(plan.bounds[placed.box]);
    // Short rows cost as much to copy as a whole vector of pixels.
    const Rectangle& own = plan.bounds[placed.box];
    apart += own.rows() * round_up(own.columns(), kLanes<T>);
    taps += 4. * problem.bins() / plan.samples[placed.box].share();
  }
  const int channels = lesser(problem.channels - channel, Window<T>::kChannels);
  const auto write = [&](const PlacedBox& placed) {
    with_bins(problem, placed.box, channel, channels, bins,
              [](auto... arguments) { spread_channels(arguments...); });
  };
  // A tap from the planes costs as much as copying a few pixels, or more if its vector is not full.
  const double tap_cost =
      (problem.channels_last ? 1. : 3.) * round_up(channels, kLanes<T>) / channels;
  if (taps * tap_cost < lesser<double>(apart, all.pixels())) {
    return with_elements<T>({plane.map->data, problem.dtype}, [&]<typename S>(S*) {
      for (const PlacedBox& placed : boxes) {
        pool_in_place(problem, plan.samples[placed.box], channel_start<S>(problem, plane, channel),
                      channels, bins);
        write(placed);
      }
    });
  }
  // One window for all, unless they touch little of it.
  const size_t each = apart < all.pixels() ? 1 : boxes.size();
  for (size_t first = 0; first < boxes.size(); first += each) {
    Window<T> window(problem, plane, channel, each == 1 ? plan.bounds[boxes[first].box] : all);
    window.read();
    const auto pool =
        window.channels <= kLanes<T> ? pool_box<1, T> : pool_box<Window<T>::kVectors, T>;
    for (const PlacedBox& placed : boxes.subspan(first, each)) {
      pool(problem, plan.samples[placed.box], window, bins);
      write(placed);
    }
  }
}

template <typename T>
void forward(const RoiProblem& problem, const Plan<T>& plan, Threads threads) {
  const int64_t blocks = ceil_div(problem.channels, Window<T>::kChannels);
  threads = threads_within_budget(threads, problem, window_bytes<T>(problem));
  const int64_t pieces = plan.planes.pieces_for(threads, blocks, 2);
  const double cached_rows = (1 << 20) / window_bytes<T>(problem) * problem.maps[0].height;
  plan.planes.for_each_piece(threads, blocks, pieces, [&](int64_t index, int block, Piece piece) {
    const Plane& plane = plan.planes[index];
    const Scratch<T> bins(int64_t{problem.bins()} * Window<T>::kChannels);
    // Bands that stay in the cache, but tall enough that few rows are copied twice.
    const double band = greater(cached_rows, 3. * plane.tallest);
    for (auto boxes = piece.of(plane.boxes); !boxes.empty();) {
      const auto end = std::ranges::partition_point(
          boxes, [&](const PlacedBox& placed) { return placed.bottom < boxes[0].bottom + band; });
      pool_boxes(problem, plan, plane, block * Window<T>::kChannels, {boxes.begin(), end},
                 bins.data());
      boxes = {end, boxes.end()};
    }
  });
}

// Each band of rows has one owner.
template <typename T>
void backward(const RoiProblem& problem, const Plan<T>& plan, const Threads& threads) {
  const FeatureMap& map = problem.maps[0];
  const int64_t blocks = ceil_div(problem.channels, Window<T>::kChannels);
  const int64_t to_fit = threads.count() * window_bytes<T>(problem) / scratch_budget(problem) + 1;
  const int64_t bands = greater(plan.planes.pieces_for(threads, blocks, 1), to_fit);
  plan.planes.for_each_piece(
      threads, blocks, lesser<int64_t>(bands, map.height),
      [&](int64_t index, int block, Piece band) {
        const Plane& plane = plan.planes[index];
        const int top = band.begin(map.height), end = band.end(map.height);
        const int channel = block * Window<T>::kChannels;
        Window<T> window(problem, plane, channel, {top, 0, end - 1, map.width - 1});
        window.clear();
        const int64_t size = int64_t{problem.bins()} * Window<T>::kChannels;
        const Scratch<T> bins(size);
        std::fill_n(bins.data(), size, T(0));
        const auto spread =
            window.channels <= kLanes<T> ? spread_box<1, T> : spread_box<Window<T>::kVectors, T>;
        for (const PlacedBox& placed : plane.near_rows(top, end)) {
          if (placed.top >= end) continue;
          with_bins(problem, placed.box, channel, window.channels, bins.data(),
                    [](auto... arguments) { gather_channels(arguments...); });
          spread(problem, plan.samples[placed.box], window, bins.data());
        }
        window.write();
      });
}

template <typename S>
void run(const RoiProblem& problem, Direction direction, const Threads& all_threads) {
  using T = Compute<S>;
  check_batch_indices<T>(problem);
  if (problem.channels == 0) return;
  const Plan<T> plan(problem, direction);
  const Threads threads = threads_worth_waking(all_threads, problem, direction);
  if (direction == Direction::kBackward) {
    advise_huge_pages(problem.maps[0].data, map_elements(problem) * sizeof(S));
    return backward(problem, plan, threads);
  }
  advise_huge_pages(problem.pooled, problem.boxes() * problem.pooled_per_box() * sizeof(S));
  plan.planes.fill_unplaced(problem, threads);
  forward(problem, plan, threads);
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const RotatedAlign& problem, const Threads& threads) {
  with_float_type(problem.dtype,
                  [&]<typename S>() { run<S>(problem, Direction::kForward, threads); });
}

template <>
void run_cpu<kIsa>(const RotatedAlignBackward& problem, const Threads& threads) {
  with_float_type(problem.dtype,
                  [&]<typename S>() { run<S>(problem, Direction::kBackward, threads); });
}

}  // namespace xla_ops

// roi_align with vectors along the boxes, for so few results a box that its geometry is most of the
// work. That needs a fixed sampling ratio and one map. Forward, the bits are those of a sweep.
#pragma once

#include "roi/planes.h"
#include "roi_align/geometry.h"
#include "runtime/gather.h"
#include "runtime/memory.h"

XLA_OPS_BEGIN_ISA

template <typename T>
class AcrossBoxes {
  static constexpr int kBoxes = 32, kMostRatio = 3, kMostBins = 4;

 public:
  static bool serves(const RoiProblem& problem) {
    return problem.sampling_ratio > 0 && problem.sampling_ratio <= kMostRatio &&
           problem.map_count == 1 &&
           greater(problem.pooled_height, problem.pooled_width) <= kMostBins;
  }

  // In nanoseconds.
  static double cost(const RoiProblem& problem) {
    const double taps = 2 * problem.sampling_ratio;
    return problem.boxes() * (6 + taps * (0.3 * (problem.pooled_height + problem.pooled_width) +
                                          0.4 * taps * problem.pooled_per_box()));
  }

  explicit AcrossBoxes(const RoiProblem& problem)
      : problem_(problem),
        taps_(2 * problem.sampling_ratio),
        pixel_step_(problem.channels_last ? problem.channels : 1),
        channel_step_(problem.channels_last ? 1 : problem.maps[0].pixels()) {}

  template <typename S>
  void forward(int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += kBoxes) {
      const int count = place_boxes(first, end);
      for_each_result([&](const Line& rows, const Line& columns, int channel, int64_t result) {
        const S* plane = static_cast<S*>(problem_.maps[0].data) + channel * channel_step_;
        T sums[kBoxes] = {};
        for (int j = 0; j < taps_; ++j) {
          if (!columns.is_used[j]) continue;
          T column[kBoxes] = {};
          for (int i = 0; i < taps_; ++i) {
            if (!rows.is_used[i]) continue;
            alignas(64) int64_t places[kBoxes];
            XLA_OPS_VECTORISE
            for (int b = 0; b < kBoxes; ++b) places[b] = rows.places[i][b] + columns.places[j][b];
            for (int b = 0; b < kBoxes; b += kLanes<T>)
              store(column + b, add_product(load(rows.weights[i] + b), gather(plane, places + b),
                                            load(column + b)));
          }
          for (int b = 0; b < kBoxes; b += kLanes<T>)
            store(sums + b,
                  add_product(load(columns.weights[j] + b), load(column + b), load(sums + b)));
        }
        S* to = static_cast<S*>(problem_.pooled) + first * problem_.pooled_per_box() + result;
        for (int b = 0; b < count; ++b) to[b * problem_.pooled_per_box()] = S(sums[b] + fills_[b]);
      });
    }
  }

  // Adds all boxes to `sums`, which are laid out as the map.
  template <typename S>
  void backward(T* sums) {
    for (int64_t first = 0; first < problem_.boxes(); first += kBoxes) {
      const int count = place_boxes(first, problem_.boxes());
      for_each_result([&](const Line& rows, const Line& columns, int channel, int64_t result) {
        const S* from =
            static_cast<S*>(problem_.pooled) + first * problem_.pooled_per_box() + result;
        T grads[kBoxes] = {}, *const plane = sums + channel * channel_step_;
        for (int b = 0; b < count; ++b) grads[b] = from[b * problem_.pooled_per_box()];
        for (int i = 0; i < taps_; ++i) {
          for (int j = 0; j < taps_ && rows.is_used[i]; ++j) {
            if (!columns.is_used[j]) continue;
            alignas(64) int64_t places[kBoxes];
            alignas(64) T terms[kBoxes];
            XLA_OPS_VECTORISE
            for (int b = 0; b < kBoxes; ++b) {
              const T weight = rows.weights[i][b] * columns.weights[j][b];
              places[b] = rows.places[i][b] + columns.places[j][b];
              terms[b] = weight != 0 ? weight * grads[b] : 0;
            }
            XLA_OPS_PRAGMA(GCC unroll 8)
            for (int b = 0; b < kBoxes; ++b) plane[places[b]] += terms[b];
          }
        }
      });
    }
  }

 private:
  // The taps of one row or column of bins. One with no weight is on the map, and must not count.
  struct alignas(64) Line {
    int64_t places[2 * kMostRatio][kBoxes];
    T weights[2 * kMostRatio][kBoxes];
    bool is_used[2 * kMostRatio];
  };

  XLA_OPS_INLINE static Vec<T> add_product(Vec<T> weights, Vec<T> values, Vec<T> sums) {
    return weights != 0 ? mul_add(weights, values, sums) : sums;
  }

  template <typename Visit>
  XLA_OPS_INLINE void for_each_result(Visit visit) const {
    const int64_t bin_step = pixel_step_, step = problem_.channels_last ? 1 : problem_.bins();
    for (int p = 0, bin = 0; p < problem_.pooled_height; ++p) {
      for (int q = 0; q < problem_.pooled_width; ++q, ++bin) {
        for (int c = 0; c < problem_.channels; ++c)
          visit(rows_[p], columns_[q], c, c * step + bin * bin_step);
      }
    }
  }

  [[gnu::noinline]] int place_boxes(int64_t first, int64_t end) {
    const FeatureMap& map = problem_.maps[0];
    const int count = lesser<int64_t>(end - first, kBoxes);
    alignas(64) T corners[4][kBoxes] = {}, is_on_map[kBoxes] = {};
    alignas(64) int64_t images[kBoxes] = {}, none[kBoxes] = {};
    for (int b = 0; b < count; ++b) {
      const Box<T> box = read_box<T>(problem_, first + b);
      fills_[b] = box.fill();
      if (box.kind != BoxKind::kOnMap) continue;
      corners[0][b] = box.y1, corners[1][b] = box.y2, corners[2][b] = box.x1,
      corners[3][b] = box.x2;
      is_on_map[b] = 1, images[b] = box.image * problem_.channels * map.pixels();
    }
    for (int p = 0; p < problem_.pooled_height; ++p)
      weigh(rows_[p], corners, p, problem_.pooled_height, map.height, is_on_map, images,
            map.width * pixel_step_);
    for (int q = 0; q < problem_.pooled_width; ++q)
      weigh(columns_[q], corners + 2, q, problem_.pooled_width, map.width, is_on_map, none,
            pixel_step_);
    return count;
  }

  // As AxisTaps does: a pixel's first tap takes the weights of all.
  void weigh(Line& line, const T (*ends)[kBoxes], int bin, int bins, int extent, const T* is_on_map,
             const int64_t* origins, int64_t step) const {
    const int ratio =
        greater(problem_.sampling_ratio, 1);  // So the compiler knows that it is fixed.
    alignas(64) int pixels[2 * kMostRatio][kBoxes];
    // In three loops, since the compiler gives up on one with so many choices.
    alignas(64) T starts[kBoxes], sizes[kBoxes], positions[kBoxes], counts[kBoxes];
    for (int b = 0, aligned = problem_.aligned; b < kBoxes; ++b) {
      const AxisSamples<T> axis(ends[0][b], ends[1][b], bins, extent, ratio, aligned);
      starts[b] = axis.start, sizes[b] = axis.bin_size;
    }
    for (int i = 0; i < ratio; ++i) {
      AxisSamples<T> axis;
      axis.grid = ratio;
      XLA_OPS_VECTORISE
      for (int b = 0; b < kBoxes; ++b) {
        axis.start = starts[b], axis.bin_size = sizes[b];
        const T at = axis.position(bin, i), exists = is_on_map[b];
        positions[b] = greater(at, T(0)), counts[b] = (at >= -1) & (at <= T(extent)) ? exists : 0;
      }
      XLA_OPS_VECTORISE
      for (int b = 0; b < kBoxes; ++b) {  // As `sample_at` does, with no branch.
        const int whole = positions[b], low = lesser(whole, extent - 1);
        const T fraction = (positions[b] - T(whole)) * (whole < extent - 1);
        const int high = low + (fraction > 0);
        const T of_low = (1 - fraction) * counts[b], of_high = fraction * counts[b];
        const bool falls = sizes[b] < 0;
        pixels[2 * i][b] = falls ? high : low, line.weights[2 * i][b] = falls ? of_high : of_low;
        pixels[2 * i + 1][b] = falls ? low : high,
                       line.weights[2 * i + 1][b] = falls ? of_low : of_high;
      }
    }
    for (int tap = 2; tap < taps_; ++tap) {
      for (int earlier = 0; earlier < tap / 2 * 2; ++earlier) {
        XLA_OPS_VECTORISE
        for (int b = 0; b < kBoxes; ++b) {
          const T kept = line.weights[earlier][b], own = line.weights[tap][b];
          const bool merges = (pixels[earlier][b] == pixels[tap][b]) & (kept != 0);
          line.weights[earlier][b] = merges ? kept + own : kept,
          line.weights[tap][b] = merges ? 0 : own;
        }
      }
    }
    const T share = T(1) / static_cast<T>(ratio);
    for (int tap = 0; tap < taps_; ++tap) {
      int used = 0;
      XLA_OPS_VECTORISE
      for (int b = 0; b < kBoxes; ++b) {
        line.places[tap][b] = origins[b] + pixels[tap][b] * step;
        used |= (line.weights[tap][b] *= share) != 0;
      }
      line.is_used[tap] = used;
    }
  }

  const RoiProblem& problem_;
  int taps_;
  int64_t pixel_step_, channel_step_;
  Line rows_[kMostBins], columns_[kMostBins];
  T fills_[kBoxes];
};

template <typename S>
void run_across_boxes(const RoiProblem& problem, Direction direction, const Threads& threads) {
  using T = Compute<S>;
  if (direction == Direction::kForward) {
    return threads.parallel_ranges(problem.boxes(), 1024, [&](int64_t begin, int64_t end) {
      AcrossBoxes<T>(problem).template forward<S>(begin, end);
    });
  }
  S* const gradient = static_cast<S*>(problem.maps[0].data);
  const int64_t size = map_elements(problem);
  const Scratch<T> wide(std::is_same_v<S, T> ? 0 : size);
  T* const sums = std::is_same_v<S, T> ? reinterpret_cast<T*>(gradient) : wide.data();
  std::fill_n(sums, size, T(0));
  AcrossBoxes<T>(problem).template backward<S>(sums);
  if constexpr (!std::is_same_v<S, T>) convert(sums, gradient, size);
}

XLA_OPS_END_ISA

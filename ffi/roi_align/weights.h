// roi_align as sparse matrices. Bilinear weights are separable, so for each channel
// pooled = Rows * map * Columns', and its gradient is Rows' * pooled * Columns.
#pragma once

#include <algorithm>
#include <vector>

#include "roi_align/geometry.h"

namespace xla_ops {

// One line of a sparse matrix.
template <typename T>
struct Taps {
  const int* indices;
  const T* weights;
  int count;
};

// The matrix of one axis, over the pixels that have any weight. Forward has a line for each bin,
// with taps that index `pixels`. Backward has a line for each of `pixels`, with taps that are bins.
template <typename T>
struct AxisWeights {
  int pixel_count;
  const int* pixels;
  const int *starts, *indices;
  const T* weights;

  Taps<T> line(int i) const {
    return {indices + starts[i], weights + starts[i], starts[i + 1] - starts[i]};
  }
};

template <typename T>
struct BoxWeights {
  AxisWeights<T> rows, columns;
};

// Holds the matrices of any number of boxes.
template <typename T>
class WeightStore {
 public:
  struct Place {
    size_t ints = 0, weights = 0;
  };

  Place end() const { return {ints_.size(), weights_.size()}; }
  int64_t bytes() const { return ints_.size() * sizeof(int) + weights_.size() * sizeof(T); }

  void truncate(Place place) {
    ints_.resize(place.ints);
    weights_.resize(place.weights);
  }

  Place append(const RoiProblem& problem, const Box<T>& box, Direction direction) {
    if (ints_.capacity() == 0) {
      ints_.reserve(256);
      weights_.reserve(128);
    }
    const Place place = end();
    append_axis(row_samples(problem, box), problem.pooled_height, direction);
    append_axis(column_samples(problem, box), problem.pooled_width, direction);
    return place;
  }

  BoxWeights<T> at(Place place) const {
    const AxisWeights<T> rows = read_axis(place);
    return {rows, read_axis(place)};
  }

 private:
  // An axis lies in ints_ as: pixel count, line count, pixels, line starts, tap indices.
  AxisWeights<T> read_axis(Place& place) const {
    const int* header = ints_.data() + place.ints;
    const int *starts = header + 2 + header[0], *indices = starts + header[1] + 1;
    const AxisWeights<T> axis{header[0], header + 2, starts, indices,
                              weights_.data() + place.weights};
    const int taps = starts[header[1]];
    place = {static_cast<size_t>(indices + taps - ints_.data()), place.weights + taps};
    return axis;
  }

  // Samples move one way along the axis, so a pixel that was seen before is among the last two.
  static int find_or_append(int* values, int begin, int& end, int value) {
    if (end > begin && values[end - 1] == value) return end - 1;
    if (end - 1 > begin && values[end - 2] == value) return end - 2;
    values[end] = value;
    return end++;
  }

  void append_axis(const AxisSamples<T>& axis, int bins, Direction direction) {
    // The forward matrix, with the samples of a bin merged and their mean folded in.
    int pixel_count = 0, tap_count = 0;
    const T share = T(1) / static_cast<T>(greater(axis.grid, 1));
    starts_.resize(bins + size_t{1});
    for (int bin = 0; bin < bins; ++bin) {
      const int first_tap = starts_[bin] = tap_count;
      const auto add = [&](int pixel, T weight) {
        const int slot = find_or_append(pixels_.data(), 0, pixel_count, pixel);
        taps_[tap_count] = 0;
        taps_[find_or_append(slots_.data(), first_tap, tap_count, slot)] += weight;
      };
      const SampleRange range = axis.samples_to_visit(bin);
      for (int i = range.begin; i < range.end; ++i) {
        const T at = axis.position(bin, i);
        if (!axis.on_map(at)) continue;
        if (tap_count + size_t{2} > taps_.size()) grow();
        const auto [low, fraction] = axis.sample_at(at);
        if (fraction > 0 && axis.bin_size < 0) add(low + 1, fraction);
        add(low, 1 - fraction);
        if (fraction > 0 && axis.bin_size >= 0) add(low + 1, fraction);
      }
    }
    starts_[bins] = tap_count;

    const int lines = direction == Direction::kForward ? bins : pixel_count;
    const Place place = end();
    truncate({place.ints + 3 + pixel_count + lines + tap_count, place.weights + tap_count});
    int* header = ints_.data() + place.ints;
    header[0] = pixel_count;
    header[1] = lines;
    int *starts = std::copy_n(pixels_.data(), pixel_count, header + 2),
        *indices = starts + lines + 1;
    T* weights = weights_.data() + place.weights;
    if (direction == Direction::kForward) {
      std::copy(starts_.begin(), starts_.end(), starts);
      std::copy_n(slots_.data(), tap_count, indices);
      for (int tap = 0; tap < tap_count; ++tap) weights[tap] = taps_[tap] * share;
      return;
    }
    // Its transpose, by a counting sort that fills each line from the end.
    for (int tap = 0; tap < tap_count; ++tap) ++starts[slots_[tap]];
    for (int line = 0; line < lines; ++line) starts[line + 1] += starts[line];
    for (int bin = bins - 1, tap = tap_count - 1; tap >= 0; --tap) {
      while (tap < starts_[bin]) --bin;
      const int to = --starts[slots_[tap]];
      indices[to] = bin;
      weights[to] = taps_[tap] * share;
    }
  }

  void grow() {
    const size_t size = 2 * taps_.size() + 64;
    require(size <= kMaxExtent, "a box has too many samples on the map");
    pixels_.resize(size);
    slots_.resize(size);
    taps_.resize(size);
  }

  std::vector<int> ints_;
  std::vector<T> weights_;
  // The axis being built.
  std::vector<int> starts_, pixels_, slots_;
  std::vector<T> taps_;
};

}  // namespace xla_ops

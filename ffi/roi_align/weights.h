// roi_align as sparse matrices. Bilinear weights are separable, so for each channel
// pooled = Rows * map * Columns', and its gradient is Rows' * pooled * Columns.
#pragma once

#include <algorithm>
#include <vector>

#include "roi/bins.h"
#include "roi_align/geometry.h"

namespace xla_ops {

// One line of a sparse matrix.
template <typename T>
struct Taps {
  const int* indices;
  const T* weights;
  int count;
};

enum class WeightForm {
  kByBin,     // A line for each bin, with taps that index `pixels`.
  kByPixel,   // Its transpose: a line for each of `pixels`, with taps that are bins.
  kBinMeans,  // As kByBin, for the whole-pixel bins of ps_roi_pool in place of samples.
};

// The matrix of one axis, over the pixels that have any weight.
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

  Place append(const RoiProblem& problem, const Box<T>& box, WeightForm form) {
    if (ints_.capacity() == 0) {
      ints_.reserve(256);
      weights_.reserve(128);
    }
    const Place place = end();
    if (form == WeightForm::kBinMeans) {
      append_axis(row_bins(problem, box, true), problem.pooled_height, form);
      append_axis(column_bins(problem, box, true), problem.pooled_width, form);
    } else {
      append_axis(row_samples(problem, box), problem.pooled_height, form);
      append_axis(column_samples(problem, box), problem.pooled_width, form);
    }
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

  // These call add(pixel, weight) for a bin, and return the share of its sum that the bin is.
  template <typename Add>
  static T add_bin(const AxisSamples<T>& axis, int bin, Add add) {
    const SampleRange range = axis.samples_to_visit(bin);
    for (int i = range.begin; i < range.end; ++i) {
      const T at = axis.position(bin, i);
      if (!axis.on_map(at)) continue;
      const auto [low, fraction] = axis.sample_at(at);
      if (fraction > 0 && axis.bin_size < 0) add(low + 1, fraction);
      add(low, 1 - fraction);
      if (fraction > 0 && axis.bin_size >= 0) add(low + 1, fraction);
    }
    return T(1) / static_cast<T>(greater(axis.grid, 1));
  }

  template <typename Add>
  static T add_bin(const AxisBins<T>& axis, int bin, Add add) {
    const PixelRange range = axis.pixels(bin);
    for (int pixel = range.begin; pixel < range.end; ++pixel) add(pixel, 1);
    return T(1) / static_cast<T>(greater(range.size(), 1));
  }

  template <typename Axis>
  void append_axis(const Axis& axis, int bins, WeightForm form) {
    // The matrix by bin, with the samples of a bin merged.
    int pixel_count = 0, tap_count = 0;
    starts_.resize(bins + size_t{1});
    for (int bin = 0; bin < bins; ++bin) {
      const int first_tap = starts_[bin] = tap_count;
      const T share = add_bin(axis, bin, [&](int pixel, T weight) {
        if (tap_count == std::ssize(taps_)) [[unlikely]]
          grow();
        const int slot = find_or_append(pixels_.data(), 0, pixel_count, pixel);
        taps_[tap_count] = 0;
        taps_[find_or_append(slots_.data(), first_tap, tap_count, slot)] += weight;
      });
      for (int tap = first_tap; tap < tap_count; ++tap) taps_[tap] *= share;
    }
    starts_[bins] = tap_count;

    const int lines = form != WeightForm::kByPixel ? bins : pixel_count;
    const Place place = end();
    truncate({place.ints + 3 + pixel_count + lines + tap_count, place.weights + tap_count});
    int* header = ints_.data() + place.ints;
    header[0] = pixel_count;
    header[1] = lines;
    int *starts = std::copy_n(pixels_.data(), pixel_count, header + 2),
        *indices = starts + lines + 1;
    T* weights = weights_.data() + place.weights;
    if (form != WeightForm::kByPixel) {
      std::copy(starts_.begin(), starts_.end(), starts);
      std::copy_n(slots_.data(), tap_count, indices);
      std::copy_n(taps_.data(), tap_count, weights);
      return;
    }
    // Its transpose, by a counting sort that fills each line from the end.
    for (int tap = 0; tap < tap_count; ++tap) ++starts[slots_[tap]];
    for (int line = 0; line < lines; ++line) starts[line + 1] += starts[line];
    for (int bin = bins - 1, tap = tap_count - 1; tap >= 0; --tap) {
      while (tap < starts_[bin]) --bin;
      const int to = --starts[slots_[tap]];
      indices[to] = bin;
      weights[to] = taps_[tap];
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

// roi_align as sparse matrices. Bilinear weights are separable, so for each channel
// pooled = Rows * map * Columns', and its gradient is Rows' * pooled * Columns.
#pragma once

#include <algorithm>
#include <vector>

#include "roi_align/axis_taps.h"

namespace xla_ops {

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
    taps_.build(problem, box, form != WeightForm::kBinMeans);
    append_axis(taps_.rows, problem.pooled_height, form);
    append_axis(taps_.columns, problem.pooled_width, form);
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

  void append_axis(const AxisTaps<T>& axis, int bins, WeightForm form) {
    const Taps<T> taps = axis.all();
    const int tap_count = taps.count;
    if (std::ssize(slots_) < tap_count)
      slots_.resize(2 * size_t(tap_count)), pixels_.resize(slots_.size());
    int pixel_count = 0;
    for (int tap = 0; tap < tap_count; ++tap)
      slots_[tap] = find_or_append(pixels_.data(), 0, pixel_count, taps.indices[tap]);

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
      std::copy_n(axis.starts(), bins + size_t{1}, starts);
      std::copy_n(slots_.data(), tap_count, indices);
      std::copy_n(taps.weights, tap_count, weights);
      return;
    }
    // Its transpose, by a counting sort that fills each line from the end.
    for (int tap = 0; tap < tap_count; ++tap) ++starts[slots_[tap]];
    for (int line = 0; line < lines; ++line) starts[line + 1] += starts[line];
    for (int bin = bins - 1, tap = tap_count - 1; tap >= 0; --tap) {
      while (tap < axis.starts()[bin]) --bin;
      const int to = --starts[slots_[tap]];
      indices[to] = bin;
      weights[to] = taps.weights[tap];
    }
  }

  std::vector<int> ints_;
  std::vector<T> weights_;
  // The box being added.
  BoxTaps<T> taps_;
  std::vector<int> pixels_, slots_;
};

}  // namespace xla_ops

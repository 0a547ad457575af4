// The pixels that one bin reads along one axis.
#pragma once

#include "roi/blocks.cuh"
#include "roi_align/geometry.h"

namespace xla_ops {

// Calls visit(sample, weights of its two pixels) for each sample in `range` that is on the map. The
// weights hold this axis's share of the bin's mean.
template <typename T, typename Visit>
__device__ void visit_samples(const AxisSamples<T>& axis, int bin, SampleRange range, Visit visit) {
  const T share = T(1) / static_cast<T>(greater(axis.grid, 1));
#pragma unroll 1
  for (int i = range.begin; i < range.end; ++i) {
    const T at = axis.position(bin, i);
    if (!axis.on_map(at)) continue;
    const Sample<T> sample = axis.sample_at(at);
    visit(sample, {(1 - sample.fraction) * share, sample.fraction * share});
  }
}

// Calls visit(pixel, weight) for each of those pixels, leaving out weights of 0.
template <typename T, typename Visit>
__device__ void visit_taps(const AxisSamples<T>& axis, int bin, SampleRange range, Visit visit) {
  visit_samples(axis, bin, range, [&](Sample<T> sample, const T(&weights)[2]) {
    visit(sample.low, weights[0]);
    if (sample.fraction > 0) visit(sample.low + 1, weights[1]);
  });
}

template <typename T, typename Visit>
__device__ void visit_taps(const AxisSamples<T>& axis, int bin, Visit visit) {
  visit_taps(axis, bin, axis.samples_to_visit(bin), visit);
}

// The bins that may read any of `count` pixels from `first`.
template <typename T>
__device__ SampleRange bins_reaching(const AxisSamples<T>& axis, int bins, int first, int count) {
  const T low = static_cast<T>(first) - 1, high = static_cast<T>(first) + static_cast<T>(count);
  const bool rising = axis.bin_size >= 0;
  const auto is_before = [&](int bin) {
    const T at = axis.position(bin, axis.grid - 1);
    return rising ? at < low : at > high;
  };
  const auto has_begun = [&](int bin) {
    const T at = axis.position(bin, 0);
    return rising ? at <= high : at >= low;
  };
  return {count_leading(bins, is_before), count_leading(bins, has_begun)};
}

// One bin's weights on the pixels from `first`. Gives whether it has any.
template <typename T, int kCount>
__device__ bool weigh_pixels(T (&weights)[kCount], const AxisSamples<T>& axis, int bin, int first) {
  const T from = static_cast<T>(first);
  const SampleRange range = axis.grid <= 4 ? SampleRange{0, axis.grid}
                                           : axis.samples_between(bin, from - 1, from + kCount);
#pragma unroll
  for (T& weight : weights) weight = 0;
  visit_samples(axis, bin, range, [&](Sample<T> sample, const T(&two)[2]) {
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      weights[i] += sample.low - first == i ? two[0] : sample.low - first == i - 1 ? two[1] : 0;
  });
  bool any = false;
#pragma unroll
  for (T weight : weights) any |= weight != 0;
  return any;
}

// Adds an outer product.
template <typename T, int kPixels, int kChannels>
__device__ void add_weighted(T (&sums)[kPixels][kChannels], const T (&weights)[kPixels],
                             const T (&terms)[kChannels]) {
#pragma unroll
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    if (weights[pixel] == 0) continue;  // Or an infinite term would leak as NaN.
#pragma unroll
    for (int i = 0; i < kChannels; ++i) sums[pixel][i] += weights[pixel] * terms[i];
  }
}

// The taps of one row or column of bins, with each pixel listed once.
template <typename T>
struct Line {
  static constexpr int kTaps = 16;

  int count;  // Above kTaps if they do not fit.
  int pixels[kTaps];
  T weights[kTaps];

  __device__ bool fits() const { return count <= kTaps; }

  __device__ void merge(const AxisSamples<T>& axis, int bin) {
    int used = 0;
    visit_taps(axis, bin, [&](int pixel, T weight) {
      if (used > kTaps) return;
      // Samples move one way, so a pixel that was seen before is among the last few.
      for (int i = used - 1; i >= greater(used - 3, 0); --i) {
        if (pixels[i] != pixel) continue;
        weights[i] += weight;
        return;
      }
      if (used < kTaps) pixels[used] = pixel, weights[used] = weight;
      ++used;
    });
    count = used;
  }
};

// The columns and then the rows that a block's bins lie in. `place` counts from its first bin.
template <typename T>
class Lines {
 public:
  // For the whole block, which must then meet at a barrier.
  __device__ void merge(const RoiProblem& problem, const Box<T>& box, const BoxPart& part) {
    const int width = problem.pooled_width, top = part.first_bin / width, line = block_thread();
    const int columns = lesser(width, part.bins);
    if (line < part.bins) {
      row_at_[line] = columns + (part.first_bin + line) / width - top;
      column_at_[line] = line % width;
    }
    if (line - columns > (part.first_bin + part.bins - 1) / width - top) return;
    const bool is_column = line < columns;
    lines_[line].merge(is_column ? column_samples(problem, box) : row_samples(problem, box),
                       is_column ? (part.first_bin + line) % width : top + line - columns);
  }

  __device__ const Line<T>& row(int place) const { return lines_[row_at_[place]]; }
  __device__ const Line<T>& column(int place) const { return lines_[column_at_[place]]; }

 private:
  Line<T> lines_[kMostBins + 2];
  int row_at_[kMostBins], column_at_[kMostBins];
};

}  // namespace xla_ops

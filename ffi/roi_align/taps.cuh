// The pixels that one bin reads along one axis.
#pragma once

#include "roi/blocks.cuh"
#include "roi_align/geometry.h"

namespace xla_ops {

// Calls visit(pixel, weight) for each side of each sample in `range`, leaving out weights of 0.
// The weights hold this axis's share of the bin's mean.
template <typename T, typename Visit>
__device__ void visit_taps(const AxisSamples<T>& axis, int bin, SampleRange range, Visit visit) {
  const T share = T(1) / static_cast<T>(greater(axis.grid, 1));
  for (int i = range.begin; i < range.end; ++i) {
    const T at = axis.position(bin, i);
    if (!axis.on_map(at)) continue;
    const Sample<T> sample = axis.sample_at(at);
    visit(sample.low, (1 - sample.fraction) * share);
    if (sample.fraction > 0) visit(sample.low + 1, sample.fraction * share);
  }
}

template <typename T, typename Visit>
__device__ void visit_taps(const AxisSamples<T>& axis, int bin, Visit visit) {
  visit_taps(axis, bin, axis.samples_to_visit(bin), visit);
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

// The pixels that one bin reads along one axis.
#pragma once

#include "roi_align/geometry.h"
#include "runtime/device.cuh"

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

}  // namespace xla_ops

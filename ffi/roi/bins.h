// The whole-pixel bins of roi_pool and ps_roi_pool, on one axis. The same on every platform.
#pragma once

#include "roi/box.h"

namespace xla_ops {

struct PixelRange {
  int begin, end;

  XLA_OPS_HOST_DEVICE int size() const { return end - begin; }
  XLA_OPS_HOST_DEVICE bool holds(int pixel) const { return begin <= pixel && pixel < end; }
};

template <typename T>
struct AxisBins {
  int start, limit;
  T bin_size;

  AxisBins() = default;

  // roi_pool counts the pixel at a box's end in. ps_roi_pool does not, and never reads the map's
  // last row or column.
  XLA_OPS_HOST_DEVICE AxisBins(T low, T high, int bins, int extent, bool position_sensitive)
      : start(rounded_to_nearest(low)), limit(extent - position_sensitive) {
    const int length = rounded_to_nearest(high) - start + !position_sensitive;
    bin_size = static_cast<T>(greater(length, 1)) / static_cast<T>(bins);
  }

  // Never inverted, and both ends rise with the bin.
  XLA_OPS_HOST_DEVICE PixelRange pixels(int bin) const {
    const auto on_map = [&](int offset) { return lesser(greater(start + offset, 0), limit); };
    return {on_map(static_cast<int>(rounded_product(static_cast<T>(bin), bin_size))),
            on_map(rounded_up(rounded_product(static_cast<T>(bin + 1), bin_size)))};
  }
};

template <typename T>
XLA_OPS_HOST_DEVICE AxisBins<T> row_bins(const RoiProblem& problem, const Box<T>& box,
                                         bool position_sensitive) {
  return {box.y1, box.y2, problem.pooled_height, problem.maps[0].height, position_sensitive};
}

template <typename T>
XLA_OPS_HOST_DEVICE AxisBins<T> column_bins(const RoiProblem& problem, const Box<T>& box,
                                            bool position_sensitive) {
  return {box.x1, box.x2, problem.pooled_width, problem.maps[0].width, position_sensitive};
}

}  // namespace xla_ops

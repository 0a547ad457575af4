// Where roi_align_rotated samples: as roi_align does, in the box's own axes.
#pragma once

#include "roi_align/geometry.h"
#include "runtime/angles.h"

namespace xla_ops {

template <typename T>
struct RotatedSamples {
  T x, y;  // The centre.
  Rotation<T> rotation;
  AxisSamples<T> down, across;

  RotatedSamples() = default;

  // The box must be on the map. Its corners hold the centre and then the sides.
  XLA_OPS_HOST_DEVICE RotatedSamples(const RoiProblem& problem, const Box<T>& box, int64_t index)
      : x(box.x1 - T(0.5)),
        y(box.y1 - T(0.5)),
        rotation(rotation_by(within_a_turn(problem.rois.get<T>(6 * index + 5)))),
        down(centred(box.y2, problem.pooled_height, problem.maps[0].height, problem)),
        across(centred(box.x2, problem.pooled_width, problem.maps[0].width, problem)) {}

  // Each sample's share of its bin.
  XLA_OPS_HOST_DEVICE T share() const { return 1 / greater(T(down.grid) * T(across.grid), T(1)); }

  // Calls visit(y, x) for each sample of a bin on the map. A huge box skips those far from it.
  template <typename Visit>
  XLA_OPS_ALWAYS_INLINE void for_each_sample(int row, int column, Visit visit) const {
    const T cos = rotation.cos, sin = rotation.sin;
    const SampleRange rows = near_map(down, row, sin, cos),
                      columns = near_map(across, column, cos, -sin);
    for (int i = rows.begin; i < rows.end && columns.begin < columns.end; ++i) {
      const T v = down.position(row, i);
      for (int j = columns.begin; j < columns.end; ++j) {
        const T u = across.position(column, j);
        const T at_x = x + (rounded_product(u, cos) + rounded_product(v, sin));
        const T at_y = y + (rounded_product(v, cos) - rounded_product(u, sin));
        if (across.on_map(at_x) && down.on_map(at_y))
          visit(down.sample_at(at_y), across.sample_at(at_x));
      }
    }
  }

 private:
  XLA_OPS_HOST_DEVICE static AxisSamples<T> centred(T length, int bins, int extent,
                                                    const RoiProblem& problem) {
    AxisSamples<T> axis;
    axis.start = -length / 2;
    axis.bin_size = length / static_cast<T>(bins);
    const int adaptive = greater(static_cast<int>(std::ceil(axis.bin_size)), 0);
    axis.grid = problem.sampling_ratio > 0 ? problem.sampling_ratio : adaptive;
    axis.extent = extent;
    return axis;
  }

  // Those within the map's shadow on an axis that points along (dx, dy).
  XLA_OPS_ALWAYS_INLINE SampleRange near_map(const AxisSamples<T>& axis, int bin, T dx,
                                             T dy) const {
    if (axis.grid <= 16) return {0, axis.grid};
    const T half_width = T(across.extent) / 2, half_height = T(down.extent) / 2;
    const T middle = (half_width - x) * dx + (half_height - y) * dy;
    const T reach = half_width * std::abs(dx) + half_height * std::abs(dy);
    const T margin = 3 + (std::abs(x) + std::abs(y) + reach) * T(0x1p-20);
    return axis.samples_between(bin, middle - reach - margin, middle + reach + margin);
  }
};

}  // namespace xla_ops

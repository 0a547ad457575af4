#pragma once

#include "points/clouds.h"
#include "runtime/angles.h"
#include "runtime/threads.h"

namespace xla_ops {

struct PointsInBoxes {
  Clouds clouds;
  int box_count;
  AnyFloats boxes;     // [clouds, box_count, 7]
  IndexBuffer owners;  // [clouds, points]
};

template <typename T>
struct HoldingBox {
  Point<T> centre, half;  // The first is NaN if anything is not finite.
  Rotation<T> rotation;

  XLA_OPS_HOST_DEVICE static HoldingBox read(const AnyFloats& boxes, int64_t index) {
    T at[7], taint = 0;
    XLA_OPS_UNROLL
    for (int i = 0; i < 7; ++i) at[i] = boxes.get<T>(7 * index + i), taint += at[i] - at[i];
    return {{at[0] + taint, at[1] + taint, at[2] + taint},
            {at[3] / 2, at[4] / 2, at[5] / 2},
            rotation_by(within_a_turn(degrees_of_yaw(at[6])))};
  }

  // Never a point that is not finite.
  XLA_OPS_ALWAYS_INLINE bool holds(const Point<T>& point) const {
    const T dx = point.x - centre.x, dy = point.y - centre.y;
    const T u = rounded_product(dx, rotation.cos) - rounded_product(dy, rotation.sin);
    const T v = rounded_product(dx, rotation.sin) + rounded_product(dy, rotation.cos);
    return (std::abs(u) < half.x) & (std::abs(v) < half.y) &
           (std::abs(point.z - centre.z) <= half.z);
  }
};

void run_without_vectors(const PointsInBoxes& problem, const Threads& threads);

}  // namespace xla_ops

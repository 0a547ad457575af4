// Where deform_conv2d samples. The CPU kernels work this out a vector at a time, in samples.h.
#pragma once

#include <cmath>

#include "deform_conv/problem.h"

namespace xla_ops {

// The corners are (y, x) to (y + 1, x + 1), and each that is off the map counts as 0. The slopes
// are those within this cell, which makes them the right-hand ones at whole positions.
template <typename T>
struct DeformSample {
  // Whether any corner can be on the map. If not, the value and its slopes are 0, or NaN if the
  // fractions are. No pixel is then read, and none gets a gradient.
  bool near_map;
  int y, x;  // From -1 up.
  T y_fraction, x_fraction;
};

template <typename T>
XLA_OPS_HOST_DEVICE DeformSample<T> deform_sample(const DeformProblem& problem, int tap_y,
                                                  int tap_x, T dy, T dx) {
  const T y = static_cast<T>(tap_y) + dy, x = static_cast<T>(tap_x) + dx;
  if (!(y >= -1 && y < static_cast<T>(problem.y.extent) && x >= -1 &&
        x < static_cast<T>(problem.x.extent))) {
    const T fraction = y != y || x != x ? kNaN<T> : T(0);
    return {false, 0, 0, fraction, fraction};
  }
  const T top = std::floor(y), left = std::floor(x);
  return {true, static_cast<int>(top), static_cast<int>(left), y - top, x - left};
}

}  // namespace xla_ops

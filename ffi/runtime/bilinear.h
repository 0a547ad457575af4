// A bilinear sample of a map that is surrounded by zeros. The same on every platform.
#pragma once

#include <cmath>

#include "runtime/scalar.h"

namespace xla_ops {

// The corners are (y, x) to (y + 1, x + 1), and each that is off the map counts as 0. The slopes
// are those within this cell, which makes them the right-hand ones at whole positions.
template <typename T>
struct BilinearCell {
  // Whether any corner can be on the map. If not, the value and its slopes are 0, or NaN if the
  // fractions are. No pixel is then read, and none gets a gradient.
  bool near_map;
  int y, x;  // From -1 up.
  T y_fraction, x_fraction;
};

// On the host it has no branch, so that a loop over it vectorises. On a GPU that form spills.
template <typename T>
XLA_OPS_ALWAYS_INLINE BilinearCell<T> bilinear_cell(T y, T x, int height, int width) {
#ifdef __CUDA_ARCH__
  if (!(y >= -1 && y < T(height) && x >= -1 && x < T(width))) {
    const T fraction = y != y || x != x ? kNaN<T> : T(0);
    return {false, 0, 0, fraction, fraction};
  }
  constexpr bool near_map = true;
#else
  const bool near_map = (y >= -1) & (y < T(height)) & (x >= -1) & (x < T(width));
#endif
  const T off_map = (y != y) | (x != x) ? kNaN<T> : T(0);
  const T top = std::floor(y), left = std::floor(x);
  return {near_map, static_cast<int>(near_map ? top : T(0)),
          static_cast<int>(near_map ? left : T(0)), near_map ? y - top : off_map,
          near_map ? x - left : off_map};
}

}  // namespace xla_ops

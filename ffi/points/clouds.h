// The points that every operator on point clouds takes.
#pragma once

#include "runtime/call.h"

namespace xla_ops {

template <typename T>
struct Point {
  T x, y, z;

  XLA_OPS_ALWAYS_INLINE bool is_finite() const { return (x - x) + (y - y) + (z - z) == 0; }
};

// Every kernel and reference form compares distances by just these roundings.
template <typename T>
XLA_OPS_ALWAYS_INLINE T squared_length(T x, T y, T z) {
  return (rounded_product(x, x) + rounded_product(y, y)) + rounded_product(z, z);
}

// Leading batch axes are flattened into `count`.
struct Clouds {
  int64_t count;
  int size, columns;
  AnyFloats points;      // [count, size, columns]
  const uint8_t* valid;  // [count, size], or null.

  // Its x is NaN if it is not valid.
  template <typename T>
  XLA_OPS_ALWAYS_INLINE Point<T> point(int64_t cloud, int index) const {
    const int64_t row = cloud * size + index, at = row * columns;
    const T x = points.get<T>(at), y = points.get<T>(at + 1), z = points.get<T>(at + 2);
    return {valid && !valid[row] ? kNaN<T> : x, y, z};
  }
};

// The first operand, and its flags if the call has an operand at `valid_at`.
Clouds parse_clouds(const Call& call, size_t valid_at, bool has_features = false);

// A `[..., rows, columns]` operand with the batch axes and the compute type of the points.
Array parse_rows(const Call& call, size_t index, const char* name, int columns);

}  // namespace xla_ops

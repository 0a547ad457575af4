// The order of boxes and their overlap. The same on every platform.
#pragma once

#include "nms/problem.h"

namespace xla_ops {

// Boxes are visited by rising key, then rising index.
template <typename T>
using ScoreKey = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

// The key of a box that `valid` or the score threshold removes. No score has it.
template <typename T>
inline constexpr ScoreKey<T> kRemoved = ~ScoreKey<T>{0};

// NaN comes first, and -0 equals +0.
template <typename T>
XLA_OPS_HOST_DEVICE ScoreKey<T> score_key(T score) {
  using Key = ScoreKey<T>;
  constexpr Key sign = ~(~Key{0} >> 1);
  const Key bits = bits_as<Key>(score), magnitude = bits & ~sign;
  const Key key = bits > sign ? bits : sign - 1 - magnitude;
  return magnitude > bits_as<Key>(kInfinity<T>) ? 0 : key;
}

// For any key but NaN's.
template <typename T>
XLA_OPS_HOST_DEVICE T score_of_key(ScoreKey<T> key) {
  constexpr ScoreKey<T> sign = ~(~ScoreKey<T>{0} >> 1);
  return bits_as<T>(key > sign ? key : sign - 1 - key);
}

// `index` counts the boxes of all images.
template <typename T>
XLA_OPS_HOST_DEVICE ScoreKey<T> key_of_box(const Nms& problem, int64_t index) {
  const T score = problem.scores.get<T>(index);
  if (problem.has_score_threshold && !(score > static_cast<T>(problem.score_threshold))) {
    return kRemoved<T>;
  }
  return problem.valid && !problem.valid[index] ? kRemoved<T> : score_key(score);
}

template <typename T>
struct Corners {
  T x1, y1, x2, y2;

  XLA_OPS_HOST_DEVICE T area() const { return rounded_product(x2 - x1, y2 - y1); }
};

template <typename T>
XLA_OPS_HOST_DEVICE Corners<T> read_corners(const AnyFloats& boxes, int64_t index) {
  return {boxes.get<T>(4 * index), boxes.get<T>(4 * index + 1), boxes.get<T>(4 * index + 2),
          boxes.get<T>(4 * index + 3)};
}

// A NaN coordinate makes an area NaN, so it does not matter which operand a minimum then gives.
template <typename T>
XLA_OPS_HOST_DEVICE T overlap_of(const Corners<T>& a, const Corners<T>& b) {
  const T width = greater(lesser(a.x2, b.x2) - greater(a.x1, b.x1), T(0));
  const T height = greater(lesser(a.y2, b.y2) - greater(a.y1, b.y1), T(0));
  return rounded_product(width, height);
}

template <typename T>
XLA_OPS_HOST_DEVICE T iou_of(const Corners<T>& a, const Corners<T>& b) {
  const T overlap = overlap_of(a, b);
  return overlap / (a.area() + b.area() - overlap);
}

// A box in three dimensions.
template <typename T>
struct Cuboid {
  Corners<T> base;
  T z1, z2;

  XLA_OPS_HOST_DEVICE T volume() const { return rounded_product(base.area(), z2 - z1); }
};

template <typename T>
XLA_OPS_HOST_DEVICE Cuboid<T> read_cuboid(const AnyFloats& boxes, int64_t index) {
  const auto at = [&](int column) { return boxes.get<T>(6 * index + column); };
  return {{at(0), at(1), at(3), at(4)}, at(2), at(5)};
}

template <typename T>
XLA_OPS_HOST_DEVICE T iou_of(const Cuboid<T>& a, const Cuboid<T>& b) {
  const T depth = greater(lesser(a.z2, b.z2) - greater(a.z1, b.z1), T(0));
  const T overlap = rounded_product(overlap_of(a.base, b.base), depth);
  return overlap / (a.volume() + b.volume() - overlap);
}

// Whether a box can neither drop another nor be dropped. IoU never exceeds 1, is NaN beside a NaN
// area, and is 0 or NaN beside a box that is empty, inverted or infinite.
template <typename T>
XLA_OPS_HOST_DEVICE bool is_inert(const Corners<T>& box, T threshold) {
  const T area = box.area();
  if (threshold < 0) return area != area;
  return !(threshold < 1 && box.x2 > box.x1 && area > 0 && area < kInfinity<T>);
}

}  // namespace xla_ops

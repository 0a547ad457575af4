// The IoU of rotated boxes, with no branch and the same bits on every platform.
//
// In the axes of the first box, clamp each point of the second's outline to the first. The clamped
// outline encloses just their overlap, so the area is the integral of x dy along it. Nothing is
// sorted or classified, so shared edges and corners are no special case. A 3-d box is such a
// footprint with a span along z.
#pragma once

#include "runtime/angles.h"

namespace xla_ops {

// All but the rotation are NaN if anything is not finite. An empty box has sides and area 0.
template <typename T>
struct RotatedBox {
  T x, y, half_width, half_height, degrees, area;
  Rotation<T> rotation;

  // Half the sides of the upright box around it.
  XLA_OPS_ALWAYS_INLINE T x_reach() const { return rotation.reach(half_width, half_height); }
  XLA_OPS_ALWAYS_INLINE T y_reach() const { return rotation.reach(half_height, half_width); }
};

template <typename T>
XLA_OPS_ALWAYS_INLINE RotatedBox<T> rotated_box(T x, T y, T width, T height, T degrees) {
  const T area = rounded_product(width, height);
  const T taint = (x - x) + (y - y) + (area - area) + (degrees - degrees);  // 0 or NaN.
  const T half = (area < T(1e-14) ? T(0) : T(0.5)) + taint;
  return {x + taint,
          y + taint,
          rounded_product(std::abs(width), half),
          rounded_product(std::abs(height), half),
          degrees + taint,
          (area < T(1e-14) ? T(0) : area) + taint,
          rotation_by(degrees)};
}

// Along z. All rotated boxes have the same one, which makes their volumes their areas.
template <typename T>
struct Span {
  T centre = 0, length = 1;
};

// How far each end of the second lies from the centre of the first.
template <typename T>
XLA_OPS_ALWAYS_INLINE T end_of(const Span<T>& a, const Span<T>& b, T side) {
  return (b.centre - a.centre) + rounded_product(b.length, side / 2);
}

template <typename T>
XLA_OPS_ALWAYS_INLINE T shared_length(const Span<T>& a, const Span<T>& b) {
  const T half = rounded_product(a.length, T(0.5));
  const T length = lesser(half, end_of(a, b, T(1))) - greater(-half, end_of(a, b, T(-1)));
  return lesser(greater(T(0), length), lesser(a.length, b.length));
}

// A row of `(cx, cy, w, h, degrees)`, or of `(x, y, z, dx, dy, dz, yaw)`.
template <typename T>
struct BoxRow {
  T x, y, width, height, degrees;
  Span<T> span;

  template <typename Column>
  XLA_OPS_ALWAYS_INLINE static BoxRow from(const Column& at, bool is_3d) {
    if (!is_3d) return {at(0), at(1), at(2), at(3), within_a_turn(at(4)), {}};
    const T z = at(2), volume = rounded_product(rounded_product(at(3), at(4)), at(5));
    const T x = at(0) + ((z - z) + (volume - volume));
    return {
        x, at(1), at(3), at(4), within_a_turn(degrees_of_yaw(at(6))), {z, greater(T(0), at(5))}};
  }

  XLA_OPS_ALWAYS_INLINE static BoxRow read(const AnyFloats& boxes, int64_t index, bool is_3d) {
    const int64_t start = index * (is_3d ? 7 : 5);
    return from([&](int i) { return boxes.get<T>(start + i); }, is_3d);
  }

  XLA_OPS_ALWAYS_INLINE RotatedBox<T> footprint() const {
    return rotated_box(x, y, width, height, degrees);
  }
};

template <typename T>
XLA_OPS_HOST_DEVICE RotatedBox<T> read_rotated_box(const AnyFloats& boxes, int64_t index) {
  return BoxRow<T>::read(boxes, index, false).footprint();
}

namespace rotated_detail {

template <typename T>
XLA_OPS_ALWAYS_INLINE T clamped(T value, T limit) {
  return lesser(greater(value, -limit), limit);
}

// The integral of clamped x over clamped y, from (x0, y0) to (x1, y1).
template <typename T>
XLA_OPS_ALWAYS_INLINE T edge_integral(T x0, T y0, T x1, T y1, T x_limit, T y_limit) {
  const T enter = clamped(y0, y_limit), leave = clamped(y1, y_limit);
  const T slope = (x1 - x0) / (y1 - y0);
  const T a = x0 + rounded_product(enter - y0, slope), b = x1 + rounded_product(leave - y1, slope);
  const T low = lesser(a, b), high = greater(a, b);
  const T from = clamped(low, x_limit), to = clamped(high, x_limit);
  // The lengths that lie left of the box, within it and right of it weigh their mean x.
  const T left = lesser(high, -x_limit) - lesser(low, -x_limit), within = to - from;
  const T right = greater(high, x_limit) - greater(low, x_limit), length = left + within + right;
  const T moment = rounded_product(right - left, x_limit) +
                   rounded_product(within, rounded_product(from + to, T(0.5)));
  const T mean = moment / length;
  const T term = rounded_product(leave - enter, length > 0 ? mean : from);
  return (leave != enter) & (term == term) ? term : T(0);
}

}  // namespace rotated_detail

// Boxes can meet in an area so small that it is rounded to 0. `most` is then still above 0: it is
// the smaller box's area, or 0 if they are apart. A bool here would keep loops from being
// vectorised.
template <typename T>
struct Overlap {
  T area, most;
};

// What both cover. It does not read the rotation of `b`.
template <typename T>
XLA_OPS_ALWAYS_INLINE Overlap<T> rotated_overlap(const RotatedBox<T>& a, const RotatedBox<T>& b) {
  constexpr auto times = [](T p, T q)
                             __attribute__((always_inline)) { return rounded_product(p, q); };
  const T dx = b.x - a.x, dy = b.y - a.y, w = a.half_width, h = a.half_height;
  const T x = times(dx, a.rotation.cos) - times(dy, a.rotation.sin);
  const T y = times(dx, a.rotation.sin) + times(dy, a.rotation.cos);
  // From the difference, so that parallel boxes are exactly so.
  const Rotation<T> turn = rotation_between(a.degrees, b.degrees);
  const T ux = times(b.half_width, turn.cos), uy = -times(b.half_width, turn.sin);
  const T vx = times(b.half_height, turn.sin), vy = times(b.half_height, turn.cos);

  const T x0 = x + (ux - vx), y0 = y + (uy - vy), x1 = x + (ux + vx), y1 = y + (uy + vy);
  const T x2 = x - (ux - vx), y2 = y - (uy - vy), x3 = x - (ux + vx), y3 = y - (uy + vy);
  using rotated_detail::edge_integral;
  const T sum = (edge_integral(x0, y0, x1, y1, w, h) + edge_integral(x2, y2, x3, y3, w, h)) +
                (edge_integral(x1, y1, x2, y2, w, h) + edge_integral(x3, y3, x0, y0, w, h));

  // Boxes that an axis of either separates get exactly 0.
  const T cos = std::abs(turn.cos), sin = std::abs(turn.sin);
  const T u = times(x, turn.cos) - times(y, turn.sin), v = times(x, turn.sin) + times(y, turn.cos);
  const bool meet = (std::abs(x) < w + (std::abs(ux) + std::abs(vx))) &
                    (std::abs(y) < h + (std::abs(uy) + std::abs(vy))) &
                    (std::abs(u) < b.half_width + (times(w, cos) + times(h, sin))) &
                    (std::abs(v) < b.half_height + (times(w, sin) + times(h, cos)));
  const T most = lesser(a.area, b.area);
  return {meet ? lesser(greater(sum, T(0)), most) : T(0), meet ? most : T(0)};
}

// What the overlap is divided by: the union, or the first area. NaN if either area is.
template <typename T>
XLA_OPS_ALWAYS_INLINE T whole_area(T overlap, T first, T second, bool over_first) {
  const T whole = (first - (over_first ? second - second : overlap)) + (over_first ? T(0) : second);
  return whole == 0 ? T(1) : whole;
}

template <typename T>
XLA_OPS_ALWAYS_INLINE T rotated_iou(const RotatedBox<T>& a, const RotatedBox<T>& b) {
  const T overlap = rotated_overlap(a, b).area;
  return overlap / whole_area(overlap, a.area, b.area, false);
}

// Of two boxes whose footprints have these areas and share `overlap`.
template <typename T>
XLA_OPS_ALWAYS_INLINE T iou_with_spans(T overlap, T first, T second, const Span<T>& a,
                                       const Span<T>& b, bool over_first) {
  const T shared = rounded_product(overlap, shared_length(a, b));
  return shared / whole_area(shared, rounded_product(first, a.length),
                             rounded_product(second, b.length), over_first);
}

// False only where the IoU is 0.
template <typename T>
XLA_OPS_ALWAYS_INLINE bool may_meet(const RotatedBox<T>& a, const RotatedBox<T>& b) {
  return !((std::abs(b.x - a.x) > a.x_reach() + b.x_reach()) |
           (std::abs(b.y - a.y) > a.y_reach() + b.y_reach()));
}

}  // namespace xla_ops

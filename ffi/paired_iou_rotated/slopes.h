// The gradient of a rotated IoU, with no branch.
//
// When a box changes, the overlap I grows by the integral of its outline's outward speed over the
// part of the outline that lies within the other box. In the box's own axes (u, v), with L the
// length of that part of an edge and M the integral of the position along it:
//
//   dI/du = L(right) - L(left)                dI/dwidth  = (L(right) + L(left)) / 2
//   dI/dv = L(bottom) - L(top)                dI/dheight = (L(bottom) + L(top)) / 2
//   dI/dradians = M(right) - M(left) - M(bottom) + M(top)
//
// An edge that lies on the other's outline counts half, which is midway between the one-sided
// slopes.
#pragma once

#include "box_iou_rotated/geometry.h"

namespace xla_ops {

// Along each member of a BoxRow.
template <typename T>
struct BoxSlopes {
  T x, y, width, height, degrees, centre, length;

  // Calls put(column, slope) for each column of the row that was given.
  template <typename Put>
  XLA_OPS_ALWAYS_INLINE void write(const Put& put, bool is_3d) const {
    put(0, x), put(1, y);
    if (is_3d) {
      put(2, centre), put(3, width), put(4, height), put(5, length);
      put(6, degrees * T(kDegreesPerYaw));
    } else {
      put(2, width), put(3, height), put(4, degrees);
    }
  }
};

namespace slopes_detail {

// The part [from, to] of an edge, which is counted with `weight`.
template <typename T>
struct Stretch {
  T from, to, weight = 1;

  // Keeps the t for which |start + t * step| <= limit.
  XLA_OPS_ALWAYS_INLINE void clip(T start, T step, T inverse_step, T limit) {
    const bool is_parallel = std::abs(step) < T(1e-30);
    const T a = (-limit - start) * inverse_step, b = (limit - start) * inverse_step;
    const T low = greater(from, lesser(a, b)), high = lesser(to, greater(a, b));
    from = is_parallel ? from : low, to = is_parallel ? to : high;
    const T off = std::abs(start), share = off < limit ? T(1) : off == limit ? T(0.5) : T(0);
    weight *= is_parallel ? share : T(1);
  }

  XLA_OPS_ALWAYS_INLINE T length() const { return to > from ? (to - from) * weight : T(0); }
  XLA_OPS_ALWAYS_INLINE T moment() const {
    return to > from ? length() * (from + to) * T(0.5) : T(0);
  }
};

}  // namespace slopes_detail

// Of the overlap, as `b` changes.
template <typename T>
XLA_OPS_ALWAYS_INLINE BoxSlopes<T> overlap_slopes(const RotatedBox<T>& a, const RotatedBox<T>& b,
                                                  Rotation<T> turn) {
  using slopes_detail::Stretch;
  const T dx = b.x - a.x, dy = b.y - a.y, w = b.half_width, h = b.half_height;
  const T x = rounded_product(dx, a.rotation.cos) - rounded_product(dy, a.rotation.sin);
  const T y = rounded_product(dx, a.rotation.sin) + rounded_product(dy, a.rotation.cos);
  const T cos = turn.cos, sin = turn.sin, over_cos = 1 / cos, over_sin = 1 / sin;
  const auto side = [&](T u) __attribute__((always_inline)) {
    Stretch<T> edge{-h, h};
    edge.clip(x + rounded_product(u, cos), sin, over_sin, a.half_width);
    edge.clip(y - rounded_product(u, sin), cos, over_cos, a.half_height);
    return edge;
  };
  const auto end = [&](T v) __attribute__((always_inline)) {
    Stretch<T> edge{-w, w};
    edge.clip(x + rounded_product(v, sin), cos, over_cos, a.half_width);
    edge.clip(y + rounded_product(v, cos), -sin, -over_sin, a.half_height);
    return edge;
  };
  const Stretch<T> left = side(-w), right = side(w), top = end(-h), bottom = end(h);
  const T u = right.length() - left.length(), v = bottom.length() - top.length();
  const T twist = (right.moment() - left.moment()) - (bottom.moment() - top.moment());
  return {u * b.rotation.cos + v * b.rotation.sin, v * b.rotation.cos - u * b.rotation.sin,
          (right.length() + left.length()) * T(0.5), (bottom.length() + top.length()) * T(0.5),
          twist * T(0.017453292519943295)};
}

template <typename T>
struct PairGradients {
  BoxSlopes<T> first, second;
};

// With W the union or the first volume, d(I / W) = (dI - (I / W) dW) / W. It is 0 for boxes apart.
// `in_union` is 1, or 0 for "iof".
template <typename T>
XLA_OPS_ALWAYS_INLINE PairGradients<T> iou_gradients(const BoxRow<T>& first,
                                                     const BoxRow<T>& second, T in_union, T grad) {
  const RotatedBox<T> a = first.footprint(), b = second.footprint();
  const Overlap<T> found = rotated_overlap(a, b);
  const T shared = shared_length(first.span, second.span), overlap = found.area * shared;
  const T most = shared > 0 ? found.most : T(0);
  const T whole =
      (a.area * first.span.length - in_union * overlap) + in_union * (b.area * second.span.length);
  const T iou = overlap / whole, scale = grad / whole, of_overlap = scale * (1 + in_union * iou);
  const T of_area = of_overlap * shared, of_length = of_overlap * found.area;
  // `top` and `bottom` say how far those ends of the shared span are the box's own.
  const auto of = [&](BoxSlopes<T> s, const BoxRow<T>& row, const RotatedBox<T>& box, T top,
                      T bottom, T of_volume) __attribute__((always_inline)) -> BoxSlopes<T> {
    const auto kept = [&](T slope)
                          __attribute__((always_inline)) { return most > 0 ? slope : T(0); };
    const T sign = row.width < 0 ? T(-1) : T(1), of_footprint = of_volume * row.span.length;
    return {kept(of_area * s.x),
            kept(of_area * s.y),
            kept(sign * (of_area * s.width + of_footprint * 2 * box.half_height)),
            kept(sign * (of_area * s.height + of_footprint * 2 * box.half_width)),
            kept(of_area * s.degrees),
            kept(of_length * (top - bottom)),
            kept(of_length * (top + bottom) * T(0.5) + of_volume * box.area)};
  };
  const auto within = [&](T side) __attribute__((always_inline)) {
    const T end = side * end_of(first.span, second.span, side), half = first.span.length / 2;
    return (end < half ? T(0.5) : T(0)) + (end <= half ? T(0.5) : T(0));
  };
  const T top = within(1), bottom = within(-1);
  const Rotation<T> turn = rotation_between(a.degrees, b.degrees);
  return {
      of(overlap_slopes(b, a, {turn.cos, -turn.sin}), first, a, 1 - top, 1 - bottom, -scale * iou),
      of(overlap_slopes(a, b, turn), second, b, top, bottom, -scale * iou * in_union)};
}

}  // namespace xla_ops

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

// Along x, y, the width, the height and the degrees.
template <typename T>
struct BoxSlopes {
  T x, y, width, height, degrees;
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

// With W the union or the first area, d(I / W) = (dI - (I / W) dW) / W. It is 0 for boxes apart.
// `first_sign` and `second_sign` are those of the widths as given. `in_union` is 1, or 0 for "iof".
template <typename T>
XLA_OPS_ALWAYS_INLINE PairGradients<T> iou_gradients(const RotatedBox<T>& a, const RotatedBox<T>& b,
                                                     T first_sign, T second_sign, T in_union,
                                                     T grad) {
  const Overlap<T> found = rotated_overlap(a, b);
  const T overlap = found.area, most = found.most;
  const T whole = (a.area - in_union * overlap) + in_union * b.area;
  const T iou = overlap / whole, scale = grad / whole, of_overlap = scale * (1 + in_union * iou);
  const auto of = [&](BoxSlopes<T> s, const RotatedBox<T>& box, T sign, T of_area)
                      __attribute__((always_inline)) -> BoxSlopes<T> {
    const auto kept = [&](T slope)
                          __attribute__((always_inline)) { return most > 0 ? slope : T(0); };
    return {kept(of_overlap * s.x), kept(of_overlap * s.y),
            kept(sign * (of_overlap * s.width + of_area * 2 * box.half_height)),
            kept(sign * (of_overlap * s.height + of_area * 2 * box.half_width)),
            kept(of_overlap * s.degrees)};
  };
  const Rotation<T> turn = rotation_between(a.degrees, b.degrees);
  return {of(overlap_slopes(b, a, {turn.cos, -turn.sin}), a, first_sign, -scale * iou),
          of(overlap_slopes(a, b, turn), b, second_sign, -scale * iou * in_union)};
}

}  // namespace xla_ops

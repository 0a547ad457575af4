// Sines and cosines of degrees: exact at multiples of 90, and the same bits on every platform.
#pragma once

#include <cmath>

#include "runtime/scalar.h"

namespace xla_ops {

template <typename T>
struct Rotation {
  T cos, sin;

  // How far a box with these half sides reaches along an axis, and a little more for rounding.
  XLA_OPS_ALWAYS_INLINE T reach(T along, T across) const {
    return along * std::abs(cos) + across * std::abs(sin) + (along + across) * T(1e-5);
  }
};

// A 3-d box's yaw is in radians, and turns the other way.
inline constexpr double kDegreesPerYaw = -57.29577951308232;

template <typename T>
XLA_OPS_ALWAYS_INLINE T degrees_of_yaw(T yaw) {
  return rounded_product(yaw, T(kDegreesPerYaw));
}

// Within 360 either way, with no rounding. NaN if it is not finite.
template <typename T>
XLA_OPS_HOST_DEVICE T within_a_turn(T degrees) {
  return std::abs(degrees) < 360 ? degrees : std::fmod(degrees, T(360));
}

// For a few turns at most, and a tiny `rest`. It has no branch, so that a loop over it vectorises.
template <typename T>
XLA_OPS_ALWAYS_INLINE Rotation<T> rotation_by(T degrees, T rest = T(-0.0)) {
  const T quarters = std::rint(rounded_product(degrees, T(1) / 90));
  const T x =
      rounded_product((degrees - rounded_product(quarters, T(90))) + rest, T(0.017453292519943295));
  const T square = rounded_product(x, x);
  // Taylor's series, which converge fast within an eighth of a turn.
  T cos = 1, sin = 1;
  XLA_OPS_UNROLL
  for (int n = sizeof(T) == 8 ? 16 : 10; n > 0; n -= 2) {
    cos = 1 - rounded_product(rounded_product(square, T(1) / (n * (n - 1))), cos);
    sin = 1 - rounded_product(rounded_product(square, T(1) / (n * (n + 1))), sin);
  }
  sin = rounded_product(sin, x);
  const int quadrant = static_cast<int>(quarters == quarters ? quarters : T(0));
  const T along = quadrant & 1 ? -sin : cos, across = quadrant & 1 ? cos : sin;
  return {quadrant & 2 ? -along : along, quadrant & 2 ? -across : across};
}

// The difference of 359.99 and -0.012 is rounded by far more than a thin box can bear, so what the
// rounding lost is found exactly, by Knuth's two-sum.
template <typename T>
XLA_OPS_ALWAYS_INLINE Rotation<T> rotation_between(T from, T to) {
  const T difference = to - from, part = difference - to;
  return rotation_by(difference, (to - (difference - part)) - (from + part));
}

}  // namespace xla_ops

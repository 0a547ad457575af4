// Which pixels a coordinate reads along one axis, and with what shares.
//
// A coordinate g on an axis of n pixels lies at (g + 1) span / 2 - shift, where the span is n and
// the shift 1/2, or n - 1 and 0 with aligned corners. Reflection folds that about both ends of the
// span. "Border" and "reflection" then clamp it to [0, n - 1], with slope 0 at and past either end,
// but for bicubic samples, which pad each tap instead.
#pragma once

#include <cmath>

#include "runtime/scalar.h"

namespace xla_ops {

// PyTorch's numbers.
enum class Interpolation { kBilinear, kNearest, kBicubic };
enum class Padding { kZeros, kBorder, kReflection };

XLA_OPS_HOST_DEVICE constexpr int taps_of(Interpolation mode) {
  return mode == Interpolation::kNearest ? 1 : mode == Interpolation::kBilinear ? 2 : 4;
}

template <typename T>
struct GridAxis {
  // Past this many pixels from the map, no tap is on it.
  static constexpr int kReach = 4;

  int side;
  T last, span, shift;
  T reach, tap_reach;  // How far from the map a position may lie, and a tap.

  XLA_OPS_HOST_DEVICE GridAxis(int side, bool aligned, Interpolation mode, Padding padding)
      : side(side),
        last(side - 1),
        span(aligned ? last : last + 1),
        shift(aligned ? 0 : T(0.5)),
        reach(padding == Padding::kZeros || mode == Interpolation::kBicubic ? kReach : 0),
        tap_reach(padding == Padding::kZeros ? kReach : 0) {}

  XLA_OPS_ALWAYS_INLINE T position(T coordinate) const {
    return rounded_product(coordinate + 1, span / 2) - shift;
  }

  // Turns `slope` round if the fold does.
  XLA_OPS_ALWAYS_INLINE T folded(T at, T& slope) const {
    const T distance = std::fabs(at + shift), period = 2 * greater(span, T(1));
    const T out = distance - rounded_product(std::floor(distance / period), period);
    slope = at < -shift ? -slope : slope;
    slope = out > period - out ? -slope : slope;
    return lesser(out, period - out) - shift;
  }
};

template <Interpolation kMode, typename T>
struct GridTaps {
  static constexpr int kCount = taps_of(kMode);

  bool is_nan;
  int pixels[kCount];                // They may be off the map.
  T shares[kCount], slopes[kCount];  // A slope is that of the share, along the coordinate.

  GridTaps() = default;

  XLA_OPS_ALWAYS_INLINE GridTaps(T coordinate, const GridAxis<T>& axis, bool reflects) {
    T slope = axis.span / 2;
    T at = std::fabs(coordinate) < kInfinity<T> ? axis.position(coordinate) : coordinate;
    is_nan = reflects ? !(std::fabs(at) < kInfinity<T>) : at != at;
    at = is_nan ? 0 : at;
    if (reflects) at = axis.folded(at, slope);
    slope = at > -axis.reach ? slope : 0;
    slope = at < axis.last + axis.reach ? slope : 0;
    at = lesser(greater(at, -axis.reach), axis.last + axis.reach);

    const T cell = std::floor(at), t = at - cell, u = 1 - t;
    if constexpr (kMode == Interpolation::kNearest) {
      pixels[0] = int(std::rint(at)), shares[0] = 1, slopes[0] = 0;
    } else if constexpr (kMode == Interpolation::kBilinear) {
      pixels[0] = int(cell), shares[0] = u, slopes[0] = -slope;
      pixels[1] = pixels[0] + 1, shares[1] = t, slopes[1] = slope;
    } else {
      // Keys's kernel with a = -0.75: (a + 2) s^3 - (a + 3) s^2 + 1 at a distance s below 1, and
      // a s (1 - s)^2 at a distance of 1 + s.
      shares[0] = T(-0.75) * t * u * u, slopes[0] = T(0.75) * u * (3 * t - 1) * slope;
      shares[1] = (T(1.25) * t - T(2.25)) * t * t + 1,
      slopes[1] = (T(3.75) * t - T(4.5)) * t * slope;
      shares[2] = (T(1.25) * u - T(2.25)) * u * u + 1,
      slopes[2] = (T(4.5) - T(3.75) * u) * u * slope;
      shares[3] = T(-0.75) * u * t * t, slopes[3] = T(0.75) * t * (1 - 3 * u) * slope;
      XLA_OPS_UNROLL
      for (int tap = 0; tap < 4; ++tap) {
        T pixel = cell + T(tap - 1), unused = 0;
        if (reflects) pixel = axis.folded(pixel, unused);
        pixels[tap] = int(lesser(greater(pixel, -axis.tap_reach), axis.last + axis.tap_reach));
      }
    }
  }

  XLA_OPS_ALWAYS_INLINE bool is_on_map(int tap, int side) const {
    return !is_nan & (unsigned(pixels[tap]) < unsigned(side));
  }
};

}  // namespace xla_ops

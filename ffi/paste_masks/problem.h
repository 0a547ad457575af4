// Resizes each mask to its box, as torchvision does. The geometry is the same on every platform.
#pragma once

#include <cmath>

#include "runtime/call.h"

namespace xla_ops {

// All leading axes are flattened into `count`.
struct Paste {
  int64_t count;
  int side, padding, height, width;
  AnyFloats masks;  // [count, side, side]
  AnyFloats boxes;  // [count, 4]
  bool is_binary;
  double threshold;
  FloatBuffer pasted;  // [count, height, width] in the masks' type, or bool if `is_binary`.

  int pixel_bytes() const { return is_binary ? 1 : pasted.element_bytes(); }

  // Every byte of the image outside a box.
  template <typename T>
  int background() const {
    return is_binary && 0 > static_cast<T>(threshold);
  }
};

// Two neighbours in a mask, of which one outside [0, side) is padding.
template <typename T>
struct Blend {
  int first, second;
  T fraction;

  XLA_OPS_ALWAYS_INLINE T of(T a, T b) const {
    return rounded_product(1 - fraction, a) + rounded_product(fraction, b);
  }
};

// A box along one axis, grown with its mask's padding and cut to whole pixels.
template <typename T>
struct PasteAxis {
  int begin = 0, end = 0;  // The pixels that it covers in the image.
  T origin, step;
  int last, padding;

  // `axis` is 0 for x and 1 for y.
  XLA_OPS_HOST_DEVICE PasteAxis(const Paste& problem, int64_t box, int axis)
      : last(problem.side + 2 * problem.padding - 1), padding(problem.padding) {
    const T low = problem.boxes.get<T>(4 * box + axis),
            high = problem.boxes.get<T>(4 * box + axis + 2);
    const T centre = rounded_product(high + low, T(0.5)), growth = T((last + 1.0) / problem.side);
    const T half = rounded_product(rounded_product(high - low, T(0.5)), growth);
    origin = std::trunc(centre - half);
    const T stop = std::trunc(centre + half) + 1;
    step = T(last + 1) / (stop - origin);
    if (!(stop - origin > 0 && stop - origin < kInfinity<T>)) return;
    const double size = axis == 0 ? problem.width : problem.height;
    begin = static_cast<int>(lesser(greater<double>(origin, 0), size));
    end = static_cast<int>(lesser(greater<double>(stop, 0), size));
  }

  XLA_OPS_ALWAYS_INLINE Blend<T> at(int pixel) const {
    const T place = greater(rounded_product(step, (T(pixel) - origin) + T(0.5)) - T(0.5), T(0));
    const int cell = static_cast<int>(lesser(place, T(last)));
    return {cell - padding, lesser(cell + 1, last) - padding, lesser(place - T(cell), T(1))};
  }
};

}  // namespace xla_ops

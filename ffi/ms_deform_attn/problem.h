// Multi-scale deformable attention, and DCNv3, which is attention on one level with a window.
// Leading batch axes are flattened into `images`.
#pragma once

#include "runtime/bilinear.h"
#include "runtime/call.h"

namespace xla_ops {

inline constexpr int kMaxLevels = 16;

struct Level {
  int height, width, start;  // `start` is its first pixel among those of all levels.
};

template <typename T>
struct PlanePoint {
  T x, y;
};

// Along one axis, in pixels: a sample lies at origin + gain * (tap + location).
template <typename T>
XLA_OPS_ALWAYS_INLINE T sample_position(T origin, T gain, T tap, T location) {
  return rounded_product(tap + location, gain) + origin;
}

// Each query is a pixel of DCNv3's result, and each point is a tap of its window.
struct SampleWindow {
  struct Axis {
    int taps, stride, dilation, padding;

    XLA_OPS_HOST_DEVICE int centre() const { return dilation * (taps - 1) / 2; }
  };

  Axis down, across;
  int result_width;  // 0 if there is no window.
  int skipped_tap;   // Past the last, if none is.
  double offset_scale;

  XLA_OPS_HOST_DEVICE explicit operator bool() const { return result_width != 0; }

  template <typename T>
  XLA_OPS_HOST_DEVICE PlanePoint<T> origin(int query) const {
    if (!*this) return {T(-0.5), T(-0.5)};
    const int row = query / result_width, column = query - row * result_width;
    return {T(column * across.stride - across.padding + across.centre()),
            T(row * down.stride - down.padding + down.centre())};
  }

  template <typename T>
  XLA_OPS_HOST_DEVICE PlanePoint<T> gain(Level level) const {
    if (!*this) return {T(level.width), T(level.height)};
    return {T(offset_scale), T(offset_scale)};
  }

  // Taps go column by column.
  template <typename T>
  XLA_OPS_HOST_DEVICE PlanePoint<T> tap(int point) const {
    if (!*this) return {0, 0};
    point += point >= skipped_tap;
    const int column = point / down.taps, row = point - column * down.taps;
    return {T(column * across.dilation - across.centre()), T(row * down.dilation - down.centre())};
  }
};

struct AttentionOperands {
  FloatBuffer value;      // [images, pixels, heads, depth]
  FloatBuffer locations;  // [images, queries, heads, level_count, points, 2] as (x, y)
  FloatBuffer weights;    // [images, queries, heads, level_count, points]
};

struct AttentionProblem {
  int64_t images;
  int pixels, heads, depth, queries, level_count, points;
  Level levels[kMaxLevels];
  // In place of `levels`, if `shape_columns` is not 0: [images, level_count, shape_columns], with
  // each level's height, its width and perhaps its start.
  IndexBuffer shapes;
  int shape_columns;
  bool raise_on_failure;  // CPU only: a GPU would have to synchronise.
  SampleWindow window;
  AttentionOperands operands;
  void* output;        // [images, queries, heads, depth] in the value's type, or its gradient.
  bool deterministic;  // CUDA only: the CPU always is.
  Workspace workspace;

  // Of one head of one query.
  XLA_OPS_HOST_DEVICE int samples() const { return level_count * points; }
  XLA_OPS_HOST_DEVICE int64_t channels() const { return int64_t{heads} * depth; }

  XLA_OPS_HOST_DEVICE int64_t shape(int64_t image, int level, int column) const {
    return shapes.get((image * level_count + level) * shape_columns + column);
  }

  // Whether an image's levels follow one another, and fill the value. If not, each of its samples
  // counts as one at NaN.
  XLA_OPS_HOST_DEVICE bool has_sound_shapes(int64_t image) const {
    int64_t start = 0;
    for (int level = 0; level < level_count; ++level) {
      const int64_t height = shape(image, level, 0), width = shape(image, level, 1);
      if (lesser(height, width) < 1 || greater(greater(height, width), start) > pixels)
        return false;
      if (shape_columns == 3 && shape(image, level, 2) != start) return false;
      start += height * width;
    }
    return start == pixels;
  }
};

struct Attention : AttentionProblem {};

struct AttentionBackward : AttentionProblem {
  AttentionOperands gradients;

  XLA_OPS_HOST_DEVICE bool wants_samples() const {
    return gradients.locations || gradients.weights;
  }

  // With no channels no sample is used, so a NaN one spoils nothing. Calls clear(data, bytes).
  template <typename Clear>
  void clear_sample_gradients(Clear clear) const {
    const int64_t count = images * queries * heads * samples();
    if (count == 0) return;
    if (gradients.locations)
      clear(gradients.locations.data, 2 * count * bytes_of(gradients.locations.dtype));
    if (gradients.weights) clear(gradients.weights.data, count * bytes_of(gradients.weights.dtype));
  }
};

// For handlers. The first checks the types and takes the buffers, and leaves all sizes to its
// caller.
AttentionProblem attention_on(const Call& call, const Array& value, const Array& locations,
                              const Array& weights, const Array& output);
AttentionBackward with_gradients(const Call& call, AttentionProblem problem);

// At a position in pixels. Corners go row by row.
template <typename T>
struct AttentionSample {
  BilinearCell<T> cell;
  Level level;

  XLA_OPS_ALWAYS_INLINE AttentionSample(T x, T y, Level level)
      : cell(bilinear_cell(y, x, level.height, level.width)), level(level) {}

  // Among the pixels of all levels, or -1 if it is off the map.
  XLA_OPS_ALWAYS_INLINE int pixel(int corner) const {
    const unsigned y = cell.y + corner / 2, x = cell.x + corner % 2;
    const bool on_map = cell.near_map & (y < unsigned(level.height)) & (x < unsigned(level.width));
    return int(level.start + y * level.width + x) | (int{on_map} - 1);
  }

  XLA_OPS_ALWAYS_INLINE T share(int corner) const {
    return (corner / 2 ? cell.y_fraction : 1 - cell.y_fraction) *
           (corner % 2 ? cell.x_fraction : 1 - cell.x_fraction);
  }
};

template <typename T>
struct SampleGradients {
  T x, y, weight;
};

// A sample adds weight * v, where v is bilinear in the fractions (fy, fx) of its position.
// With each corner's pixel replaced by its product with the result's gradient:
//
//   d/dweight = v      d/dx = weight x_gain dv/dfx      d/dy = weight y_gain dv/dfy
template <typename T>
XLA_OPS_ALWAYS_INLINE SampleGradients<T> sample_gradients(T y_fraction, T x_fraction, T y_gain,
                                                          T x_gain, T weight, T top_left,
                                                          T top_right, T bottom_left,
                                                          T bottom_right) {
  const T top = (1 - x_fraction) * top_left + x_fraction * top_right;
  const T bottom = (1 - x_fraction) * bottom_left + x_fraction * bottom_right;
  const T across =
      (1 - y_fraction) * (top_right - top_left) + y_fraction * (bottom_right - bottom_left);
  return {weight * x_gain * across, weight * y_gain * (bottom - top),
          (1 - y_fraction) * top + y_fraction * bottom};
}

}  // namespace xla_ops

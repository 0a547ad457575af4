// Multi-scale deformable attention. Leading batch axes are flattened into `images`.
#pragma once

#include "runtime/bilinear.h"
#include "runtime/call.h"

namespace xla_ops {

inline constexpr int kMaxLevels = 16;

struct Level {
  int height, width, start;  // `start` is its first pixel among those of all levels.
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

// Corners go row by row.
template <typename T>
struct AttentionSample {
  BilinearCell<T> cell;
  Level level;

  XLA_OPS_ALWAYS_INLINE AttentionSample(T x, T y, Level level)
      : cell(bilinear_cell(rounded_product(y, T(level.height)) - T(0.5),
                           rounded_product(x, T(level.width)) - T(0.5), level.height, level.width)),
        level(level) {}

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

// A sample adds weight * v, where v is bilinear in the fractions (fy, fx) of (y H - 0.5, x W -
// 0.5). With each corner's pixel replaced by its product with the result's gradient:
//
//   d/dweight = v      d/dx = weight W dv/dfx      d/dy = weight H dv/dfy
template <typename T>
XLA_OPS_ALWAYS_INLINE SampleGradients<T> sample_gradients(T y_fraction, T x_fraction, T height,
                                                          T width, T weight, T top_left,
                                                          T top_right, T bottom_left,
                                                          T bottom_right) {
  const T top = (1 - x_fraction) * top_left + x_fraction * top_right;
  const T bottom = (1 - x_fraction) * bottom_left + x_fraction * bottom_right;
  const T across =
      (1 - y_fraction) * (top_right - top_left) + y_fraction * (bottom_right - bottom_left);
  return {weight * width * across, weight * height * (bottom - top),
          (1 - y_fraction) * top + y_fraction * bottom};
}

}  // namespace xla_ops

// RoI align in three dimensions. Each axis follows roi_align/geometry.h, and they go (z, y, x).
#pragma once

#include "roi_align/geometry.h"

namespace xla_ops {

// Leading batch axes are flattened into groups. A box's batch index counts within its group.
// A forward call reads `input` and writes `pooled`; a backward call does the reverse.
struct VolumeProblem {
  DType dtype;
  bool channels_last;
  int64_t groups, images, boxes_per_group;
  int channels, sides[3], bins[3];
  AnyFloats rois;  // [groups * boxes_per_group, 7]
  void* input;     // [groups * images, channels, sides...], or with channels last.
  void* pooled;    // [boxes, channels, bins...], or with channels last.
  double spatial_scale;
  int sampling_ratio;
  bool aligned;
  bool raise_on_bad_index;  // CPU only: a GPU would have to synchronise.
  Workspace workspace;

  XLA_OPS_HOST_DEVICE int64_t boxes() const { return groups * boxes_per_group; }
  XLA_OPS_HOST_DEVICE int voxels() const { return sides[0] * sides[1] * sides[2]; }
  XLA_OPS_HOST_DEVICE int all_bins() const { return bins[0] * bins[1] * bins[2]; }
};

struct VolumeAlign : VolumeProblem {};
struct VolumeAlignBackward : VolumeProblem {};

struct VolumeBox {
  BoxKind kind;
  int image;  // Within its group, or -1 unless it is on a map.

  template <typename T>
  XLA_OPS_HOST_DEVICE T fill() const {
    return kind == BoxKind::kOnMap || kind == BoxKind::kPadding ? T(0) : kNaN<T>;
  }
};

template <typename T>
XLA_OPS_HOST_DEVICE T scaled_coordinate(const VolumeProblem& problem, int64_t box, int column) {
  return rounded_product(problem.rois.get<T>(7 * box + column), T(problem.spatial_scale));
}

// By the rules of `read_box`.
template <typename T>
XLA_OPS_HOST_DEVICE VolumeBox read_volume_box(const VolumeProblem& problem, int64_t box) {
  const T image = problem.rois.get<T>(7 * box);
  if (image > -2 && image <= -1) return {BoxKind::kPadding, -1};
  if (!(image > -1 && image < T(0x1p31)) || static_cast<int>(image) >= problem.images)
    return {BoxKind::kBadIndex, -1};
  for (int column = 1; column < 7; ++column) {
    const T at = scaled_coordinate<T>(problem, box, column);
    if (!(at >= T(-0x1p24) && at <= T(0x1p24))) return {BoxKind::kBadCoordinates, -1};
  }
  return {BoxKind::kOnMap, static_cast<int>(image)};
}

template <typename T>
XLA_OPS_HOST_DEVICE AxisSamples<T> samples_along(const VolumeProblem& problem, int64_t box,
                                                 int axis) {
  return {scaled_coordinate<T>(problem, box, 3 - axis),
          scaled_coordinate<T>(problem, box, 6 - axis),
          problem.bins[axis],
          problem.sides[axis],
          problem.sampling_ratio,
          problem.aligned};
}

}  // namespace xla_ops

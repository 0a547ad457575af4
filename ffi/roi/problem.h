// What all RoI operators share: feature maps, boxes, and one pooled block for each box.
#pragma once

#include "runtime/call.h"

namespace xla_ops {

inline constexpr int kMaxMaps = 8;
inline constexpr int kMaxSamplingRatio = 1024;

struct FeatureMap {
  void* data;  // [groups * images, channels, height, width], or with channels last.
  int height, width;
  double scale;

  XLA_OPS_HOST_DEVICE int64_t pixels() const { return int64_t{height} * width; }
};

// Leading batch axes are flattened into groups. A box's batch index counts within its group.
// A forward call reads the maps and writes `pooled`; a backward call does the reverse.
struct RoiProblem {
  DType dtype;
  bool channels_last;
  int64_t groups, images, boxes_per_group;
  int channels, pooled_channels, pooled_height, pooled_width;
  int roi_columns;  // 5, or 6 for rotated boxes.
  AnyFloats rois;   // [groups * boxes_per_group, roi_columns]
  void* pooled;     // [boxes, pooled_channels, pooled_height, pooled_width], or with channels last.

  int map_count;
  FeatureMap maps[kMaxMaps];
  // With several maps, a box reads map i if area_bounds[i] <= area < area_bounds[i + 1]. A bound
  // that is NaN is never reached.
  double area_bounds[kMaxMaps + 1];

  int sampling_ratio;
  bool aligned;
  bool raise_on_bad_index;  // CPU only: a GPU would have to synchronise.
  bool deterministic;       // CUDA only: the CPU always is.
  Workspace workspace;

  XLA_OPS_HOST_DEVICE int64_t boxes() const { return groups * boxes_per_group; }
  XLA_OPS_HOST_DEVICE int64_t all_images() const { return groups * images; }
  XLA_OPS_HOST_DEVICE int bins() const { return pooled_height * pooled_width; }
  XLA_OPS_HOST_DEVICE int64_t pooled_per_box() const { return int64_t{pooled_channels} * bins(); }
};

enum class Direction { kForward, kBackward };

struct RoiOptions {
  bool multiscale = false;
  bool position_sensitive = false;
  bool rotated = false;
  size_t extra_results = 0;  // Between the pooled result or the gradients and the workspace.
};

// Forward is (rois, maps...) -> (pooled, ...). Backward is (rois, pooled, ...) -> (maps...).
RoiProblem parse_roi_call(const Call& call, Direction direction, RoiOptions options = {});

}  // namespace xla_ops

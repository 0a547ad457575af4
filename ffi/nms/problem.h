#pragma once

#include "runtime/call.h"

namespace xla_ops {

// Leading batch axes are flattened into `images`.
struct Nms {
  int64_t images;
  int boxes_per_image;
  int limit;       // The length of an image's row of `indices`.
  bool in_double;  // The compute type.
  bool rotated;
  AnyFloats boxes;       // [images, boxes_per_image, 4], or 5 if rotated.
  AnyFloats scores;      // [images, boxes_per_image]
  AnyLabels classes;     // Likewise, or null.
  const uint8_t* valid;  // Likewise, or null.
  double iou_threshold;
  bool has_score_threshold;
  double score_threshold;

  IndexBuffer indices;  // [images, limit], padded with -1.
  IndexBuffer counts;   // [images]
  Workspace workspace;
};

// (boxes, scores[, classes][, valid]) -> (indices, count). The types tell the optional two apart.
Nms parse_nms_call(const Call& call, bool rotated);

}  // namespace xla_ops

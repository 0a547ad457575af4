#pragma once

#include "runtime/call.h"
#include "runtime/kernel.h"

namespace xla_ops {

// Each is the number of a box's columns.
enum class BoxForm { kUpright = 4, kRotated = 5, kVolumetric = 6 };

// Leading batch axes are flattened into `images`.
struct Nms {
  int64_t images;
  int boxes_per_image;
  int limit;       // The length of an image's row of `indices`.
  bool in_double;  // The compute type.
  BoxForm form;
  AnyFloats boxes;       // [images, boxes_per_image, columns]
  AnyFloats scores;      // [images, boxes_per_image]
  AnyLabels classes;     // Likewise, or null.
  const uint8_t* valid;  // Likewise, or null.
  double iou_threshold;
  bool has_score_threshold;
  double score_threshold;
  // A row for each image in place of the attributes, or null. It starts with `iou_threshold`.
  AnyFloats thresholds;
  int thresholds_each;

  IndexBuffer indices;  // [images, limit], padded with -1.
  IndexBuffer counts;   // [images]
  Workspace workspace;

  template <typename T>
  XLA_OPS_HOST_DEVICE T threshold(int64_t image, int place, double attribute) const {
    return thresholds.data ? thresholds.get<T>(image * thresholds_each + place)
                           : static_cast<T>(attribute);
  }

  template <typename T>
  XLA_OPS_HOST_DEVICE T iou_limit(int64_t image) const {
    return threshold<T>(image, 0, iou_threshold);
  }
};

// (boxes, scores[, classes][, valid][, thresholds]) -> (indices, count). The types tell the
// optional three apart.
Nms parse_nms_call(const Call& call, BoxForm form, int thresholds_each = 1);

// All but the first operand, which has `count` things for each image.
Nms parse_candidates(const Call& call, Shape batch, int64_t count, int thresholds_each = 1);

// On CUDA, where `problem.boxes` is [images, count, count] flags: whether each two overlap too
// much.
void suppress_by_table(const Nms& problem, Stream stream);

}  // namespace xla_ops

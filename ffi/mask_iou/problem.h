// The overlap of masks, and NMS on it. Leading batch axes are flattened into `images`.
#pragma once

#include "nms/problem.h"

namespace xla_ops {

// [images, count, pixels]. Any byte but 0 is set.
struct MaskSet {
  const uint8_t* data;
  int count, pixels;
};

struct MaskIou {
  int64_t images;
  MaskSet first, second;
  float* iou;  // [images, first.count, second.count]
  Workspace workspace;
};

struct MaskNms {
  MaskSet masks;
  Nms candidates;  // With no boxes.
};

// From numbers of pixels.
template <typename T>
XLA_OPS_HOST_DEVICE T iou_of_counts(int overlap, int first, int second) {
  return T(overlap) / T(greater(first + (second - overlap), 1));
}

}  // namespace xla_ops

// A candidate is a box and a class, and its index is box * class_count + class.
#pragma once

#include "nms/geometry.h"

namespace xla_ops {

// `boxes` and `valid` may have an entry for each class. Of `Nms`, `classes` is not used.
struct MulticlassNms : Nms {
  int class_count;
  bool boxes_by_class, valid_by_class;
  // In `scores`: where an image's first one is, and how far apart images, boxes and classes are.
  // One of the last two is 1.
  int64_t first_score, image_step, box_step, class_step;
  int max_candidates;
  bool multi_label, class_agnostic;
  IndexBuffer labels;  // [images, limit], padded with -1.

  template <typename T>
  XLA_OPS_HOST_DEVICE T score_floor(int64_t image) const {
    return threshold<T>(image, 1, score_threshold);
  }

  XLA_OPS_HOST_DEVICE int64_t score_place(int64_t image, int box, int label) const {
    return first_score + image * image_step + box * box_step + label * class_step;
  }

  XLA_OPS_HOST_DEVICE int64_t place_in(bool by_class, int64_t image, int box, int label) const {
    const int64_t row = image * boxes_per_image + box;
    return by_class ? row * class_count + label : row;
  }

  XLA_OPS_HOST_DEVICE bool is_valid(int64_t image, int box, int label) const {
    return valid == nullptr || valid[place_in(valid_by_class, image, box, label)];
  }

  template <typename T>
  XLA_OPS_HOST_DEVICE Corners<T> corners(int64_t image, int box, int label) const {
    return read_corners<T>(boxes, place_in(boxes_by_class, image, box, label));
  }
};

}  // namespace xla_ops

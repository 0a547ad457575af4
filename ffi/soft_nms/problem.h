#pragma once

#include <cmath>

#include "nms/geometry.h"

namespace xla_ops {

struct SoftNms : Nms {
  bool gaussian;
  double sigma, min_score;
  bool keep_best;     // Whether an image's best box is kept even below `min_score`, as in mmcv.
  void* kept_scores;  // [images, limit] in the compute type, padded with 0.

  // With that image's row of `thresholds`, if there are any.
  template <typename T>
  XLA_OPS_HOST_DEVICE SoftNms of_image(int64_t image) const {
    SoftNms own = *this;
    own.iou_threshold = iou_limit<T>(image);
    own.sigma = threshold<T>(image, 1, sigma);
    own.min_score = threshold<T>(image, 2, min_score);
    return own;
  }
};

// Whether an image whose best box has this score keeps nothing.
template <typename T>
XLA_OPS_HOST_DEVICE bool keeps_nothing(const SoftNms& problem, T best_score) {
  return !problem.keep_best && best_score < static_cast<T>(problem.min_score);
}

// What taking `best` multiplies the score of `box` by. A NaN IoU changes nothing.
template <typename T>
XLA_OPS_HOST_DEVICE T decay(const SoftNms& problem, const Corners<T>& best, const Corners<T>& box) {
  const T iou = iou_of(best, box);
  if (!(iou > 0)) return 1;
  if (problem.gaussian) return std::exp(-rounded_product(iou, iou) / static_cast<T>(problem.sigma));
  return iou >= static_cast<T>(problem.iou_threshold) ? 1 - iou : T(1);
}

}  // namespace xla_ops

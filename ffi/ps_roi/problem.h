// The position-sensitive operators: result (c, p, q) reads channel (c * PH + p) * PW + q.
#pragma once

#include "roi/problem.h"

namespace xla_ops {

struct PsRoiProblem : RoiProblem {
  // ps_roi_align takes the samples of aligned roi_align (roi_align/geometry.h). ps_roi_pool takes
  // the mean of whole pixels (roi/bins.h).
  bool sampled;
};

struct PsRoi : PsRoiProblem {};
struct PsRoiBackward : PsRoiProblem {};

}  // namespace xla_ops

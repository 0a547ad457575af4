#pragma once

#include "roi/problem.h"

namespace xla_ops {

// `argmax` is shaped as `pooled`, and holds y * width + x, or -1.
struct RoiPool : RoiProblem {
  int32_t* argmax;  // Null if only the values are wanted.
};

// Entries of `argmax` that are off the map, and boxes that are on none, give no gradient.
struct RoiPoolBackward : RoiProblem {
  const int32_t* argmax;
};

}  // namespace xla_ops

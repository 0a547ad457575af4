#pragma once

#include "runtime/call.h"

namespace xla_ops {

// All leading axes are flattened into `pairs`.
struct PairedIou {
  int64_t pairs;
  bool is_3d;
  bool over_first;       // Divides by the first box's area, not the union.
  FloatBuffer boxes[2];  // [pairs, 5 or 7]
  FloatBuffer iou;       // [pairs] in the compute type. In backward, its gradient.
};

struct PairedIouBackward : PairedIou {
  FloatBuffer gradients[2];
};

}  // namespace xla_ops

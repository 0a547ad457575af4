#pragma once

#include "roi/problem.h"

namespace xla_ops {

struct RotatedAlign : RoiProblem {};
struct RotatedAlignBackward : RoiProblem {};

}  // namespace xla_ops

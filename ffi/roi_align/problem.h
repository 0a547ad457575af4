#pragma once

#include "roi/problem.h"

namespace xla_ops {

struct RoiAlign : RoiProblem {};
struct RoiAlignBackward : RoiProblem {};

}  // namespace xla_ops

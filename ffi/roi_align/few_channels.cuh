// roi_align with threads along the bins, for when they cannot run along channels.
#pragma once

#include "roi_align/problem.h"
#include "runtime/launch.cuh"

namespace xla_ops {

// With fewer channels than this, most lanes along them would be idle.
inline constexpr int kFewChannels = 12;

void align_by_bin(const RoiProblem& problem, Stream stream);

// With atomics. False if it has done nothing, since the workspace has no room for their sums.
bool try_spreading_by_bin(const RoiProblem& problem, Stream stream);

}  // namespace xla_ops

#pragma once

#include "deform_conv2d/problem.h"
#include "runtime/simd.h"
#include "runtime/threads.h"

XLA_OPS_BEGIN_ISA

// That are multiplied at once.
inline constexpr int64_t kMostFewPixels = 32;

// By estimates in nanoseconds, for one input channel and tap. Tiles have rows to fill for each
// image, and this method gathers and adds up with no vectors.
inline bool has_few_pixels(const DeformProblem& problem) {
  const double outputs = problem.group_outputs,
               rows = double(problem.images) * problem.out_pixels();
  const double length = double(problem.group_channels) * problem.taps() + 1;
  const double tile_rows = double(problem.images) * round_up(problem.out_pixels(), 6);
  return rows * (3 + outputs * (0.02 + 3 / length)) <
         0.6 * outputs + tile_rows * (0.2 + 0.012 * outputs);
}

void convolve_few_pixels(const DeformProblem& problem, const Threads& threads);

XLA_OPS_END_ISA

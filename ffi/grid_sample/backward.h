// The backward pass on the CPU has two parts, so that each sum has one owner. With w_k the weight
// of corner k, and d_k the product of its pixel with `grad` over all channels:
//
//   channels own   the gradient of the pixel at corner k += w_k grad
//   points own     the gradient of a coordinate g = the sum over k of d_k dw_k / dg
#pragma once

#include "grid_sample/points.h"

XLA_OPS_BEGIN_ISA

// For the kRuns runs of an image's points that start at `first`.
void find_grid_gradient(const GridSampleBackward& problem, int64_t image, int64_t first);

XLA_OPS_END_ISA

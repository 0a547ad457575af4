// Where deform_conv2d samples. The CPU kernels work this out a vector at a time, in samples.h.
//
// With s_k the share of corner k and m the mask, a column is c = m sum_k s_k pixel_k, and the
// output is weight * c + bias. With g the output's gradient and dc = transpose(weight) * g:
//
//   d/dweight = g transpose(c)         d/dbias = the sum of g over the pixels
//   d/dpixel_k = m s_k dc              d/dm = sum_k s_k (dc . pixel_k)
//   d/doffset_y = m sum_k (ds_k / dy) (dc . pixel_k), and likewise along x
#pragma once

#include "deform_conv2d/problem.h"
#include "runtime/bilinear.h"

namespace xla_ops {

template <typename T>
XLA_OPS_HOST_DEVICE BilinearCell<T> deform_sample(const DeformProblem& problem, int tap_y,
                                                  int tap_x, T dy, T dx) {
  return bilinear_cell(static_cast<T>(tap_y) + dy, static_cast<T>(tap_x) + dx, problem.y.extent,
                       problem.x.extent);
}

}  // namespace xla_ops

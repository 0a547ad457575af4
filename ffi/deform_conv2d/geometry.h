// Where deform_conv2d samples. The CPU kernels work this out a vector at a time, in samples.h.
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

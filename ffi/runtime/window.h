// One spatial axis of a convolution.
#pragma once

#include <string>

#include "runtime/scalar.h"

namespace xla_ops {

struct Call;

// The handler has checked that every position fits an int.
struct AxisWindow {
  int extent, out_extent, kernel, stride, pad, dilation;

  // With the attributes stride_<name>, pad_<name> and dilation_<name>.
  static AxisWindow parse(const Call& call, const std::string& name, int64_t extent,
                          int64_t out_extent, int64_t kernel, bool transposed);

  // Where a tap of an output reads, or a negative number if it reads padding.
  XLA_OPS_HOST_DEVICE int source(int out, int tap, bool transposed) const {
    int at = out * (transposed ? 1 : stride) + (transposed ? -1 : 1) * (tap * dilation - pad);
    if (transposed) at = at % stride == 0 ? at / stride : -1;
    return at < extent ? at : -1;
  }
};

}  // namespace xla_ops

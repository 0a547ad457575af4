// A convolution of floats, for the CPU alone. Along each axis,
//
//   output[n, o, p] = sum over c in o's group and taps t of
//                     weight[o, c, t] input[n, c, p stride + t dilation - pad]
//
// with zeros around the input. That is linear in both, so any two of the three arrays give a third:
// the output, or the gradient of the input or of the weight where `output` holds a gradient.
#pragma once

#include "runtime/call.h"
#include "runtime/window.h"

namespace xla_ops {

// Leading batch axes are flattened into `batches`, each of which has weights of its own.
struct ConvolutionProblem {
  int64_t batches;
  int images, groups, group_channels, group_outputs;
  AxisWindow axes[3];
  FloatBuffer input;   // [batches, images, groups * group_channels, z, y, x]
  FloatBuffer weight;  // [batches, groups * group_outputs, group_channels, z, y, x]
  FloatBuffer output;  // [batches, images, groups * group_outputs, z, y, x]

  int64_t channels() const { return int64_t{groups} * group_channels; }
  int64_t outputs() const { return int64_t{groups} * group_outputs; }
  int64_t taps() const { return axes[0].kernel * axes[1].kernel * axes[2].kernel; }
  int64_t pixels() const { return axes[0].extent * axes[1].extent * axes[2].extent; }
  int64_t out_pixels() const {
    return axes[0].out_extent * axes[1].out_extent * axes[2].out_extent;
  }

  double nanoseconds() const {
    const double results = double(images) * out_pixels() * outputs();
    return results * (0.3 + group_channels * taps() / 100.) + 0.2 * images * pixels() * channels();
  }
};

// It writes the output, or if `transposed` the input.
struct Convolution : ConvolutionProblem {
  bool transposed;
};

struct ConvolutionWeight : ConvolutionProblem {};

}  // namespace xla_ops

// A tap samples the input at its position plus its offset, by the rule of runtime/bilinear.h.
//
// With s_k the share of corner k and m the mask, a column is c = m sum_k s_k pixel_k, and the
// output is weight * c + bias. With g the output's gradient and dc = transpose(weight) * g:
//
//   d/dweight = g transpose(c)         d/dbias = the sum of g over the pixels
//   d/dpixel_k = m s_k dc              d/dm = sum_k s_k (dc . pixel_k)
//   d/doffset_y = m sum_k (ds_k / dy) (dc . pixel_k), and likewise along x
#pragma once

#include "runtime/call.h"

namespace xla_ops {

// The operands, or their gradients, each of which has its operand's shape and type. The feature
// maps, which are all but weight and bias, have their channels last if the problem says so.
struct DeformArrays {
  FloatBuffer input;   // [batches, images, channels, height, width]
  FloatBuffer offset;  // [batches, images, offset_groups * taps * 2, out_height, out_width]
  FloatBuffer weight;  // [batches, groups, group_outputs, group_channels, kernel rows, columns]
  FloatBuffer mask;    // [batches, images, offset_groups * taps, out_height, out_width]
  FloatBuffer bias;    // [batches, groups * group_outputs]

  // Of gradients: whether those are wanted that need the samples' slopes, or the columns' gradient.
  XLA_OPS_HOST_DEVICE bool has_samples() const { return offset || mask; }
  XLA_OPS_HOST_DEVICE bool has_maps() const { return input || has_samples(); }
};

struct ConvAxis {
  int extent, out_extent, kernel, stride, pad, dilation;  // `pad` is that before the map.

  // Where a tap lies before its offset. The handler has checked that this fits.
  XLA_OPS_HOST_DEVICE int tap_position(int out, int tap) const {
    return out * stride - pad + tap * dilation;
  }
};

// Leading batch axes are flattened into `batches`, each of which has weights of its own.
struct DeformProblem {
  int64_t batches, images;
  int groups, group_channels, group_outputs, offset_groups;
  ConvAxis y, x;
  bool channels_last;
  bool has_mask, has_bias;
  DeformArrays operands;
  // [batches, images, outputs, out_height, out_width] in the input's type: the result, or its
  // gradient in a backward call.
  FloatBuffer output;

  bool allow_tf32, deterministic;  // CUDA only.
  Workspace workspace;

  XLA_OPS_HOST_DEVICE int channels() const { return groups * group_channels; }
  XLA_OPS_HOST_DEVICE int outputs() const { return groups * group_outputs; }
  XLA_OPS_HOST_DEVICE int taps() const { return y.kernel * x.kernel; }
  XLA_OPS_HOST_DEVICE int64_t pixels() const { return int64_t{y.extent} * x.extent; }
  XLA_OPS_HOST_DEVICE int64_t out_pixels() const { return int64_t{y.out_extent} * x.out_extent; }
};

struct DeformConv : DeformProblem {};

struct DeformConvBackward : DeformProblem {
  DeformArrays gradients;
};

}  // namespace xla_ops

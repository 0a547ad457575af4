// Products of integers. Sums wrap in the result's type, which is int32 or int64.
#pragma once

#include "runtime/call.h"
#include "runtime/window.h"

namespace xla_ops {

// Calls body.template operator()<S>() for the type S of an operand.
template <typename Body>
void with_integer_type(DType dtype, Body&& body) {
  if (dtype == DType::kS8) return body.template operator()<int8_t>();
  if (dtype == DType::kU8) return body.template operator()<uint8_t>();
  if (dtype == DType::kS16) return body.template operator()<int16_t>();
  if (dtype == DType::kS32) return body.template operator()<int32_t>();
  return body.template operator()<int64_t>();
}

struct Integers {
  const void* data;
  DType dtype;
  int64_t elements;
};

// Leading batch axes are flattened into `batches`, each of which has all operands of its own.
struct IntProduct {
  int64_t batches;
  Integers input, weight;
  const void* bias;  // One for each output channel, in the result's type. Null if there is none.
  void* result;
  DType result_dtype;
};

// [rows, depth] times [depth, columns], or times the transpose of [columns, depth].
struct IntMatmul : IntProduct {
  int rows, depth, columns;
  bool transposed;
};

// Input is [images, groups * group_channels, z, y, x], and weight, transposed or not, is
// [groups, group_outputs, group_channels, z, y, x].
struct IntConvolution : IntProduct {
  int images, groups, group_channels, group_outputs;
  AxisWindow z, y, x;
  bool transposed;

  XLA_OPS_HOST_DEVICE int taps() const { return z.kernel * y.kernel * x.kernel; }
  XLA_OPS_HOST_DEVICE int depth() const { return group_channels * taps(); }
  XLA_OPS_HOST_DEVICE int pixels() const { return z.extent * y.extent * x.extent; }
  XLA_OPS_HOST_DEVICE int out_pixels() const { return z.out_extent * y.out_extent * x.out_extent; }
};

}  // namespace xla_ops

#include "out_dtype/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

Integers integers(const Array& array) {
  require(array.dtype >= DType::kS8 && array.dtype <= DType::kU8, array.name,
          " must be int8, uint8, int16, int32 or int64, got ", array.dtype);
  return {array.data, array.dtype, array.shape.elements()};
}

// (input, weight[, bias]) -> (result)
IntProduct parse_buffers(const Call& call, Shape batch, int64_t outputs) {
  const Array result = call.result(0, "result");
  require(result.dtype == DType::kS32 || result.dtype == DType::kS64,
          "result must be int32 or int64, got ", result.dtype);
  const void* bias = nullptr;
  if (call.operands.size() > 2)
    bias = call.operand(2, "bias").require_dtype(result.dtype).require_shape(batch, {outputs}).data;
  return {batch.elements(),
          integers(call.operand(0, "input")),
          integers(call.operand(1, "weight")),
          bias,
          result.data,
          result.dtype};
}

IntMatmul matmul(const Call& call) {
  const bool transposed = call.attribute<bool>("transposed");
  const Array input = call.operand(0, "input"), weight = call.operand(1, "weight");
  const Shape batch = input.batch(2);
  const int rows = input.dim(-2), depth = input.dim(-1), columns = weight.dim(transposed ? -2 : -1);
  weight.require_shape(batch, {transposed ? columns : depth, transposed ? depth : columns});
  call.result(0, "result").require_shape(batch, {rows, columns});
  return {parse_buffers(call, batch, columns), rows, depth, columns, transposed};
}

AxisWindow parse_window(const Call& call, const std::string& name, int axis, bool transposed) {
  const int64_t extent = call.operand(0, "input").dim(axis);
  const int64_t kernel = call.operand(1, "weight").dim(axis);
  return AxisWindow::parse(call, name, extent, call.result(0, "result").dim(axis), kernel,
                           transposed);
}

IntConvolution convolution(const Call& call) {
  const bool transposed = call.attribute<bool>("transposed");
  const Array input = call.operand(0, "input"), weight = call.operand(1, "weight");
  const AxisWindow z = parse_window(call, "d", -3, transposed);
  const AxisWindow y = parse_window(call, "h", -2, transposed);
  const AxisWindow x = parse_window(call, "w", -1, transposed);
  const Shape batch = input.batch(5);
  const int64_t images = input.dim(-5);
  const int64_t groups = weight.dim(-6), outputs = weight.dim(-5), channels = weight.dim(-4);
  input.require_shape(batch, {images, groups * channels, z.extent, y.extent, x.extent});
  weight.require_shape(batch, {groups, outputs, channels, z.kernel, y.kernel, x.kernel});
  call.result(0, "result")
      .require_shape(batch, {images, groups * outputs, z.out_extent, y.out_extent, x.out_extent});
  require(1.0 * z.extent * y.extent * x.extent <= kMaxExtent &&
              1.0 * z.out_extent * y.out_extent * x.out_extent <= kMaxExtent &&
              1.0 * greater<int64_t>(channels, 1) * z.kernel * y.kernel * x.kernel <= kMaxExtent,
          "the pixels of a map and the weights of one output must be below 2^31");
  return {parse_buffers(call, batch, groups * outputs),
          int(images),
          int(groups),
          int(channels),
          int(outputs),
          z,
          y,
          x,
          transposed};
}

const bool defined = define_target<matmul>("xla_ops_int_matmul_v1") &&
                     define_target<convolution>("xla_ops_int_convolution_v1");

}  // namespace
}  // namespace xla_ops

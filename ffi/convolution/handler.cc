#include "convolution/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

ConvolutionProblem parse(const Call& call, const Array& input, const Array& weight,
                         const Array& output) {
  const Shape batch = input.require_float().batch(5);
  const int64_t groups = call.attribute<int64_t>("groups"), images = input.dim(-5);
  const int64_t outputs = weight.dim(-5), channels = weight.dim(-4);
  require(groups >= 1 && groups <= kMaxExtent && outputs % groups == 0,
          "groups must be at least 1, and divide the outputs");
  ConvolutionProblem p{batch.elements(), int(images), int(groups), int(channels),
                       int(outputs / groups)};
  for (int i = 0; i < 3; ++i) {
    p.axes[i] = AxisWindow::parse(call, {"dhw"[i]}, input.dim(i - 3), output.dim(i - 3),
                                  weight.dim(i - 3), false);
  }
  const auto& [z, y, x] = p.axes;
  require(1.0 * z.extent * y.extent * x.extent <= kMaxExtent &&
              1.0 * z.out_extent * y.out_extent * x.out_extent <= kMaxExtent &&
              1.0 * greater<int64_t>(channels, 1) * z.kernel * y.kernel * x.kernel <= kMaxExtent,
          "the pixels of a map and the weights of one output must be below 2^31");
  const auto floats = [&](const Array& array) {
    return FloatBuffer{array.require_dtype(input.dtype).data, input.dtype};
  };
  p.input =
      floats(input.require_shape(batch, {images, p.channels(), z.extent, y.extent, x.extent}));
  p.weight = floats(weight.require_shape(batch, {outputs, channels, z.kernel, y.kernel, x.kernel}));
  p.output = floats(
      output.require_shape(batch, {images, outputs, z.out_extent, y.out_extent, x.out_extent}));
  return p;
}

Convolution forward(const Call& call) {
  return {
      parse(call, call.operand(0, "input"), call.operand(1, "weight"), call.result(0, "output")),
      false};
}

Convolution of_input(const Call& call) {
  return {parse(call, call.result(0, "input"), call.operand(0, "weight"), call.operand(1, "grad")),
          true};
}

ConvolutionWeight of_weight(const Call& call) {
  return {parse(call, call.operand(0, "input"), call.result(0, "weight"), call.operand(1, "grad"))};
}

const bool defined = define_target<forward, false>("xla_ops_convolution_v1") &&
                     define_target<of_input, false>("xla_ops_convolution_input_v1") &&
                     define_target<of_weight, false>("xla_ops_convolution_weight_v1");

}  // namespace
}  // namespace xla_ops

#include "deform_conv2d/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

// Positions stay whole numbers in float32.
constexpr int64_t kMaxSide = 1 << 24;

ConvAxis parse_axis(const Call& call, const std::string& name, int64_t extent, int64_t out_extent,
                    int64_t kernel) {
  const int64_t stride = call.attribute<int64_t>("stride_" + name);
  const int64_t pad = call.attribute<int64_t>("pad_" + name);
  const int64_t dilation = call.attribute<int64_t>("dilation_" + name);
  for (const int64_t size : {extent, out_extent, kernel, stride, dilation}) {
    require(size >= 1 && size <= kMaxSide,
            "the sides of the maps and the kernel, stride and dilation must be 1 to 2^24, got ",
            size);
  }
  require(pad >= 0 && pad <= kMaxSide, "padding must be 0 to 2^24, got ", pad);
  require((out_extent - 1) * stride + (kernel - 1) * dilation < kMaxSide,
          "the sides of the padded map must be at most 2^24");
  return {int(extent), int(out_extent), int(kernel), int(stride), int(pad), int(dilation)};
}

// The operands are (input, offset, weight[, mask][, bias]), with weight's groups as an axis.
class Parser {
 public:
  explicit Parser(const Call& call) {
    DeformProblem& p = problem;
    p.channels_last = call.attribute<bool>("channels_last");
    p.has_mask = call.attribute<bool>("has_mask");
    p.has_bias = call.attribute<bool>("has_bias");
    p.allow_tf32 = call.optional_attribute<bool>("allow_tf32").value_or(false);
    p.deterministic = call.optional_attribute<bool>("deterministic").value_or(false);

    const Array input = call.operand(0, "input"), offset = call.operand(1, "offset");
    const Array weight = call.operand(2, "weight");
    const int rows = p.channels_last ? -3 : -2;
    batch_ = input.batch(4);
    p.batches = batch_.elements();
    p.images = input.dim(-4);
    p.y = parse_axis(call, "h", input.dim(rows), offset.dim(rows), weight.dim(-2));
    p.x = parse_axis(call, "w", input.dim(rows + 1), offset.dim(rows + 1), weight.dim(-1));
    const int64_t groups = weight.dim(-5), outputs = weight.dim(-4), channels = weight.dim(-3);
    const int64_t taps = weight.dim(-2) * weight.dim(-1);
    const int64_t offset_groups = offset.dim(p.channels_last ? -1 : -3) / (2 * taps);
    require(groups >= 1 && offset_groups >= 1 && groups * channels % offset_groups == 0,
            "weight and offset must have at least one group, and the channels must divide among "
            "the offset groups; got weight ",
            weight.shape, " and offset ", offset.shape);
    require(groups * outputs <= kMaxExtent && channels * taps <= kMaxExtent &&
                p.out_pixels() <= kMaxExtent && (p.y.extent + 4LL) * (p.x.extent + 1) <= kMaxExtent,
            "the pixels of a map, the outputs, and the weights of one output must be below 2^31");
    p.groups = int(groups);
    p.group_outputs = int(outputs);
    p.group_channels = int(channels);
    p.offset_groups = int(offset_groups);

    dtype_ = input.dtype;
    p.operands.input = map(input, groups * channels, p.y.extent, p.x.extent);
    p.operands.offset = output_map(offset, 2 * taps * offset_groups);
    p.operands.weight =
        floats(weight.require_shape(batch_, {groups, outputs, channels, p.y.kernel, p.x.kernel}));
    if (p.has_mask)
      p.operands.mask = output_map(call.operand(count++, "mask"), taps * offset_groups);
    if (p.has_bias) {
      p.operands.bias = floats(call.operand(count++, "bias").require_shape(batch_, {p.outputs()}));
    }
  }

  void set_output(const Array& array) {
    problem.output = output_map(array.require_dtype(dtype_), problem.outputs());
  }

  DeformProblem problem{};
  size_t count = 3;  // Of the operands so far.

 private:
  FloatBuffer floats(const Array& array) const {
    require((array.require_float().dtype == DType::kF64) == (dtype_ == DType::kF64), array.name,
            " must be float64 if and only if input is, got ", array.dtype, " and ", dtype_);
    return {array.data, array.dtype};
  }

  FloatBuffer map(const Array& array, int64_t channels, int64_t height, int64_t width) const {
    return floats(problem.channels_last
                      ? array.require_shape(batch_, {problem.images, height, width, channels})
                      : array.require_shape(batch_, {problem.images, channels, height, width}));
  }

  FloatBuffer output_map(const Array& array, int64_t channels) const {
    return map(array, channels, problem.y.out_extent, problem.x.out_extent);
  }

  Shape batch_;
  DType dtype_;
};

// (operands...) -> (output)
DeformConv forward(const Call& call) {
  Parser parser(call);
  parser.set_output(call.result(0, "output"));
  parser.problem.workspace = Workspace::after(call, 1);
  return {parser.problem};
}

// (operands..., grad) -> (a gradient for each operand)
DeformConvBackward backward(const Call& call) {
  Parser parser(call);
  parser.set_output(call.operand(parser.count, "grad"));
  const Gradients gradients(call, parser.count);
  DeformConvBackward problem{parser.problem, {gradients.of[0], gradients.of[1], gradients.of[2]}};
  if (problem.has_mask) problem.gradients.mask = gradients.of[3];
  if (problem.has_bias) problem.gradients.bias = gradients.of.back();
  problem.workspace = gradients.workspace;
  return problem;
}

const bool defined = define_target<forward>("xla_ops_deform_conv2d_v1") &&
                     define_target<backward>("xla_ops_deform_conv2d_backward_v1");

}  // namespace
}  // namespace xla_ops

#include "ms_deform_attn/problem.h"
#include "runtime/target.h"

namespace xla_ops {

AttentionProblem attention_on(const Call& call, const Array& value, const Array& locations,
                              const Array& weights, const Array& output) {
  for (const Array& array : {locations, weights}) {
    require((array.dtype == DType::kF64) == (value.dtype == DType::kF64), array.name,
            " must be float64 if and only if ", value.name, " is, got ", array.dtype, " and ",
            value.dtype);
  }
  AttentionProblem p{};
  p.operands = {
      {value.data, value.dtype}, {locations.data, locations.dtype}, {weights.data, weights.dtype}};
  p.output = output.require_dtype(value.dtype).data;
  p.deterministic = call.optional_attribute<bool>("deterministic").value_or(false);
  return p;
}

AttentionBackward with_gradients(const Call& call, AttentionProblem problem) {
  const Gradients gradients(call, 3);
  problem.workspace = gradients.workspace;
  return {problem, {gradients.of[0], gradients.of[1], gradients.of[2]}};
}

namespace {

// `level_shapes` is each level's height and then its width.
void parse_levels(const Call& call, AttentionProblem& problem) {
  const auto sizes = call.attribute<std::span<const double>>("level_shapes");
  require(sizes.size() % 2 == 0 && sizes.size() >= 2 && sizes.size() <= 2 * kMaxLevels,
          "level_shapes must have 1 to ", kMaxLevels, " pairs, got ", sizes.size(), " numbers");
  double pixels = 0;
  for (size_t i = 0; i < sizes.size(); i += 2) {
    const double height = sizes[i], width = sizes[i + 1];
    require(height >= 1 && width >= 1 && pixels + height * width <= kMaxExtent &&
                height == std::floor(height) && width == std::floor(width),
            "each level's height and width must be a whole number from 1 up, with fewer than 2^31"
            " pixels in all");
    problem.levels[problem.level_count++] = {int(height), int(width), int(pixels)};
    pixels += height * width;
  }
  require(pixels == problem.pixels, "the levels have ", int64_t(pixels), " pixels, but value has ",
          problem.pixels);
}

void parse_shapes(const Call& call, Shape batch, AttentionProblem& problem) {
  const Array shapes = call.operand(3, "spatial_shapes");
  problem.level_count = shapes.dim(-2), problem.shape_columns = shapes.dim(-1) == 3 ? 3 : 2;
  require(problem.level_count >= 1 && problem.level_count <= kMaxLevels,
          "spatial_shapes must have 1 to ", kMaxLevels, " levels, got ", problem.level_count);
  problem.shapes =
      shapes.require_shape(batch, {problem.level_count, problem.shape_columns}).as_indices();
  problem.raise_on_failure = call.optional_attribute<bool>("raise_on_failure").value_or(false);
}

AttentionProblem parse(const Call& call, const Array& output, bool has_shapes) {
  const Array value = call.operand(0, "value").require_float();
  const Array locations = call.operand(1, "sampling_locations").require_float();
  const Array weights = call.operand(2, "attention_weights").require_float();
  AttentionProblem p = attention_on(call, value, locations, weights, output);
  const Shape batch = value.batch(3);
  p.images = batch.elements();
  p.pixels = value.dim(-3), p.heads = value.dim(-2), p.depth = value.dim(-1);
  p.queries = weights.dim(-4), p.points = weights.dim(-1);
  has_shapes ? parse_shapes(call, batch, p) : parse_levels(call, p);
  require(p.points <= kMaxExtent / (4 * kMaxLevels), "there must be fewer than 2^25 points");
  weights.require_shape(batch, {p.queries, p.heads, p.level_count, p.points});
  locations.require_shape(weights.shape, {2});
  output.require_shape(batch, {p.queries, p.channels()});
  return p;
}

// (value, locations, weights[, spatial_shapes]) -> (output)
template <bool kHasShapes>
Attention forward(const Call& call) {
  return {parse(call, call.result(0, "output"), kHasShapes)};
}

// (the same, grad) -> (a gradient for each of the first three)
template <bool kHasShapes>
AttentionBackward backward(const Call& call) {
  return with_gradients(call, parse(call, call.operand(3 + kHasShapes, "grad"), kHasShapes));
}

const bool defined = define_target<forward<false>>("xla_ops_ms_deform_attn_v1") &&
                     define_target<backward<false>>("xla_ops_ms_deform_attn_backward_v1") &&
                     define_target<forward<true>>("xla_ops_ms_deform_attn_dynamic_v1") &&
                     define_target<backward<true>>("xla_ops_ms_deform_attn_dynamic_backward_v1");

}  // namespace
}  // namespace xla_ops

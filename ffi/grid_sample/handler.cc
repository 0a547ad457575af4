#include "grid_sample/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

template <typename Choice>
Choice one_of_three(const Call& call, const char* name) {
  const int64_t number = call.attribute<int64_t>(name);
  require(number >= 0 && number < 3, name, " must be 0, 1 or 2, got ", number);
  return static_cast<Choice>(number);
}

// PyTorch may pass the memory under a view, with its sizes and strides, in place of the input.
struct View {
  std::vector<int64_t> sizes, strides;
  Call call;  // Whose input has those sizes.

  explicit View(const Call& given) : call(given) {
    const auto integers = [&](const char* name, std::vector<int64_t>& to) {
      for (const double number : given.attribute<std::span<const double>>(name)) {
        require(number >= 0 && number < 0x1p50, name, " must be from 0 to 2^50");
        to.push_back(number);
      }
    };
    integers("sizes", sizes), integers("strides", strides);
    require(sizes.size() == strides.size(), "there must be as many strides as sizes");
    double last = 0;
    for (size_t i = 0; i < sizes.size(); ++i) last += (sizes[i] - 1.0) * strides[i];
    require(std::ranges::count(sizes, 0) == 0 && last < given.operand(0, "input").shape.elements(),
            "the view must lie within input");
    call.operands[0].shape = Shape(sizes);
  }

  void set_steps(GridProblem& p, bool channels_last) const {
    require(std::ssize(sizes) == p.rank + 2, "a view must have no further batch axes");
    p.is_view = true, p.steps = {strides[0], strides[channels_last ? p.rank + 1 : 1], 1, {}};
    require(!p.channels_last || p.steps.channel == 1, "a view's last channels must be adjacent");
    const GridProblem::Steps dense = p.dense_steps();
    bool is_dense = p.channels == 1 || p.steps.channel == dense.channel;
    double last = 0;
    for (int axis = 0; axis < p.rank; ++axis) {
      const int64_t pitch = p.sides[axis] > 1 ? strides[p.rank + 1 - channels_last - axis] : 0;
      last += (p.sides[axis] - 1.0) * pitch;
      require(last <= kMaxExtent, "a view's map must span fewer than 2^31 elements");
      p.steps.pitches[axis] = pitch;
      is_dense &= p.sides[axis] == 1 || pitch == dense.pitches[axis] * dense.place;
    }
    if (is_dense) p.is_view = false, p.steps = dense, p.steps.image = strides[0];
  }
};

template <auto parse>
auto with_any_view(const Call& call) {
  if (!call.optional_attribute<std::span<const double>>("strides")) return parse(call);
  const View view(call);
  auto problem = parse(view.call);
  view.set_steps(problem, call.attribute<bool>("channels_last"));
  return problem;
}

GridProblem parse(const Call& call, const Array& output) {
  const Array input = call.operand(0, "input").require_float();
  const Array grid = call.operand(1, "grid").require_float();
  require((grid.dtype == DType::kF64) == (input.dtype == DType::kF64),
          "grid must be float64 if and only if input is, got ", grid.dtype, " and ", input.dtype);
  GridProblem p{};
  p.mode = one_of_three<Interpolation>(call, "mode");
  p.padding = one_of_three<Padding>(call, "padding_mode");
  p.align_corners = call.attribute<bool>("align_corners");
  p.channels_last = call.attribute<bool>("channels_last");
  p.rank = grid.dim(-1);
  require(p.rank == 2 || (p.rank == 3 && p.mode != Interpolation::kBicubic),
          "grid must have 2 coordinates, or 3 unless the mode is bicubic, got ", p.rank);

  const Shape batch = grid.batch(p.rank + 1);
  const auto require_map = [&](const Array& array, int64_t depth, int64_t height, int64_t width) {
    const int64_t channels = p.channels;
    if (p.rank == 2 && p.channels_last)
      return array.require_shape(batch, {height, width, channels});
    if (p.rank == 2) return array.require_shape(batch, {channels, height, width});
    if (p.channels_last) return array.require_shape(batch, {depth, height, width, channels});
    return array.require_shape(batch, {channels, depth, height, width});
  };
  p.channels = input.dim(p.channels_last ? -1 : -p.rank - 1);
  int64_t pixels = 1;
  for (int axis = 0; axis < 3; ++axis) {
    p.sides[axis] = axis < p.rank ? input.dim(-1 - p.channels_last - axis) : 1;
    pixels *= p.sides[axis];
    require(p.sides[axis] >= 1 && p.sides[axis] <= 1 << 30 && pixels <= kMaxExtent,
            "input must have sides from 1 to 2^30, and fewer than 2^31 pixels in a map");
  }
  require_map(input, p.sides[2], p.sides[1], p.sides[0]);
  require_map(output.require_dtype(input.dtype), grid.dim(-p.rank - 1), grid.dim(-3), grid.dim(-2));
  p.channels_last &= p.channels > 1;  // One channel lies alike in both layouts.
  p.images = batch.elements(), p.pixels = pixels;
  p.points = p.images == 0 ? 0 : grid.shape.elements() / p.rank / p.images;
  p.input = {input.data, input.dtype}, p.grid = {grid.data, grid.dtype};
  p.output = {output.data, output.dtype};
  p.steps = p.dense_steps();
  return p;
}

// (input, grid) -> (output)
GridSample forward(const Call& call) { return {parse(call, call.result(0, "output"))}; }

// (input, grid, grad) -> (a gradient for each of the first two)
GridSampleBackward backward(const Call& call) {
  const GridProblem problem = parse(call, call.operand(2, "grad"));
  const Gradients gradients(call, 2);
  return {problem, gradients.of[0], gradients.of[1],
          call.optional_attribute<bool>("deterministic").value_or(false), gradients.workspace};
}

const bool defined = define_target<with_any_view<forward>>("xla_ops_grid_sample_v1") &&
                     define_target<with_any_view<backward>>("xla_ops_grid_sample_backward_v1");

}  // namespace
}  // namespace xla_ops

#include <string>

#include "dcnv3/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

constexpr int64_t kMaxSide = 1 << 24;

// Gives the result's side.
int parse_axis(const Call& call, const std::string& suffix, int64_t side,
               SampleWindow::Axis& axis) {
  const auto setting = [&](const std::string& name, int64_t least) {
    const int64_t value = call.attribute<int64_t>(name + suffix);
    require(value >= least && value <= kMaxSide, name, suffix, " must be at least ", least,
            " and at most 2^24, got ", value);
    return static_cast<int>(value);
  };
  axis = {setting("kernel", 1), setting("stride", 1), setting("dilation", 1), setting("pad", 0)};
  require(side >= 1 && side <= kMaxSide, "each side of input must be from 1 to 2^24, got ", side);
  const int64_t reach = (axis.taps - int64_t{1}) * axis.dilation + 1,
                padded = side + 2 * axis.padding;
  require(reach <= padded, "the dilated kernel must fit the padded input's ", padded,
          " pixels, got ", reach);
  return (padded - reach) / axis.stride + 1;
}

AttentionProblem parse(const Call& call, const Array& output) {
  const Array input = call.operand(0, "input").require_float();
  const Array offset = call.operand(1, "offset").require_float();
  const Array mask = call.operand(2, "mask").require_float();
  AttentionProblem p = attention_on(call, input, offset, mask, output);
  SampleWindow& window = p.window;
  const Shape batch = input.batch(3);
  const int64_t height = input.dim(-3), width = input.dim(-2), channels = input.dim(-1);
  const int64_t rows = parse_axis(call, "_h", height, window.down);
  const int64_t columns = parse_axis(call, "_w", width, window.across);
  require(height * width <= kMaxExtent && rows * columns <= kMaxExtent,
          "input and the result must have fewer than 2^31 pixels");
  const bool remove_center = call.attribute<bool>("remove_center");
  const int64_t all_taps = int64_t{window.down.taps} * window.across.taps,
                taps = all_taps - remove_center;
  require(!remove_center || (all_taps % 2 == 1 && taps > 0),
          "with remove_center the kernel must have odd sides and several taps");
  require(taps <= kMaxExtent / (4 * kMaxLevels), "the kernel must have fewer than 2^25 taps");
  const int64_t groups = mask.dim(-1) / taps;
  require(groups >= 1 && channels % groups == 0, "mask must have ", taps,
          " channels for each group, and the groups must divide ", channels, ", got shape ",
          mask.shape);
  mask.require_shape(batch, {rows, columns, groups * taps});
  offset.require_shape(batch, {rows, columns, 2 * groups * taps});
  output.require_shape(batch, {rows, columns, channels});

  window.result_width = columns, window.skipped_tap = remove_center ? taps / 2 : taps;
  window.offset_scale = call.attribute<double>("offset_scale");
  p.images = batch.elements(), p.pixels = height * width, p.queries = rows * columns;
  p.heads = groups, p.depth = channels / groups, p.points = taps;
  p.levels[p.level_count++] = {int(height), int(width), 0};
  return p;
}

// (input, offset, mask) -> (output)
Dcn forward(const Call& call) { return {{parse(call, call.result(0, "output"))}}; }

// (the same, grad) -> (a gradient for each of the three)
DcnBackward backward(const Call& call) {
  return {with_gradients(call, parse(call, call.operand(3, "grad")))};
}

const bool defined = define_target<forward>("xla_ops_dcnv3_v1") &&
                     define_target<backward>("xla_ops_dcnv3_backward_v1");

}  // namespace
}  // namespace xla_ops

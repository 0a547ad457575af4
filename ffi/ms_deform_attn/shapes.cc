#include "ms_deform_attn/shapes.h"

namespace xla_ops {
namespace {

// In every float type, these bytes are NaN.
constexpr int kNaNByte = 0xff;

int64_t samples_of_image(const AttentionProblem& p) {
  return int64_t{p.queries} * p.heads * p.samples();
}

AttentionOperands from_image(const AttentionProblem& p, const AttentionOperands& all,
                             int64_t image) {
  return {all.value + image * p.pixels * p.channels(),
          all.locations + 2 * image * samples_of_image(p),
          all.weights + image * samples_of_image(p)};
}

void fill(FloatBuffer buffer, int byte, int64_t elements) {
  if (buffer && elements > 0) memset(buffer.data, byte, elements * buffer.element_bytes());
}

void spoil(const Attention& p) {
  fill({p.output, p.operands.value.dtype}, p.points ? kNaNByte : 0,
       p.images * p.queries * p.channels());
}

void spoil(const AttentionBackward& p) {
  fill(p.gradients.value, 0, p.images * p.pixels * p.channels());
  p.clear_sample_gradients(
      [&](void* data, int64_t bytes) { memset(data, p.depth ? kNaNByte : 0, bytes); });
}

std::vector<int64_t> shapes_of(const AttentionProblem& p, int64_t image) {
  std::vector<int64_t> numbers;
  for (int i = 0; i < p.level_count * p.shape_columns; ++i) numbers.push_back(p.shape(image, 0, i));
  return numbers;
}

template <typename Problem>
void run_parts(const Problem& p, const std::function<void(const Problem&)>& run) {
  for (int64_t first = 0, end; first < p.images; first = end) {
    const std::vector<int64_t> shapes = shapes_of(p, first);
    for (end = first + 1; end < p.images && shapes_of(p, end) == shapes;) ++end;
    Problem part = p;
    part.images = end - first, part.shape_columns = 0,
    part.operands = from_image(p, p.operands, first);
    part.output =
        (FloatBuffer{p.output, p.operands.value.dtype} + first * p.queries * p.channels()).data;
    if constexpr (std::is_same_v<Problem, AttentionBackward>)
      part.gradients = from_image(p, p.gradients, first);
    if (!p.has_sound_shapes(first)) {
      require(!p.raise_on_failure, "spatial_shapes must be sizes from 1 up that add up to the ",
              p.pixels, " pixels of value",
              p.shape_columns == 3 ? ", and value_level_start_index must be each level's"
                                     " first pixel. As (height, width, start), got "
                                   : ", got ",
              Shape(shapes));
      spoil(part);
      continue;
    }
    for (int i = 0, start = 0; i < p.level_count; ++i) {
      part.levels[i] = {int(p.shape(first, i, 0)), int(p.shape(first, i, 1)), start};
      start += part.levels[i].height * part.levels[i].width;
    }
    run(part);
  }
}

}  // namespace

void with_known_levels(const Attention& problem, const std::function<void(const Attention&)>& run) {
  run_parts(problem, run);
}

void with_known_levels(const AttentionBackward& problem,
                       const std::function<void(const AttentionBackward&)>& run) {
  run_parts(problem, run);
}

}  // namespace xla_ops

#include "multiclass_nms/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

// The scores are [N, C'], or [C', N] with "classes_first". They may be a window of that class axis:
// "class_count" entries from "first_class" on.
void parse_scores(const Call& call, Shape batch, MulticlassNms& p) {
  const Array scores = call.operand(1, "scores").require_float();
  const bool classes_first = call.optional_attribute<bool>("classes_first").value_or(false);
  const int64_t stored = scores.dim(classes_first ? -2 : -1), boxes = p.boxes_per_image;
  scores.require_shape(batch, {classes_first ? stored : boxes, classes_first ? boxes : stored});
  const int64_t first = call.optional_attribute<int64_t>("first_class").value_or(0);
  const int64_t count = call.optional_attribute<int64_t>("class_count").value_or(stored);
  require(first >= 0 && count >= 0 && count <= stored - first, "the classes must lie within the ",
          stored, " of scores");
  require(boxes * count <= kMaxExtent, "an image must have fewer than 2^31 scores");
  p.scores = {scores.data, scores.dtype}, p.class_count = count, p.image_step = stored * boxes;
  p.box_step = classes_first ? 1 : stored, p.class_step = classes_first ? boxes : 1;
  p.first_score = first * p.class_step;
}

// (boxes, scores[, valid][, thresholds]) -> (indices, labels, count)
MulticlassNms parse(const Call& call) {
  MulticlassNms p{};
  const Array boxes = call.operand(0, "boxes").require_float();
  const Shape batch = boxes.batch(3);
  p.images = batch.elements(), p.boxes_per_image = boxes.dim(-3);
  parse_scores(call, batch, p);
  p.boxes = {boxes.data, boxes.dtype}, p.boxes_by_class = boxes.dim(-2) != 1;
  boxes.require_shape(batch, {p.boxes_per_image, p.boxes_by_class ? p.class_count : 1, 4});
  p.in_double = p.scores.dtype == DType::kF64;
  require(p.in_double == (boxes.dtype == DType::kF64),
          "boxes must be float64 if and only if scores is, got ", boxes.dtype, " and ",
          p.scores.dtype);

  for (size_t i = 2; i < call.operands.size(); ++i) {
    if (call.operands[i].dtype == DType::kBool) {
      const Array valid = call.operand(i, "valid");
      p.valid_by_class = valid.dim(-1) != 1;
      valid.require_shape(batch, {p.boxes_per_image, p.valid_by_class ? p.class_count : 1});
      p.valid = static_cast<const uint8_t*>(valid.data);
    } else {
      const Array both = call.operand(i, "thresholds").require_float().require_shape(batch, {2});
      p.thresholds = {both.data, both.dtype};
      p.thresholds_each = 2;
    }
  }
  if (call.operands.size() == 2 || call.operands.back().dtype == DType::kBool) {
    p.iou_threshold = call.attribute<double>("iou_threshold");
    p.score_threshold = call.attribute<double>("score_threshold");
  }
  const int64_t most = call.optional_attribute<int64_t>("max_candidates").value_or(kMaxExtent);
  require(most >= 0, "max_candidates must be at least 0, got ", most);
  p.max_candidates = lesser(most, kMaxExtent);
  p.multi_label = call.attribute<bool>("multi_label");
  p.class_agnostic = call.attribute<bool>("class_agnostic");

  const Array indices = call.result(0, "indices");
  p.limit = indices.dim(-1);
  p.indices = indices.require_shape(batch, {p.limit}).as_indices();
  p.labels = call.result(1, "labels").require_shape(batch, {p.limit}).as_indices();
  p.counts = call.result(2, "count").require_shape(batch, {}).as_indices();
  p.workspace = Workspace::after(call, 3);
  return p;
}

const bool defined = define_target<parse>("xla_ops_multiclass_nms_v1");

}  // namespace
}  // namespace xla_ops

#include "nms/problem.h"
#include "runtime/target.h"

namespace xla_ops {

Nms parse_candidates(const Call& call, Shape batch, int64_t count, int thresholds_each) {
  Nms problem{};
  problem.thresholds_each = thresholds_each;
  const Array scores = call.operand(1, "scores").require_float().require_shape(batch, {count});
  problem.images = batch.elements();
  problem.boxes_per_image = static_cast<int>(count);
  problem.in_double = scores.dtype == DType::kF64;
  problem.scores = {scores.data, scores.dtype};

  const std::optional<double> iou_threshold = call.optional_attribute<double>("iou_threshold");
  problem.iou_threshold = iou_threshold.value_or(0);
  size_t end = call.operands.size();
  if (!iou_threshold) {
    require(end > 2 && call.operands.back().dtype >= DType::kF16,
            "attribute iou_threshold is missing, and no operand has the thresholds");
    const Array row =
        call.operand(--end, "thresholds").require_float().require_shape(batch, {thresholds_each});
    problem.thresholds = {row.data, row.dtype};
  }
  for (size_t i = 2; i < end; ++i) {
    const bool is_mask = call.operands[i].dtype == DType::kBool;
    const Array array = call.operand(i, is_mask ? "valid" : "idxs").require_shape(batch, {count});
    require(array.dtype < DType::kF16, "idxs must have an integer type, got ", array.dtype);
    if (is_mask)
      problem.valid = static_cast<const uint8_t*>(array.data);
    else
      problem.classes = {array.data, static_cast<int>(bytes_of(array.dtype))};
  }

  const std::optional<double> score_threshold = call.optional_attribute<double>("score_threshold");
  problem.has_score_threshold = score_threshold.has_value();
  problem.score_threshold = score_threshold.value_or(0);

  const Array indices = call.result(0, "indices");
  problem.limit = static_cast<int>(indices.dim(-1));
  problem.indices = indices.require_shape(batch, {problem.limit}).as_indices();
  problem.counts =
      call.result(1, "count").require_dtype(indices.dtype).require_shape(batch, {}).as_indices();
  problem.workspace = Workspace::after(call, 2);
  return problem;
}

Nms parse_nms_call(const Call& call, BoxForm form, int thresholds_each) {
  const Array boxes = call.operand(0, "boxes").require_float();
  const Shape batch = boxes.batch(2);
  boxes.require_shape(batch, {boxes.dim(-2), static_cast<int>(form)});
  Nms problem = parse_candidates(call, batch, boxes.dim(-2), thresholds_each);
  problem.form = form;
  problem.boxes = {boxes.data, boxes.dtype};
  problem.in_double |= boxes.dtype == DType::kF64;
  return problem;
}

namespace {

template <BoxForm kForm>
Nms parse(const Call& call) {
  return parse_nms_call(call, kForm);
}

const bool defined = define_target<parse<BoxForm::kUpright>>("xla_ops_nms_v1") &&
                     define_target<parse<BoxForm::kRotated>>("xla_ops_nms_rotated_v1") &&
                     define_target<parse<BoxForm::kVolumetric>>("xla_ops_nms_volumetric_v1");

}  // namespace
}  // namespace xla_ops

#include "runtime/target.h"
#include "soft_nms/problem.h"

namespace xla_ops {
namespace {

// (boxes, scores[, thresholds]) -> (indices, count, scores)
SoftNms parse(const Call& call) {
  SoftNms problem{parse_nms_call(call, BoxForm::kUpright, 3), call.attribute<bool>("gaussian")};
  const size_t operands = call.optional_attribute<double>("iou_threshold") ? 2 : 3;
  require(call.operands.size() == operands, "there must be ", operands, " operands, got ",
          call.operands.size());
  if (operands == 2) {
    problem.sigma = call.attribute<double>("sigma");
    problem.min_score = call.attribute<double>("min_score");
    require(!problem.gaussian || problem.sigma > 0, "sigma must be above 0, got ", problem.sigma);
  }
  problem.keep_best = call.optional_attribute<bool>("keep_best").value_or(true);
  problem.kept_scores = call.result(2, "kept scores")
                            .require_dtype(problem.in_double ? DType::kF64 : DType::kF32)
                            .require_shape(call.results[0].shape, {})
                            .data;
  problem.workspace = Workspace::after(call, 3);
  return problem;
}

const bool defined = define_target<parse>("xla_ops_soft_nms_v1");

}  // namespace
}  // namespace xla_ops

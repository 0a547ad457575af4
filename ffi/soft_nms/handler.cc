#include "runtime/target.h"
#include "soft_nms/problem.h"

namespace xla_ops {
namespace {

// (boxes, scores) -> (indices, count, scores)
SoftNms parse(const Call& call) {
  require(call.operands.size() == 2, "there must be 2 operands, got ", call.operands.size());
  SoftNms problem{parse_nms_call(call, false), call.attribute<bool>("gaussian"),
                  call.attribute<double>("sigma"), call.attribute<double>("min_score"),
                  call.optional_attribute<bool>("keep_best").value_or(true)};
  require(!problem.gaussian || problem.sigma > 0, "sigma must be above 0, got ", problem.sigma);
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

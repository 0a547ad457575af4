#include "ps_roi/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

PsRoiProblem parse(const Call& call, Direction direction, bool sampled) {
  PsRoiProblem problem{parse_roi_call(call, direction, {.position_sensitive = true}), sampled};
  problem.aligned = true;
  return problem;
}

template <bool Sampled>
PsRoi forward(const Call& call) {
  return {parse(call, Direction::kForward, Sampled)};
}

template <bool Sampled>
PsRoiBackward backward(const Call& call) {
  return {parse(call, Direction::kBackward, Sampled)};
}

const bool defined = define_target<forward<true>>("xla_ops_ps_roi_align_v1") &&
                     define_target<backward<true>>("xla_ops_ps_roi_align_backward_v1") &&
                     define_target<forward<false>>("xla_ops_ps_roi_pool_v1") &&
                     define_target<backward<false>>("xla_ops_ps_roi_pool_backward_v1");

}  // namespace
}  // namespace xla_ops

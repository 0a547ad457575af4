#include "roi_align_rotated/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

RotatedAlign forward(const Call& call) {
  return {parse_roi_call(call, Direction::kForward, {.rotated = true})};
}

RotatedAlignBackward backward(const Call& call) {
  return {parse_roi_call(call, Direction::kBackward, {.rotated = true})};
}

const bool defined = define_target<forward>("xla_ops_roi_align_rotated_v1") &&
                     define_target<backward>("xla_ops_roi_align_rotated_backward_v1");

}  // namespace
}  // namespace xla_ops

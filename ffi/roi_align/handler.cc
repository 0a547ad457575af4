#include "roi_align/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

RoiAlign forward(const Call& call) { return {parse_roi_call(call, Direction::kForward)}; }

RoiAlignBackward backward(const Call& call) { return {parse_roi_call(call, Direction::kBackward)}; }

RoiAlign multiscale_forward(const Call& call) {
  return {parse_roi_call(call, Direction::kForward, {.multiscale = true})};
}

RoiAlignBackward multiscale_backward(const Call& call) {
  return {parse_roi_call(call, Direction::kBackward, {.multiscale = true})};
}

const bool defined = define_target<forward>("xla_ops_roi_align_v1") &&
                     define_target<backward>("xla_ops_roi_align_backward_v1") &&
                     define_target<multiscale_forward>("xla_ops_multiscale_roi_align_v1") &&
                     define_target<multiscale_backward>("xla_ops_multiscale_roi_align_backward_v1");

}  // namespace
}  // namespace xla_ops

#include "roi_pool/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

int32_t* checked_argmax(const Array& argmax, const Array& pooled) {
  return static_cast<int32_t*>(
      argmax.require_dtype(DType::kS32).require_shape(pooled.shape, {}).data);
}

// (rois, input) -> (output, argmax)
RoiPool forward(const Call& call) {
  return {parse_roi_call(call, Direction::kForward, {.extra_results = 1}),
          checked_argmax(call.result(1, "argmax"), call.result(0, "output"))};
}

// (rois, input) -> (output)
RoiPool values(const Call& call) { return {parse_roi_call(call, Direction::kForward), nullptr}; }

// (rois, grad, argmax) -> (input gradient)
RoiPoolBackward backward(const Call& call) {
  return {parse_roi_call(call, Direction::kBackward),
          checked_argmax(call.operand(2, "argmax"), call.operand(1, "grad"))};
}

const bool defined = define_target<forward>("xla_ops_roi_pool_v1") &&
                     define_target<values>("xla_ops_roi_pool_values_v1") &&
                     define_target<backward>("xla_ops_roi_pool_backward_v1");

}  // namespace
}  // namespace xla_ops

#include "paired_iou_rotated/problem.h"
#include "runtime/target.h"

namespace xla_ops {
namespace {

PairedIou parse(const Call& call, const Array& iou, int columns) {
  const Array first = call.operand(0, "boxes1").require_float();
  const Shape batch = first.batch(1);
  first.require_shape(batch, {columns});
  const Array second = call.operand(1, "boxes2").require_float().require_shape(batch, {columns});
  const bool in_double = first.dtype == DType::kF64;
  require(in_double == (second.dtype == DType::kF64),
          "boxes2 must be float64 if and only if boxes1 is, got ", second.dtype, " and ",
          first.dtype);
  require(in_double == (iou.require_float().dtype == DType::kF64), iou.name,
          " must be float64 if and only if the boxes are, got ", iou.dtype);
  return {batch.elements(),
          columns == 7,
          call.optional_attribute<bool>("over_first").value_or(false),
          {{first.data, first.dtype}, {second.data, second.dtype}},
          {iou.require_shape(batch, {}).data, iou.dtype}};
}

// (boxes1, boxes2) -> (iou)
template <int kColumns>
PairedIou forward(const Call& call) {
  return parse(call, call.result(0, "iou"), kColumns);
}

// (the same, grad) -> (a gradient for each)
template <int kColumns>
PairedIouBackward backward(const Call& call) {
  const PairedIou problem = parse(call, call.operand(2, "grad"), kColumns);
  const auto gradient = [&](int i) -> FloatBuffer {
    const Array result = call.result(i, "a gradient").require_dtype(call.operands[i].dtype);
    return {result.require_shape(call.operands[i].shape, {}).data, result.dtype};
  };
  return {problem, {gradient(0), gradient(1)}};
}

const bool defined = define_target<forward<5>>("xla_ops_paired_iou_rotated_v1") &&
                     define_target<backward<5>>("xla_ops_paired_iou_rotated_backward_v1") &&
                     define_target<forward<7>>("xla_ops_paired_iou_3d_v1") &&
                     define_target<backward<7>>("xla_ops_paired_iou_3d_backward_v1");

}  // namespace
}  // namespace xla_ops
